"""Writes values so that people, kubectl and planner all read the same thing.

The YAML emitter is planner's own. ruamel.yaml's quotes by its own rules rather than kubectl's, is ten times slower, and
would change the bytes of every folder that users have rendered and committed.
"""

import json
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

from planner.documents.scalars import resolve

_INVISIBLE = "\x00-\x08\x0b-\x1f\x7f-\xa0\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufeff\ufffe\uffff"
_NEEDS_ESCAPE = re.compile(f"[{_INVISIBLE}]")
_NEEDS_QUOTES = re.compile(
    rf"""[{_INVISIBLE}\t\n] | :[ ] | [ ]\# | [ :]\Z
    | \A(?: [ ?:,\[\]{{}}\#&*!|>'"%@`] | -(?:[ ]|\Z) | --- | \.\.\.
          # Text to kubectl, but a date, a number or a marker to other YAML readers.
          | [0-9]{{4}}-[0-9]{{1,2}}-[0-9] | [-+]?[0-9][0-9_]*(?::[0-5]?[0-9])+(?:\.[0-9_]*)?\Z | (?:=|<<)\Z
          | [-+]?(?:0[xob][0-9a-fA-F_]+ | (?:[0-9][0-9_]*+\.?|\.[0-9])[0-9_]*+(?:[eE][-+]?[0-9]+)?)\Z )""",
    re.VERBOSE,
)
_LONGEST_SIMPLE_KEY = 250  # Parsers look 1,024 bytes ahead for a key's colon.


def to_yaml(value: Any) -> str:
    """Returns one document in block style, with keys in their given order."""
    if not _is_block(value):
        return _inline(value) + "\n"
    out: list[str] = []
    _write_block(value, "", "", out)
    return "".join(out)


def to_yaml_stream(values: Iterable[Any]) -> str:
    """Returns the documents, each after a `---` line, so that streams can be joined."""
    return "".join(f"---\n{to_yaml(value)}" for value in values)


def to_json(value: Any) -> str:
    """Returns indented JSON that ends in a newline, with invisible characters escaped."""
    return _escaped(json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False)) + "\n"


def _is_block(value: Any) -> bool:
    return not isinstance(value, str) and isinstance(value, dict | list | tuple | Mapping) and bool(value)


def _write_block(value: Any, lead: str, indent: str, out: list[str]) -> None:
    """Appends a mapping or a list to `out`. `lead` is written before its first entry, and `indent` before the rest."""
    deeper = indent + "  "
    if isinstance(value, list | tuple):
        for item in value:
            if _is_block(item):
                _write_block(item, lead + "- ", deeper, out)
            else:
                out.append(f"{lead}- {_leaf(item, deeper)}")
            lead = indent
        return
    for key, item in value.items():
        name = _text(str(key))
        if len(name) > _LONGEST_SIMPLE_KEY:
            name = f"? {name}\n{indent}"
        if _is_block(item):
            out.append(f"{lead}{name}:\n")
            inner = indent if isinstance(item, list | tuple) else deeper
            _write_block(item, inner, inner, out)
        else:
            out.append(f"{lead}{name}: {_leaf(item, deeper)}")
        lead = indent


def _leaf(value: Any, indent: str) -> str:
    if not isinstance(value, str) or "\n" not in value or not _fits_literal_block(value):
        return _inline(value) + "\n"
    chomping = "+" if value.endswith("\n\n") else "" if value.endswith("\n") else "-"
    lines = value.removesuffix("\n").split("\n")
    return f"|{chomping}\n" + "".join(f"{indent}{line}\n" if line else "\n" for line in lines)


def _fits_literal_block(text: str) -> bool:
    """Returns whether a `|` block can keep the text. A blank at its start would be read as indentation."""
    return text.lstrip("\n")[:1] not in ("", " ", "\t") and not _NEEDS_ESCAPE.search(text)


def _inline(value: Any) -> str:
    if isinstance(value, str):
        return _text(value)
    return "{}" if isinstance(value, Mapping) else json.dumps(value, allow_nan=False)


@lru_cache(maxsize=4096)
def _text(text: str) -> str:
    if isinstance(resolve(text), str) and not _NEEDS_QUOTES.search(text):
        return text
    return _escaped(json.dumps(text, ensure_ascii=False))


def _escaped(quoted: str) -> str:
    return _NEEDS_ESCAPE.sub(lambda match: f"\\u{ord(match[0]):04x}", quoted)
