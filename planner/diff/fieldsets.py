"""Sets of fields, in the `fieldsV1` form of an object's managedFields.

A key is `f:name` for a field, `k:{...}` for a list item with those key fields, `v:...` for an item of a set,
and `.` for the enclosing item itself. An empty set at a key means the whole value.
"""

import json
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

from planner.kube.objects import is_same

FieldSet = dict[str, Any]
Path = Sequence[str | int]


def union(sets: Iterable[FieldSet]) -> FieldSet:
    merged: FieldSet = {}
    for fields in sets:
        for key, below in fields.items():
            if key not in merged:
                merged[key] = below
            elif merged[key] or below:
                merged[key] = union([merged[key] or {".": {}}, below or {".": {}}])
    return merged


def difference(fields: FieldSet, others: FieldSet) -> FieldSet:
    """Returns the fields of the first set that are not in the second."""
    left = {key: difference(below, others[key]) if key in others else below for key, below in fields.items()}
    return {key: below for key, below in left.items() if below or key not in others}


def inside_items(fields: FieldSet, items: FieldSet, *, is_inside: bool = False) -> FieldSet:
    """Returns the fields that lie inside the list items named in `items`, but not inside any other list item."""
    found: FieldSet = {}
    for key, below in fields.items():
        is_item = key[:2] in ("k:", "v:")
        if key in items or (is_inside and not is_item):
            part = inside_items(below, items.get(key, {}), is_inside=is_inside or is_item)
            if part or (is_inside and not below):
                found[key] = part
    return found


def from_path(*names: str) -> FieldSet:
    """Returns the set of the one field at a path of map keys."""
    return {f"f:{names[0]}": from_path(*names[1:])} if names else {}


def without(fields: FieldSet, *names: str) -> FieldSet:
    """Returns the set less the field at a path of map keys. A part of an atomic value cannot be removed."""
    key = f"f:{names[0]}"
    if key not in fields or (len(names) > 1 and not fields[key]):
        return fields
    below = without(fields[key], *names[1:]) if len(names) > 1 else {}
    return {**fields, key: below} if below else {other: value for other, value in fields.items() if other != key}


def is_whole(fields: FieldSet) -> bool:
    """Whether the set stands for a value as a whole, and names no field or item inside it."""
    return not fields or fields.keys() == {"."}


@lru_cache(maxsize=8192)
def _decoded(key: str) -> Any:
    return json.loads(key[2:])


def key_fields(fields: FieldSet) -> list[str]:
    """Returns the names of the fields that identify a list's items, or nothing if the list is not keyed."""
    return sorted({name for key in fields if key.startswith("k:") for name in _decoded(key)})


def item_identity(item: Any, names: Sequence[str]) -> tuple[Any, ...]:
    """Returns the values of a list item's key fields. A port's protocol defaults to TCP, as it does on the server."""
    if not isinstance(item, dict):
        return (item,)
    return tuple(item.get(name, "TCP" if name == "protocol" else None) for name in names)


def by_item(fields: FieldSet, names: Sequence[str]) -> dict[tuple[Any, ...], str]:
    """Returns the set's `k:` and `v:` keys, by the identity of the list item that each stands for."""
    return {item_identity(_decoded(key), names): key for key in fields if key[:2] in ("k:", "v:")}


def extract(value: Any, fields: FieldSet) -> Any:
    """Returns the part of a value that the set names."""
    if not fields:
        return value
    if isinstance(value, dict):
        return {name: extract(item, fields[f"f:{name}"]) for name, item in value.items() if f"f:{name}" in fields}
    if not isinstance(value, list):
        return value
    names = key_fields(fields)
    keys = by_item(fields, names)
    with_keys: FieldSet = {f"f:{name}": {} for name in names}
    return [extract(item, with_keys | fields[key]) for item in value if (key := keys.get(item_identity(item, names)))]


def restrict(fields: FieldSet, value: Any) -> FieldSet:
    """Returns the part of the set that is present in the value."""
    if isinstance(value, dict):
        kept = {key: restrict(below, value[key[2:]]) for key, below in fields.items() if key[2:] in value}
    elif isinstance(value, list):
        names = key_fields(fields)
        keys = by_item(fields, names)
        kept = {key: restrict(fields[key], item) for item in value if (key := keys.get(item_identity(item, names)))}
    else:
        return fields
    return {".": {}, **kept} if fields else {}


def size(fields: FieldSet) -> int:
    """Returns the number of leaf fields in the set."""
    return sum(size(below) if below else 1 for key, below in fields.items() if key != ".")


def contains(fields: FieldSet, value: Any, path: Path) -> bool:
    """Whether the set names the field at `path`, or a part of it. `path` has map keys and list indexes into `value`."""
    for step in path:
        if isinstance(step, int):
            names = key_fields(fields)
            key = by_item(fields, names).get(item_identity(value[step], names))
        else:
            key = f"f:{step}"
        if key not in fields:
            return False
        fields, value = fields[key], value[step]
        if not fields:
            break
    return True


def at_path(fields: FieldSet, value: Any, path: Path, *, or_whole: bool = False) -> FieldSet:
    """Returns the part of the set at `path`, with the way there. With `or_whole`, a last field that it lacks counts."""
    if not path:
        return fields
    step, *rest = path
    names = key_fields(fields)
    key = by_item(fields, names).get(item_identity(value[step], names)) if isinstance(step, int) else f"f:{step}"
    if key is None or not (key in fields or (or_whole and fields and not rest)):
        return {}
    below = at_path(fields.get(key, {}), value[step], rest, or_whole=or_whole)
    return {key: below} if below or not rest else {}


def is_settled(desired: Any, live: Any, fields: FieldSet) -> bool:
    """Whether an apply would change nothing: the set names exactly the desired fields, which have their values."""
    if is_whole(fields):
        return is_same(desired, live)
    named = fields.keys() - {"."}
    if isinstance(desired, dict) and isinstance(live, dict):
        return named == {f"f:{name}" for name in desired} and all(
            name in live and is_settled(item, live[name], fields[f"f:{name}"]) for name, item in desired.items()
        )
    if not (isinstance(desired, list) and isinstance(live, list) and len(desired) == len(live) == len(named)):
        return False
    names = key_fields(fields)
    keys = by_item(fields, names)
    return all(
        (key := keys.get(item_identity(actual, names))) is not None and is_settled(wanted, actual, fields[key])
        for wanted, actual in zip(desired, live, strict=True)
    )
