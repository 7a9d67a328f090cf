"""The fields in which two states of an object differ.

deepdiff does the comparing. This module tells it how Kubernetes identifies list items, and writes what it finds as
paths such as `spec.containers[driver].image`. Saved plans store these paths, so their form must not change.
"""

import json
import re
from collections.abc import Callable, Collection, Iterator
from typing import Any

from planner.diff.change import FieldChange
from planner.diff.fieldsets import Path
from planner.diff.ownership import LAST_APPLIED
from planner.kube.applyset import PART_OF
from planner.kube.objects import Manifest, annotations_of, is_same, labels_of
from planner.redact import masked, masked_pair

# A node of deepdiff's tree view. It has the earlier value as `t1`, the later one as `t2`, and its parent as `up`.
_Level = Any

_SERVER_METADATA = {"creationTimestamp", "generation", "managedFields", "resourceVersion", "selfLink", "uid"}
_SERVER_ANNOTATIONS = {LAST_APPLIED, "deprecated.daemonset.template.generation", "deployment.kubernetes.io/revision"}
_ITEM_KEYS = ("name", "mountPath", "containerPort", "port", "ip", "path")  # In order of preference.
_PLAIN_KEY = re.compile(r"[\w-]+")
_as_json = json.JSONEncoder(sort_keys=True).encode


def content(manifest: Manifest) -> Manifest:
    """Returns the object without its status and the metadata that the server maintains."""
    metadata = {key: value for key, value in manifest["metadata"].items() if key not in _SERVER_METADATA}
    # Both maps are always present, so that a diff shows the first label or annotation under its own key.
    metadata["labels"] = labels_of(manifest)
    metadata["annotations"] = {k: v for k, v in annotations_of(manifest).items() if k not in _SERVER_ANNOTATIONS}
    return {key: value for key, value in manifest.items() if key != "status"} | {"metadata": metadata}


def created_fields(desired: Manifest, secret_env: Collection[str] = ()) -> tuple[FieldChange, ...]:
    """Returns the fields of a new object: one for each top-level section, and one for each part of its metadata."""
    shown = masked(content(desired), secret_env)
    metadata = {key: value for key, value in shown["metadata"].items() if key not in ("name", "namespace")}
    metadata["labels"] = {key: value for key, value in metadata["labels"].items() if key != PART_OF}
    sections = {f"metadata.{key}": value for key, value in metadata.items() if value}
    sections |= {key: value for key, value in shown.items() if key not in ("apiVersion", "kind", "metadata")}
    return tuple(FieldChange(path, None, value) for path, value in sections.items())


def changed_fields(
    before: Manifest,
    after: Manifest,
    secret_env: Collection[str] = (),
    editor: Callable[[Path], str | None] | None = None,
) -> tuple[FieldChange, ...]:
    """Returns the fields that differ, sorted by path, with secret values hidden.

    `editor` is given the path of each changed field that `before` has, and returns who edited it by hand, if anyone.
    """
    before, after = content(before), content(after)
    if is_same(before, after):
        return ()
    from deepdiff import DeepDiff  # It is slow to import, and a run that changes nothing does not need it.

    keys = _ListKeys()
    found = DeepDiff(
        *masked_pair(before, after, secret_env),
        view="tree",
        iterable_compare_func=keys.is_same_item,
        custom_operators=[_WholeValues(keys)],
        ignore_private_variables=False,  # Otherwise it skips keys that start with two underscores.
        threshold_to_diff_deeper=0,  # Otherwise it reports a map as a whole if most of its keys change.
        report_repetition=True,  # Otherwise it joins a removed item and one added at its index into one change.
    )
    moved = found.pop("iterable_item_moved", ())
    reordered = {tuple(item.up.path(output_format="list")): item.up for item in moved}
    changes = [_field_change(level, keys, editor) for levels in found.values() for level in levels]
    changes += [change for lists in reordered.values() for change in _order_change(lists, keys)]
    return tuple(sorted(changes, key=lambda change: change.path))


class _ListKeys:
    """Finds the field, such as `name`, that identifies the items in both states of a list.

    It remembers its answers, because deepdiff asks about every pair of items.
    """

    def __init__(self) -> None:
        self._known: dict[tuple[int, int], str] = {}

    def of(self, lists: _Level) -> str:
        """Returns the field, or "" if there is none that every item has and no two items share."""
        pair = id(lists.t1), id(lists.t2)
        if pair not in self._known:
            fitting = (key for key in _ITEM_KEYS if _is_keyed_by(lists.t1, key) and _is_keyed_by(lists.t2, key))
            self._known[pair] = next(fitting, "")
        return self._known[pair]

    def is_same_item(self, old: Manifest, new: Manifest, lists: _Level) -> bool:
        key = self.of(lists)
        return str(old[key]) == str(new[key])


class _WholeValues:
    """A deepdiff operator for the values that it must not look into.

    - A list without keys is one value, since its items have no names to report.
    - For text of several lines deepdiff would work out a line diff, which is slow and which nothing reads.
    - Equal values make up most of an object, and walking them would take most of the time.
    """

    def __init__(self, keys: _ListKeys) -> None:
        self._keys = keys

    def match(self, level: _Level) -> bool:
        if is_same(level.t1, level.t2):
            return True
        if isinstance(level.t1, list) and isinstance(level.t2, list):
            return not self._keys.of(level)
        return any(isinstance(value, str) and "\n" in value for value in (level.t1, level.t2))

    def give_up_diffing(self, level: _Level, diff_instance: Any) -> bool:
        if _as_json(level.t1) != _as_json(level.t2):
            diff_instance.custom_report_result("values_changed", level)
        return True


def _field_change(level: _Level, keys: _ListKeys, editor: Callable[[Path], str | None] | None) -> FieldChange:
    is_added, is_removed = (level.report_type.endswith(ending) for ending in ("_added", "_removed"))
    path, steps = _locate(level, keys)
    return FieldChange(
        path,
        before=None if is_added else level.t1,
        after=None if is_removed else level.t2,
        changed_by=editor(steps) if editor and not is_added else None,
        null="before" if level.t1 is None else "after" if level.t2 is None else None,
    )


def _order_change(lists: _Level, keys: _ListKeys) -> Iterator[FieldChange]:
    """Yields a change if the items that both lists have are in another order, which is enough to restart pods.

    deepdiff also reports an item as moved when an addition or a removal has only shifted it.
    """
    old, new = (_item_names(items, keys.of(lists)) for items in (lists.t1, lists.t2))
    shared = set(old) & set(new)
    old, new = ([name for name in names if name in shared] for names in (old, new))
    if old != new:
        yield FieldChange(f"{_locate(lists, keys)[0]}.(order)", old, new)


def _locate(level: _Level, keys: _ListKeys) -> tuple[str, Path]:
    """Returns a value's path twice: as users read it, and as map keys and list indexes into the earlier state."""
    path, steps = "", list(level.path(output_format="list"))
    for depth in reversed(range(len(steps))):
        parent, step = level.up, steps[depth]
        if isinstance(parent.t1, dict):
            path = (f".{step}" if _PLAIN_KEY.fullmatch(step) else f"[{json.dumps(step)}]") + path
        elif isinstance(level.t1, dict):
            path = f"[{level.t1[keys.of(parent)]}]{path}"
            # For an item that has moved, deepdiff gives its index in the later state.
            steps[depth] = next(index for index, item in enumerate(parent.t1) if item is level.t1)
        else:
            path = f"[{level.t2[keys.of(parent)]}]{path}"
        level = parent
    return path.removeprefix("."), tuple(steps)


def _item_names(items: list[Any], key: str) -> list[str]:
    return [str(item[key]) for item in items if isinstance(item, dict) and key in item]


def _is_keyed_by(items: list[Any], key: str) -> bool:
    return len(set(_item_names(items, key))) == len(items)
