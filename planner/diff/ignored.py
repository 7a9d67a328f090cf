"""The fields that the override `ignore` leaves to others, once their object exists."""

import json
from collections.abc import Collection
from typing import Any

from planner.diff import fieldsets
from planner.diff.fieldsets import FieldSet, Path
from planner.diff.paths import ITEM_KEYS, bare, is_item, steps_of
from planner.kube.objects import Manifest


def path_in(manifest: Manifest, text: str) -> Path | None:
    """Returns the keys and indexes that a diff's path leads through, or None if the object has nothing there."""
    path: list[str | int] = []
    value: Any = manifest
    for step in steps_of(text):
        key = _index_in(value, bare(step)) if is_item(step) else json.loads(step)[0] if step[0] == "[" else bare(step)
        if key is None or not (is_item(step) or (isinstance(value, dict) and key in value)):
            return None
        path.append(key)
        value = value[key]
    return path


def _index_in(items: Any, selector: str) -> int | None:
    """`selector` is `name=A`, or just `A` as a diff writes it."""
    key, equals, wanted = selector.partition("=")
    for index, item in enumerate(items if isinstance(items, list) else ()):
        if isinstance(item, dict):
            name = key if equals else next((each for each in ITEM_KEYS if each in item), "")
            if name in item and str(item[name]) == (wanted if equals else selector):
                return index
    return None


def value_at(value: Any, path: Path) -> Any:
    for step in path:
        value = value[step]
    return value


def drop_ignored(manifest: Manifest, ignored: Collection[str]) -> None:
    for text in ignored:
        if path := path_in(manifest, text):
            del value_at(manifest, path[:-1])[path[-1]]
            # A map that is applied empty is owned, and would be emptied.
            while len(path := path[:-1]) > 1 and isinstance(path[-1], str) and value_at(manifest, path) in ({}, []):
                del value_at(manifest, path[:-1])[path[-1]]


def keep_ignored(manifest: Manifest, live: Manifest, ignored: Collection[str]) -> None:
    """Copies the live values of the ignored fields into an object that is to be created in the live one's place."""
    for text in ignored:
        if (path := path_in(live, text)) is None:
            continue
        steps, target = steps_of(text), manifest
        for depth, step in enumerate(path):
            there = path_in(manifest, "".join(steps[: depth + 1]))
            if there is None:
                value = _only(value_at(live, path[: depth + 1]), path[depth + 1 :], is_item=isinstance(step, int))
                if isinstance(target, list):
                    target.append(value)
                else:
                    target[str(step)] = value
                break
            target = value_at(manifest, there)


def _only(value: Any, path: Path, *, is_item: bool) -> Any:
    """Returns the value with nothing but the path. A list's item stays whole, since it needs its name."""
    if not path or is_item:
        return value
    inner = _only(value[path[0]], path[1:], is_item=isinstance(path[0], int))
    return [inner] if isinstance(path[0], int) else {path[0]: inner}


def ignored_part(fields: FieldSet, live: Manifest, ignored: Collection[str]) -> FieldSet:
    paths = filter(None, (path_in(live, text) for text in ignored))
    return fieldsets.union(fieldsets.at_path(fields, live, path) for path in paths)


def inside_atomic(fields: FieldSet, manifest: Manifest, ignored: Collection[str]) -> list[str]:
    """Returns the paths that lead into a list or a map which the server only takes as a whole."""
    return [
        text
        for text in ignored
        if (path := path_in(manifest, text))
        and fieldsets.contains(fields, manifest, path)
        and not fieldsets.at_path(fields, manifest, path)
    ]
