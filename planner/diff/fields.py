"""The fields in which two states of an object differ, with list items called by name."""

import json
import re
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any

from planner.diff.change import FieldChange
from planner.diff.fieldsets import Path
from planner.diff.masking import masked, masked_pair
from planner.diff.ownership import LAST_APPLIED
from planner.kube.applyset import PART_OF
from planner.kube.objects import Manifest, annotations_of, is_same, labels_of

_SERVER_METADATA = {"creationTimestamp", "generation", "managedFields", "resourceVersion", "selfLink", "uid"}
_SERVER_ANNOTATIONS = {LAST_APPLIED, "deprecated.daemonset.template.generation", "deployment.kubernetes.io/revision"}
_ITEM_KEYS = ("name", "mountPath", "containerPort", "port", "ip", "path")
_PLAIN_KEY = re.compile(r"[\w-]+")
_ORDER = "(order)"


def content(manifest: Manifest) -> Manifest:
    """The object without what the server keeps for itself."""
    metadata = {key: value for key, value in manifest["metadata"].items() if key not in _SERVER_METADATA}
    # Always present, so that the first label or annotation shows under its own key.
    metadata["labels"] = labels_of(manifest)
    metadata["annotations"] = {k: v for k, v in annotations_of(manifest).items() if k not in _SERVER_ANNOTATIONS}
    return {key: value for key, value in manifest.items() if key != "status"} | {"metadata": metadata}


def created_fields(desired: Manifest, secret_env: Collection[str] = ()) -> tuple[FieldChange, ...]:
    """All that a new object holds, section by section."""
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
    """`editor` is asked who set each field that the first state has."""
    before, after = content(before), content(after)
    if is_same(before, after):
        return ()
    from deepdiff import DeepDiff

    before, after = masked_pair(before, after, secret_env)
    old, new = _Outline(before), _Outline(after)
    old_tree, new_tree = _trees(before, after, old, new, ())
    found = DeepDiff(old_tree, new_tree, view="tree", ignore_private_variables=False, threshold_to_diff_deeper=0)
    changes = []
    for steps in {tuple(level.path(output_format="list")) for levels in found.values() for level in levels}:
        (path, was), (_, now) = old.get(steps, (None, None)), new.get(steps, (None, None))
        who = editor(path) if editor and path else None
        change = FieldChange("".join(steps).removeprefix("."), was, now, who)
        if was is None and steps in old:
            change = replace(change, null="before")
        elif now is None and steps in new:
            change = replace(change, null="after")
        changes.append(change)
    return tuple(sorted(changes, key=lambda change: change.path))


class _Outline(dict[tuple[str, ...], tuple[Path | None, Any]]):
    """For each named path into an object: the same path by keys and indexes, and the value there."""

    def __init__(self, root: Manifest) -> None:
        super().__init__({(): ((), root)})


def _trees(before: Any, after: Any, old: _Outline, new: _Outline, steps: tuple[str, ...]) -> tuple[Any, Any]:
    """Both values as nested mappings with text for leaves, in which a named list item is a key like any other."""
    old_parts, new_parts = _parts(before, after), _parts(after, before)
    if is_same(before, after) or old_parts is None or new_parts is None:
        return _leaf(before), _leaf(after)
    for outline, value, parts in ((old, before, old_parts), (new, after, new_parts)):
        base = outline[steps][0] or ()
        outline.update({(*steps, step): ((*base, key), value[key]) for step, key in parts.items()})
    old_tree: Manifest = dict.fromkeys(old_parts, "")
    new_tree: Manifest = dict.fromkeys(new_parts, "")
    for step in old_parts.keys() & new_parts.keys():
        pair = before[old_parts[step]], after[new_parts[step]]
        old_tree[step], new_tree[step] = _trees(*pair, old, new, (*steps, step))
    if isinstance(before, list):
        # Order alone matters: moving an env var restarts the pods.
        for outline, tree, parts, others in (
            (old, old_tree, old_parts, new_parts),
            (new, new_tree, new_parts, old_parts),
        ):
            order = [step[1:-1] for step in parts if step in others]
            outline[(*steps, f".{_ORDER}")], tree[f".{_ORDER}"] = (None, order), _leaf(order)
    return old_tree, new_tree


def _parts(value: Any, other: Any) -> dict[str, Any] | None:
    """The key or index behind each step into a value, or None if it is compared as a whole."""
    if isinstance(value, dict) and isinstance(other, dict):
        return {f".{key}" if _PLAIN_KEY.fullmatch(key) else f"[{json.dumps(key)}]": key for key in value}
    if isinstance(value, list) and isinstance(other, list):
        for key in _ITEM_KEYS:
            if _is_keyed_by(value, key) and _is_keyed_by(other, key):
                return {f"[{item[key]}]": index for index, item in enumerate(value)}
    return None


def _is_keyed_by(items: list[Any], key: str) -> bool:
    return len({str(item[key]) for item in items if isinstance(item, dict) and key in item}) == len(items)


def _leaf(value: Any) -> str:
    return json.dumps(value, sort_keys=True)
