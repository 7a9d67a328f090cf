"""Reads JSON as kubectl does: one value, or several in a row as `jq` prints them.

The json module reports no positions. JSON is also YAML, so the YAML reader finds a value's line when one is needed.
"""

import json
import math
import re
from functools import partial
from typing import Any

from planner.documents.document import Document, LazyOutline, Outline
from planner.documents.limits import MAX_DEPTH, InputBudget, check_object_count, input_error
from planner.documents.scalars import as_json_number
from planner.documents.yaml_events import DocumentText
from planner.documents.yaml_values import load_yaml, outline_yaml
from planner.errors import InputError, Location

_NOT_BLANK = re.compile(r"[^ \t\n]")
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F][0-9a-fA-F]{2}")
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")
# What a JSON string may contain, but YAML refuses or counts as a line break.
_NOT_YAML = re.compile(f"{_SURROGATE_ESCAPE.pattern}|[\x7f-\x9f\u2028\u2029\ufffe\uffff]")
_SYNTAX_REMEDY = "check the commas, quotes and brackets on this line and the one before; for YAML, start with '---'"


def load_json(text: str, file: str) -> list[Document]:
    """Returns a document for each value in the text. Raises InputError at the first bad one."""
    decoder = json.JSONDecoder(
        object_pairs_hook=_mapping, parse_float=_number, parse_int=_integer, parse_constant=_number
    )
    documents: list[Document] = []
    line, start, end = 1, 0, 0
    while found := _NOT_BLANK.search(text, end):
        line, start = line + text.count("\n", start, found.start()), found.start()
        try:
            value, end = decoder.raw_decode(text, start)
            if text.count("{", start, end) + text.count("[", start, end) > MAX_DEPTH:
                _check_depth(value)
        except json.JSONDecodeError as error:
            message = f"invalid JSON: {error.msg.removesuffix(' at')}"
            raise input_error(Location(file, error.lineno), message, _SYNTAX_REMEDY) from None
        except (ValueError, RecursionError) as error:
            # The YAML reader refuses a duplicate key and deep nesting too, and names the line.
            load_yaml(_as_yaml(text[start:], file, line), InputBudget())
            raise input_error(Location(file, line), f"invalid JSON: {error}", "put that value in quotes") from None
        if _SURROGATE_ESCAPE.search(text, start, end):
            # Half of a surrogate pair cannot be written as UTF-8. kubectl replaces it in the same way.
            value = json.loads(_LONE_SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False)))
        if value is not None:
            outline = LazyOutline(partial(_outline, text, slice(start, end), file, line))
            documents.append(Document(value, file, line, outline))
        check_object_count(len(documents), file)
    return documents


def _mapping(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        raise ValueError("a key is given twice")
    return mapping


def _number(text: str) -> int | float:
    if not math.isfinite(number := float(text)):
        raise ValueError("a number in this object is infinite or undefined")
    return as_json_number(number)


def _integer(text: str) -> int | float:
    return as_json_number(int(text)) if len(text) <= 20 else _number(text)


def _check_depth(value: Any) -> None:
    level: list[Any] = [[value]]
    for _ in range(MAX_DEPTH + 1):
        level = [
            child.values() if type(child) is dict else child
            for children in level
            for child in children
            if type(child) is dict or type(child) is list
        ]
        if not level:
            return
    raise ValueError("values are nested too deep")


def _as_yaml(text: str, file: str, line: int) -> DocumentText:
    return DocumentText(_NOT_YAML.sub(r"\\ufffd", text), file, line)


def _outline(text: str, part: slice, file: str, line: int) -> Outline:
    try:
        return outline_yaml(_as_yaml(text[part], file, line))
    except InputError:
        # YAML cannot read a key of over 1,024 characters, or one whose colon is on the next line.
        return Outline(line, None, {})
