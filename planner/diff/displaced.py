"""Finds another manager's fields that cannot stand beside ours, such as a `value` that was set over our `valueFrom`.

Server-side apply leaves such a field in place, and the server then refuses the whole object. The server's own words
say where the trouble is, so no table of such pairs is needed.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from planner.cluster.errors import StatusCause
from planner.diff import fieldsets
from planner.diff.fieldsets import FieldSet, Path
from planner.diff.ignored import value_at
from planner.diff.ownership import fields_of, managers
from planner.kube.objects import Manifest


def displaced_by(desired: Manifest, live: Manifest, merged: Manifest, causes: Sequence[StatusCause]) -> FieldSet:
    """Returns the fields, at the places that the server objects to, which are in `merged` and not in `desired`."""
    known = fields_of(managers(live))
    paths = (path for cause in causes for path in _suspects(merged, cause))
    found = fieldsets.union(fieldsets.at_path(known, merged, path, or_whole=True) for path in paths)
    return _not_in(found, desired)


def _suspects(merged: Manifest, cause: StatusCause) -> Iterator[Path]:
    """Yields the fields beside the one that is refused and, for a duplicate, the list's items that repeat its value."""
    path: list[str | int] = []
    for word in re.findall(r"[^.\[\]]+", cause.field):
        value, step = value_at(merged, path), int(word) if word.isdecimal() else word
        if step not in (range(len(value)) if isinstance(value, list) else value if isinstance(value, dict) else ()):
            break
        path.append(step)
    if len(path) < 3 or path[0] == "metadata":
        return
    parent = path[:-1] if isinstance(path[-1], str) else path
    if "Duplicate" in cause.message and parent != path and isinstance(parent[-1], int):
        items, repeated = value_at(merged, parent[:-1]), value_at(merged, path)
        yield from ([*parent[:-1], index] for index, item in enumerate(items) if item.get(path[-1]) == repeated)
    elif isinstance(beside := value_at(merged, parent), dict):
        yield from ([*parent, key] for key in beside)


def _not_in(fields: FieldSet, desired: Any) -> FieldSet:
    """Returns the fields and items that `desired` lacks. Inside an item that it has, other items are left alone."""
    if isinstance(desired, dict):
        present = {f"f:{name}": value for name, value in desired.items()}
    elif isinstance(desired, list):
        names = fieldsets.key_fields(fields)
        keys = fieldsets.by_item(fields, names)
        present = {key: item for item in desired if (key := keys.get(fieldsets.item_identity(item, names)))}
    else:
        return {}
    left = {
        key: _not_in(below, present[key]) if key in present else below for key, below in fields.items() if key != "."
    }
    return {key: below for key, below in left.items() if below or key not in present}
