"""The fields in which two states of an object differ.

deepdiff does the comparing. This module tells it how Kubernetes identifies list items, and writes what it finds as
paths such as `spec.containers[driver].image`. Saved plans store these paths, so their form must not change.
"""

from collections.abc import Callable, Collection
from typing import Any

from planner.diff.change import FieldChange
from planner.diff.fieldsets import Path
from planner.diff.paths import ITEM_KEYS, key_step
from planner.documents.objects import SERVER_ANNOTATIONS
from planner.kube.applyset import PART_OF
from planner.kube.objects import Manifest, annotations_of, is_same, labels_of
from planner.redact import masked, masked_pair

# A node of deepdiff's tree view. It has the earlier value as `t1`, the later one as `t2`, and its parent as `up`.
_Level = Any

_SERVER_METADATA = {"creationTimestamp", "generation", "managedFields", "resourceVersion", "selfLink", "uid"}


def content(manifest: Manifest) -> Manifest:
    """Returns the object without its status and the metadata that the server maintains."""
    metadata = {key: value for key, value in manifest["metadata"].items() if key not in _SERVER_METADATA}
    # Both maps are always present, so that a diff shows the first label or annotation under its own key.
    metadata["labels"] = labels_of(manifest)
    metadata["annotations"] = {k: v for k, v in annotations_of(manifest).items() if k not in SERVER_ANNOTATIONS}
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

    reordered: list[FieldChange] = []
    found = DeepDiff(
        *_aligned(*masked_pair(before, after, secret_env), "", reordered),
        view="tree",
        custom_operators=[_WholeValues()],
        ignore_private_variables=False,  # Otherwise it skips keys that start with two underscores.
        threshold_to_diff_deeper=0,  # Otherwise it reports a map as a whole if most of its keys change.
    )
    changes = [_field_change(level, editor) for levels in found.values() for level in levels]
    return tuple(sorted([*changes, *reordered], key=lambda change: change.path))


class _ByName(dict[str, Any]):
    """A list's items, by the field that identifies them."""

    def __init__(self, items: list[Any], key: str) -> None:
        super().__init__(zip(_item_names(items, key), items, strict=True))
        self.indexes = {name: index for index, name in enumerate(self)}


def _aligned(old: Any, new: Any, path: str, reordered: list[FieldChange]) -> tuple[Any, Any]:
    """Returns both values as deepdiff can compare them quickly, and adds each list whose order changes to `reordered`.

    It would match a list's items by trying every pair, so a list with keys becomes a map. It is slow to walk equal
    values, which are most of an object, so those are left out.
    """
    left: Manifest
    right: Manifest
    if isinstance(old, list) and isinstance(new, list) and (key := _item_key(old, new)):
        left, right = _ByName(old, key), _ByName(new, key)
        # Another order is enough to restart pods. An addition or a removal only shifts the items.
        was, now = [name for name in left if name in right], [name for name in right if name in left]
        if was != now:
            reordered.append(FieldChange(f"{path}.(order)".removeprefix("."), was, now))
    elif isinstance(old, dict) and isinstance(new, dict):
        left, right = dict(old), dict(new)
    else:
        return old, new
    for name in left.keys() & right.keys():
        if is_same(left[name], right[name]):
            del left[name], right[name]
        else:
            left[name], right[name] = _aligned(left[name], right[name], path + _step(left, name), reordered)
    return left, right


class _WholeValues:
    """A deepdiff operator for the values that it must not look into.

    - A list without keys is one value, since its items have no names to report. `edits` looks inside it.
    - For text of several lines deepdiff would work out a line diff, which is slow and which nothing reads.
    """

    def match(self, level: _Level) -> bool:
        return any(isinstance(v, list) or (isinstance(v, str) and "\n" in v) for v in (level.t1, level.t2))

    def give_up_diffing(self, level: _Level, diff_instance: Any) -> bool:
        diff_instance.custom_report_result("values_changed", level)
        return True


def _field_change(level: _Level, editor: Callable[[Path], str | None] | None) -> FieldChange:
    is_added, is_removed = (level.report_type.endswith(ending) for ending in ("_added", "_removed"))
    trail, parent = list[tuple[Any, Any]](), level
    for name in reversed(level.path(output_format="list")):
        parent = parent.up
        trail.insert(0, (parent.t1, name))
    changed_by = None
    if editor and not is_added:  # It takes map keys, and list indexes into the earlier state.
        changed_by = editor(tuple(at.indexes[name] if isinstance(at, _ByName) else name for at, name in trail))
    return FieldChange(
        "".join(_step(at, name) for at, name in trail).removeprefix("."),
        before=None if is_added else level.t1,
        after=None if is_removed else level.t2,
        changed_by=changed_by,
        null="before" if level.t1 is None else "after" if level.t2 is None else None,
    )


def _step(parent: Manifest, name: str) -> str:
    return f"[{name}]" if isinstance(parent, _ByName) else key_step(name)


def _item_key(old: list[Any], new: list[Any]) -> str | None:
    """Returns the field that every item has and no two items share, in both states of a list."""
    return next((key for key in ITEM_KEYS if _is_keyed_by(old, key) and _is_keyed_by(new, key)), None)


def _item_names(items: list[Any], key: str) -> list[str]:
    return [str(item[key]) for item in items if isinstance(item, dict) and key in item]


def _is_keyed_by(items: list[Any], key: str) -> bool:
    return len(set(_item_names(items, key))) == len(items)
