"""Keeps values out of a template's text.

Each `{{ }}` leaves only a numbered placeholder in the text. The text is parsed as YAML, and then the placeholders are
replaced by their values, so no value is ever read as YAML or Jinja.
"""

import json
import math
import re
from collections.abc import Iterable, Mapping
from typing import Any

from jinja2 import Undefined

from planner.documents.limits import MAX_DEPTH, MAX_TEMPLATE_OUTPUT, MIB, input_error
from planner.documents.parse import parse_yaml
from planner.errors import InputError, Location

# Characters from Unicode's private use area, which YAML takes for plain text. _OPEN and _CLOSE surround a
# placeholder's number, _AS_TEXT follows one in quotes, _MERGE replaces `<<` before one, and _LINE starts a line mark.
_OPEN, _CLOSE, _AS_TEXT, _MERGE, _LINE = map(chr, range(0xE000, 0xE005))
_PLACEHOLDER = re.compile(f"{_OPEN}([0-9]+){_CLOSE}{_AS_TEXT}?")
_QUOTED_PLACEHOLDER = re.compile(f"""(["']){_OPEN}[0-9]+{_CLOSE}(?=\\1)""")
_MERGED_PLACEHOLDER = re.compile(f"<<(?=: +({_OPEN}[0-9]+{_CLOSE}))")
_LINE_MARK = re.compile(f"{_LINE}([0-9]+):(.*)")
_CHARACTERS_PER_VALUE = 16

_NOTHING: Any = object()  # The value of an inline `if` that is false and has no `else`.


def mark_lines(text: str, template: str, first_line: int) -> str:
    """Ends each line with a mark of its file and number, so that an error in the output can name the template line."""
    *lines, rest = text.split("\n")
    return "".join(f"{line}{_LINE}{number}:{template}\n" for number, line in enumerate(lines, first_line)) + rest


class Placeholders:
    """The values behind the placeholders of one rendering step, within the limit on output."""

    def __init__(self) -> None:
        self._values: list[Any] = []
        self._room = MAX_TEMPLATE_OUTPUT

    def add(self, value: object) -> str:
        """Stores a value, and returns its placeholder."""
        self._values.append(_NOTHING if type(value) is Undefined else self._plain(value, 0))
        return f"{_OPEN}{len(self._values) - 1}{_CLOSE}"

    def _count_output(self, characters: int) -> None:
        self._room -= characters
        if self._room < 0:
            raise ValueError(f"the output is larger than {MAX_TEMPLATE_OUTPUT // MIB} MiB")

    def documents(self, marked: str, template: str) -> list[tuple[Any, Location]]:
        """Parses a template's output. Returns each non-empty document, and the template line where it starts."""
        text = _LINE_MARK.sub("", marked)
        self._count_output(len(text))
        text = _MERGED_PLACEHOLDER.sub(f"{_MERGE}\\1", _QUOTED_PLACEHOLDER.sub(f"\\g<0>{_AS_TEXT}", text))
        lines = marked.split("\n")
        try:
            parsed = parse_yaml(text, template)
        except InputError as error:
            problem = error.problems[0]
            raise input_error(
                _origin(lines, problem.location.line, template), problem.message, problem.remedy
            ) from None
        found = []
        for document in parsed:
            try:
                value = self._filled(document.content)
            except _PlaceholderError as error:
                line = text.count("\n", 0, text.find(error.placeholder)) + 1
                raise input_error(_origin(lines, line, template), error.problem, error.remedy) from None
            if value is not None:
                found.append((value, _origin(lines, document.line, template)))
        return found

    def _plain(self, value: Any, depth: int) -> Any:
        """Returns a copy of the value that has only JSON's types."""
        self._count_output(len(value) if isinstance(value, str) else _CHARACTERS_PER_VALUE)
        if isinstance(value, str):
            return "".join(value) if type(value) is not str else value
        if value is None or isinstance(value, bool):
            return value
        if isinstance(value, int | float) and abs(value) < 2**63 and math.isfinite(value):
            return value
        if depth >= MAX_DEPTH:
            raise ValueError(f"a value is nested more than {MAX_DEPTH} deep")
        if isinstance(value, Undefined):
            str(value)  # Raises, unless it is an inline `if` with no `else`.
            return None
        if isinstance(value, Mapping):
            return {self._key(key): self._plain(item, depth + 1) for key, item in value.items()}
        if isinstance(value, Iterable) and not isinstance(value, bytes | set):
            return [self._plain(item, depth + 1) for item in value]
        raise ValueError(f"this {type(value).__name__} cannot be written as JSON")

    def _key(self, key: object) -> str:
        text = self._plain(key, 0)
        return text if isinstance(text, str) else json.dumps(text)

    def _filled(self, value: Any) -> Any:
        """Returns the value with its placeholders replaced, or None if it is to be left out."""
        if isinstance(value, dict):
            return self._mapping(value)
        if isinstance(value, list):
            items: list[Any] = []
            for written in value:
                item = self._filled(written)
                items += item if isinstance(item, list) and isinstance(written, str) else [] if item is None else [item]
            return items if items or not value else None
        if not isinstance(value, str) or _OPEN not in value:
            return value
        if (placeholder := _PLACEHOLDER.fullmatch(value)) and not value.endswith(_AS_TEXT):
            found = self._values[int(placeholder[1])]
            return None if found is _NOTHING else found
        return _PLACEHOLDER.sub(self._text, value)

    def _mapping(self, written: dict[str, Any]) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        for key, entry in written.items():
            value = self._filled(entry)
            if value is None:
                continue
            if not key.startswith(_MERGE):
                mapping[_PLACEHOLDER.sub(self._text, key)] = value
            elif isinstance(value, dict):
                mapping |= {name: item for name, item in value.items() if name not in mapping}
            else:
                raise _PlaceholderError(key[1:], "only a mapping can follow '<<:'", "give it a key of its own")
        return mapping

    def _text(self, placeholder: re.Match[str]) -> str:
        value = self._values[int(placeholder[1])]
        if value is None or isinstance(value, dict | list):
            what = "none" if value is None else "a mapping" if isinstance(value, dict) else "a list"
            remedy = "let the {{ }} stand alone, or make text with a filter such as join or to_json"
            raise _PlaceholderError(placeholder[0], f"{what} cannot be part of a text", remedy)
        return "" if value is _NOTHING else value if isinstance(value, str) else json.dumps(value)


class _PlaceholderError(Exception):
    def __init__(self, placeholder: str, problem: str, remedy: str) -> None:
        self.placeholder, self.problem, self.remedy = placeholder, problem, remedy


def _origin(lines: list[str], line: int | None, template: str) -> Location:
    """Returns the template line that gave a line of the output, from the nearest line mark at or above it."""
    last = min(line or 1, len(lines))
    marks = (_LINE_MARK.search(lines[index]) for index in reversed(range(last)))
    return next((Location(mark[2], int(mark[1])) for mark in marks if mark), Location(template))
