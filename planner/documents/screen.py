"""Looks ahead in a large input for what is past the limits, which parsing would reach only much later."""

import re
from array import array
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate, compress, count

from planner.documents.limits import MAX_DEPTH, MAX_OBJECTS, MIB, Allowance, LimitError, check_object_count, too_deep
from planner.documents.parse import LOOKS_LIKE_JSON, split
from planner.documents.yaml_events import Source
from planner.documents.yaml_values import load_yaml
from planner.errors import InputError, Location

_QUICKLY_PARSED = MIB
_NEXT_OBJECT = re.compile(rb"\n(?=---\s|- apiVersion:)")
_ALIAS = re.compile(rb"\*(?<=[ \[,]\*)\w")
_DEEP_BLOCK = re.compile(rb"\n[ -]{%d}" % MAX_DEPTH)
_STRING = re.compile(rb'"[^"]*"')
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}\n'))
_AS_STEPS = bytes.maketrans(b'[{]}\n"', b"\x01\x01\xff\xff\x00\x00")
_OPENS_OBJECT = bytes(code == ord("{") for code in range(256))
_DEPTH_OF_ITEMS = 3


def screen(texts: Sequence[tuple[bytes, str]]) -> None:
    """Raises only what parsing would raise. It may miss a fault, which parsing then finds."""
    if sum(len(text) for text, _ in texts) <= _QUICKLY_PARSED:
        return
    suspects: list[Source] = []
    for text, file in texts:
        if LOOKS_LIKE_JSON.match(text) and b"\n---" not in text:
            _check_json(text, file)
        else:
            suspects += _suspects(text, file)
    allowance, left = Allowance(), _QUICKLY_PARSED
    for source in sorted(suspects, key=lambda source: len(source.text)):
        try:
            load_yaml(Source(source.text[:left], source.file, source.first_line), allowance)
        except LimitError:
            raise
        except InputError:
            pass  # The cut may be its cause.
        if (left := left - len(source.text)) <= 0:
            return


def _suspects(text: bytes, file: str) -> Iterator[Source]:
    for source in split(text, file, _NEXT_OBJECT):
        piece = source.text
        if _ALIAS.search(piece) or _DEEP_BLOCK.search(piece) or piece.count(b"[") + piece.count(b"{") >= MAX_DEPTH:
            yield source


def _check_json(text: bytes, file: str) -> None:
    """With no loop in Python, and no copy as `str`, which one emoji would make four times as large."""
    marks = text.replace(b"\\\\", b"").replace(b'\\"', b"").translate(None, _NOT_STRUCTURE)
    brackets = _STRING.sub(b"", marks.replace(b'""', b""))
    steps = array("b", brackets.translate(_AS_STEPS))
    if (at := next(compress(count(), map(MAX_DEPTH.__lt__, accumulate(steps))), None)) is not None:
        raise too_deep(Location(file, 1 + brackets.count(b"\n", 0, at)))
    if (named := text.count(b'"metadata"')) > MAX_OBJECTS:
        opened_at = Counter(compress(accumulate(steps), brackets.translate(_OPENS_OBJECT)))
        if opened_at[1] == 1:  # One document, so a List: nothing else holds so many objects.
            check_object_count(min(named, opened_at[_DEPTH_OF_ITEMS]), file)
