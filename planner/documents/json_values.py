"""Reads JSON as kubectl does: one value, or several in a row as `jq` prints them."""

import json
import math
import re
from collections.abc import Iterator
from functools import cache, partial
from typing import Any

from planner.documents.document import Document, Node
from planner.documents.limits import MAX_DEPTH, check_object_count, too_deep
from planner.documents.scalars import as_json_number
from planner.documents.yaml_values import duplicate_key
from planner.errors import Location

_CONTENT = re.compile(r"[^ \t\n]")
_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[\[\]{}\n]|[^\s,:\[\]{}"]+')
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


class _DuplicateKeyError(Exception):
    pass


def load_json(text: str, file: str) -> list[Document]:
    """Raises ValueError if the text is not JSON."""
    decoder = json.JSONDecoder(
        object_pairs_hook=_mapping, parse_float=_number, parse_int=_integer, parse_constant=_number
    )
    documents: list[Document] = []
    line, counted, end = 1, 0, 0
    while content := _CONTENT.search(text, end):
        start = content.start()
        line, counted = line + text.count("\n", counted, start), start
        outline = cache(partial(_outline, text, start, Location(file, line)))
        try:
            value, end = decoder.raw_decode(text, start)
        except (_DuplicateKeyError, RecursionError):
            outline()  # Meets the same fault, and knows its line.
            raise
        if _is_too_deep(value):
            outline()
        if _SURROGATE_ESCAPE.search(text, start, end):
            value = json.loads(_LONE_SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False)))
        if value is not None:
            documents.append(Document(value, file, line, outline))
        check_object_count(len(documents), file)
    return documents


def _mapping(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        raise _DuplicateKeyError
    return mapping


def _number(text: str) -> int | float:
    if not math.isfinite(number := float(text)):
        raise ValueError("a number is out of range")
    return as_json_number(number)


def _integer(text: str) -> int | float:
    return as_json_number(int(text)) if len(text) <= 20 else _number(text)


def _is_too_deep(value: Any) -> bool:
    level: list[Any] = [[value]]
    for _ in range(MAX_DEPTH + 1):
        level = [
            child.values() if type(child) is dict else child
            for children in level
            for child in children
            if type(child) is dict or type(child) is list
        ]
        if not level:
            return False
    return True


def _outline(text: str, start: int, location: Location) -> Node:
    tokens = _tokens(text, start, location.line or 1)

    def node(token: str, line: int, depth: int) -> Node:
        if token not in "[{":
            return Node(line, token, {})
        if depth >= MAX_DEPTH:
            raise too_deep(Location(location.file, line))
        children: dict[str | int, Node] = {}
        for item, item_line in tokens:
            if item in "]}":
                break
            if token == "[":
                children[len(children)] = node(item, item_line, depth + 1)
                continue
            if (key := json.loads(item)) in children:
                raise duplicate_key(key, Location(location.file, item_line))
            children[key] = node(next(tokens)[0], item_line, depth + 1)
        return Node(line, None, children)

    return node(*next(tokens), 0)


def _tokens(text: str, start: int, line: int) -> Iterator[tuple[str, int]]:
    for match in _TOKEN.finditer(text, start):
        if match[0] == "\n":
            line += 1
        else:
            yield match[0], line
