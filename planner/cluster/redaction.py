"""Removes a Secret's values from the API server's errors and warnings."""

import base64
import contextlib
import json
import re
from collections.abc import Iterator
from typing import Any

HIDDEN = "(hidden)"
_PUBLIC_KEYS = {"apiVersion", "kind", "type", "immutable", "op", "path", "from"}
_SHORT = 6  # A shorter value is hidden only as a whole word. Otherwise the value "a" would garble every message.

# The server also quotes whole objects, with live values that the request never held.
_QUOTED_OBJECT = re.compile(r'"(?:[^"\\]|\\.)*"', re.DOTALL)
_DUMPED_OBJECT = re.compile(r"(?:&?[\w.\[\]]{0,80}\{|map\[).*[}\]]", re.DOTALL)
_QUOTED_CHARACTER = re.compile(r"(?<=invalid character )'(?:[^'\\]|\\.[^']*)'")


def redact(text: str, body: Any) -> str:
    """Returns the text with every value of `body` (a Secret, or a patch for one) hidden, however it is encoded."""
    text = _QUOTED_OBJECT.sub(lambda found: HIDDEN if re.match(r'"(\{|map\[|&)', found[0]) else found[0], text)
    forms = {form for value in _values(body) for form in _forms(value) if form.strip()}
    patterns = [
        re.escape(form) if len(form) >= _SHORT else rf"(?<![^\W_]){re.escape(form)}(?![^\W_])"
        for form in sorted(forms, key=len, reverse=True)
        if form in text
    ]
    if patterns:
        text = re.sub("|".join(patterns), HIDDEN, text)
    return _QUOTED_CHARACTER.sub(HIDDEN, _DUMPED_OBJECT.sub(HIDDEN, text))


def _values(body: Any) -> Iterator[str]:
    """Yields every value outside the keys known to be public, since a misspelt `stringdata` contains secrets too."""
    for part in body if isinstance(body, list) else [body]:
        for key, value in part.items() if isinstance(part, dict) else ():
            if key == "metadata" and isinstance(value, dict):
                yield from (leaf for leaf in _leaves(value.get("annotations")) if leaf.startswith("{"))
            elif key not in _PUBLIC_KEYS:
                yield from _leaves(value)


def _leaves(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from _leaves(child)
    elif isinstance(value, str):
        yield value
    elif value is not None:
        yield json.dumps(value)


def _forms(value: str) -> Iterator[str]:
    yield base64.b64encode(value.encode(errors="replace")).decode()
    plain = [value]
    with contextlib.suppress(ValueError):
        plain.append(base64.b64decode(value).decode())
    for text in plain:
        yield from (text, text.strip(), json.dumps(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1])
        yield from (line.strip() for line in text.splitlines() if len(line.strip()) >= _SHORT)
