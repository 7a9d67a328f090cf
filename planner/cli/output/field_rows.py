"""Turns a change's fields into rows for people to read. The text and Markdown printers both lay these out."""

import difflib
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

from planner.diff.change import FieldChange
from planner.documents.write import to_yaml

_STEP = re.compile(r'\["(?:[^"\\]|\\.)*"\]|\[[^\]]*\]|\.?[^.\[]+|.')
_DIGEST = re.compile(r"(?<=sha256:[0-9a-f]{12})[0-9a-f]{52}|(?<=^[0-9a-f]{12})[0-9a-f]{20,52}$")
_FLOW_WIDTH = 100
_LONGEST_LINE = 240
_LONGEST_BLOCK = 60
_CONTEXT = 2


@dataclass(frozen=True, slots=True)
class Row:
    """One line of a diff."""

    sign: str  # +, - or ~. A heading and an unchanged line have a space.
    depth: int
    text: str
    move: tuple[str, str] | None = None  # The value before and after, which is printed after the text.
    note: str = ""


def field_rows(fields: Sequence[FieldChange], *, full: bool) -> Iterator[Row]:
    """Yields the rows for a change's fields, with fields that share a parent under one heading.

    Unless `full` is set, digests, very long lines and long added or removed blocks are shortened, and show that they
    are.
    """
    for parent, grouped in groupby(fields, key=lambda field: _parent(field.path)):
        siblings = list(grouped)
        has_heading = bool(parent) and len(siblings) > 1
        if has_heading:
            yield Row(" ", 0, parent)
        for field in siblings:
            name = field.path.removeprefix(parent).removeprefix(".") if has_heading else field.path
            first, *rest = _rows(name, field, full)
            first = replace(first, note=f"drift: set by {field.changed_by}" if field.changed_by else "")
            for row in (first, *rest):
                yield replace(row, depth=row.depth + has_heading, text=row.text if full else _cut(row.text))


def abridged(before: str, after: str) -> tuple[str, str]:
    """Returns both values with digests and long common parts shortened, keeping the part in which they differ."""
    short = _DIGEST.sub("…", before), _DIGEST.sub("…", after)
    before, after = short if short[0] != short[1] else (before, after)
    if max(len(before), len(after)) <= _LONGEST_LINE:
        return before, after
    start = max(shared_length(before, after) - 30, 0)
    end = max(shared_length(before[start:][::-1], after[start:][::-1]) - 30, 0)
    before, after = ("…" * bool(start) + text[start : len(text) - end] + "…" * bool(end) for text in (before, after))
    return _cut(before), _cut(after)


def shared_length(one: str, other: str) -> int:
    """Returns the length of the prefix that two texts share."""
    return next((i for i, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))


def _parent(path: str) -> str:
    """Returns the path of a field's heading: its container, or else its parent, or "" near the top of the object."""
    steps = _STEP.findall(path)
    for index, step in enumerate(steps[:-2]):
        if step in (".containers", ".initContainers"):
            return "".join(steps[: index + 2])
    # A list item is shown with its list's name, as in `env[A]`, so its heading is one level higher.
    is_item = steps[-1].startswith("[") and not steps[-1].startswith('["')
    return "".join(steps[: -1 - is_item]) if len(steps) > 2 + is_item else ""


def _rows(name: str, field: FieldChange, full: bool) -> Iterator[Row]:
    before, after = field.before, field.after
    if before is None and field.null != "before":
        yield from _added_or_removed("+", name, after, full)
    elif after is None and field.null != "after":
        yield from _added_or_removed("-", name, before, full)
    elif isinstance(before, list) and isinstance(after, list):
        yield Row("~", 0, f"{name}:")
        yield from _differences(*([_item(item) for item in items] for items in (before, after)), context=0, full=full)
    elif texts := _as_lines(before, after):
        yield Row("~", 0, f"{name}:")
        yield from _differences(*texts, context=_CONTEXT, full=full)
    else:
        move = _flow(before), _flow(after)
        yield Row("~", 0, f"{name}: ", move if full else abridged(*move))


def _added_or_removed(sign: str, name: str, value: Any, full: bool) -> Iterator[Row]:
    if isinstance(value, dict) and "name" in value and name.endswith(f"[{value['name']}]") and len(value) > 1:
        value = {key: item for key, item in value.items() if key != "name"}
    is_text = isinstance(value, str) and "\n" in value
    if not is_text and (len(_flow(value)) + len(name) <= _FLOW_WIDTH or not isinstance(value, dict | list)):
        yield Row(sign, 0, f"{name}: {_flow(value)}")
        return
    lines = (value if is_text else to_yaml(value)).removesuffix("\n").split("\n")
    shown = lines if full or len(lines) <= _LONGEST_BLOCK else lines[: _LONGEST_BLOCK - 10]
    yield Row(sign, 0, f"{name}:")
    yield from (Row(sign, 1, line) for line in shown)
    if len(shown) < len(lines):
        yield Row(" ", 1, "", note=f"{len(lines) - len(shown):,} more lines; --full shows them")


def _differences(before: list[str], after: list[str], *, context: int, full: bool) -> Iterator[Row]:
    """Yields a line diff, with `context` unchanged lines around each change."""
    matcher = difflib.SequenceMatcher(None, before, after, autojunk=len(before) > 2000)
    for hunk in matcher.get_grouped_opcodes(context):
        if context and hunk[0][1]:
            yield Row(" ", 1, "", note=f"line {hunk[0][1] + 1}")
        for verb, old_start, old_end, new_start, new_end in hunk:
            sides = [(" " if verb == "equal" else "-", before[old_start:old_end])]
            sides += [("+", after[new_start:new_end])] * (verb != "equal")
            if not full and verb == "replace" and len(sides[0][1]) == len(sides[1][1]) == 1:
                sides = _abridged_lines(before[old_start], after[new_start]) or sides
            yield from (Row(sign, 1, line) for sign, items in sides for item in items for line in item.split("\n"))


def _abridged_lines(before: str, after: str) -> list[tuple[str, list[str]]] | None:
    """Returns a long changed line, before and after, shortened around the change. Returns None for any other line.

    Cutting such a line at its end could hide the change.
    """
    if "\n" in before + after or max(len(before), len(after)) <= _LONGEST_LINE:
        return None
    return [(sign, [text]) for sign, text in zip("-+", abridged(before, after), strict=True)]


def _as_lines(before: Any, after: Any) -> tuple[list[str], list[str]] | None:
    """Returns both values as lists of lines, or None if a line diff would not help.

    It helps for text of several lines, and for long JSON on one line, which is indented first.
    """
    if not (isinstance(before, str) and isinstance(after, str)):
        return None
    if len(before) + len(after) > _FLOW_WIDTH and "\n" not in before.strip() + after.strip():
        try:
            old, new = (json.dumps(json.loads(text), indent=2, ensure_ascii=False) for text in (before, after))
        except (ValueError, RecursionError):
            return None
        return (old.split("\n"), new.split("\n")) if old != new and "\n" in old else None
    if "\n" not in before + after:
        return None
    is_same_ending = before.endswith("\n") == after.endswith("\n")
    old_lines, new_lines = (
        text.removesuffix("\n").split("\n") + ["\\ no newline at the end"] * (not is_same_ending and text[-1:] != "\n")
        for text in (before, after)
    )
    return old_lines, new_lines


def _item(item: Any) -> str:
    flow = _flow(item)
    return flow if len(flow) <= _LONGEST_LINE or not isinstance(item, dict) else to_yaml([item]).removesuffix("\n")


def _flow(value: Any, *, nested: bool = False) -> str:
    """Returns the value on one line, in YAML's flow style, with quotes only where it would otherwise be ambiguous."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_flow(item, nested=True)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(_flow(item, nested=True) for item in value) + "]"
    if isinstance(value, str) and ("\n" in value or (nested and re.search(r"[,\[\]{}]", value))):
        return json.dumps(value, ensure_ascii=False)
    return to_yaml(value).removesuffix("\n")


def _cut(text: str) -> str:
    if len(text) <= _LONGEST_LINE + 40:
        return text
    return f"{text[:_LONGEST_LINE]}… ({len(text) - _LONGEST_LINE:,} more characters)"
