"""Finds the parts of a text that may pass the limit on nesting or on aliases, so that they can be parsed first.

Only a parser can tell for sure, since a bracket may stand in a quoted text. But it would take many seconds to get to a
fault at the end of a large input. A fault that these patterns miss is still refused, when parsing reaches it.
"""

import re
from collections.abc import Iterator

from planner.documents.limits import MAX_DEPTH, MAX_OBJECT_SIZE
from planner.documents.yaml_events import DocumentText

WORTH_A_SEARCH = 1 << 20  # In characters. A smaller text is parsed in a fraction of a second anyway.

_BRACKETS = re.compile(rf"[\[{{](?:[^\[\]{{}}]*+[\[{{]){{{MAX_DEPTH}}}")  # Too many open, and none closes.
_INDENTATION = re.compile(rf"\n[ -]{{{MAX_DEPTH}}}")
_MANY_ALIASES = re.compile(r"\*\w[^*]{0,200}+(?:\*\w[^*]{0,200}+){9}")
_JSON_STRING = re.compile(r'"[^"\\\n]*+(?:\\.[^"\\\n]*+)*+"?')  # With no end too, or it would be tried at each quote.
_PART = re.compile(r"\n(?:---[ \t\n]|- )")  # A document, or an item of a List as kubectl prints one.


def hot_spots(text: str, file: str) -> Iterator[DocumentText]:
    """Yields the document or the List's item around the first match of each pattern."""
    for pattern in (_BRACKETS, _INDENTATION, _MANY_ALIASES) if len(text) > WORTH_A_SEARCH else ():
        if found := pattern.search(text):
            start = 1 + max(text.rfind(mark, 0, found.start() + 1) for mark in ("\n---", "\n- "))
            end = following.start() + 1 if (following := _PART.search(text, found.end())) else len(text)
            if end - start <= MAX_OBJECT_SIZE:  # Parsing more would be no short cut.
                yield DocumentText(text[start:end], file, 1 + text.count("\n", 0, start))


def too_deep_in_json(text: str) -> int | None:
    """Returns a line at which a large JSON text is nested too deep, if one is found without decoding it."""
    if len(text) <= WORTH_A_SEARCH or not _BRACKETS.search(text):
        return None
    bare = _JSON_STRING.sub("", text)
    return 1 + bare.count("\n", 0, found.end()) if (found := _BRACKETS.search(bare)) else None
