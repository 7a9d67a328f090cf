"""Merge patches in which lists merge by their Kubernetes keys, as in a strategic merge patch."""

from typing import Any

from planner.documents.document import KeyPath, path_text
from planner.kube.objects import Manifest

DIRECTIVE = "$patch"
# As an item of a list, each says what becomes of the other items.
_REPLACE, _APPEND, _PREPEND = ({DIRECTIVE: word} for word in ("replace", "append", "prepend"))

_BY_NAME = (
    "containers",
    "env",
    "ephemeralContainers",
    "imagePullSecrets",
    "initContainers",
    "matchConditions",
    "resourceClaims",
    "schedulingGates",
    "secrets",
    "volumes",
    "webhooks",
)
_KEYS = {
    **dict.fromkeys(_BY_NAME, "name"),
    "hostAliases": "ip",
    "ownerReferences": "uid",
    "topologySpreadConstraints": "topologyKey",
    "volumeDevices": "devicePath",
    "volumeMounts": "mountPath",
}


class MergeError(ValueError):
    """A patch that cannot be merged. The message names a path in the patch, and no value, which may be secret."""

    def __init__(self, path: KeyPath, problem: str) -> None:
        super().__init__(f"{path_text(path) or 'the patch'} {problem}")


def merge(base: Any, patch: Any, path: KeyPath = ()) -> Any:
    """Returns `base` with the patch merged in, and changes neither. A null in the patch removes that key."""
    if isinstance(patch, list):
        return _merge_lists(base if isinstance(base, list) else [], patch, path)
    if not isinstance(patch, dict):
        return patch
    directive = patch.get(DIRECTIVE, "merge")
    if directive not in ("merge", "replace"):
        raise MergeError(path, f"has a {DIRECTIVE} that is neither replace nor, on something that exists, delete")
    merged = dict(base) if isinstance(base, dict) and directive == "merge" else {}
    for key, value in patch.items():
        if value is None or (_deletes(value) and key in merged):
            merged.pop(key, None)
        elif key != DIRECTIVE:
            merged[key] = merge(merged.get(key), value, (*path, key))
    return merged


def _deletes(patch: Any) -> bool:
    return isinstance(patch, dict) and patch.get(DIRECTIVE) == "delete"


def _merge_lists(base: list[Any], patch: list[Any], path: KeyPath) -> list[Any]:
    items = [item for item in patch if item not in (_REPLACE, _APPEND, _PREPEND)]
    key = _list_key(base, items, path)
    if key is None or len(items) < len(patch):
        new = [merge(None, item, (*path, index)) for index, item in enumerate(items)]
        return base + new if _APPEND in patch else new + base if _PREPEND in patch else new
    merged = list(base)
    for index, item in enumerate(items):
        here = (*path, index)
        if key not in item:
            raise MergeError(here, f"needs {key!r}, by which this list is merged")
        matches = [at for at, old in enumerate(merged) if _is_same(old, item, key)]
        if not matches and _deletes(item):
            raise MergeError(here, f"deletes an entry that is not there; the list has {_names(merged, key)}")
        if not matches and path[-1] in ("containers", "initContainers") and "image" not in item:
            raise MergeError(here, f"has no image, and is none of the containers {_names(merged, key)}")
        if _deletes(item):
            merged = [old for at, old in enumerate(merged) if at not in matches]
            continue
        for at in matches:
            merged[at] = merge(None if _replaces(merged[at], item, path) else merged[at], item, here)
        if not matches:
            merged.append(merge(None, item, here))
    return merged


def _list_key(base: list[Any], items: list[Any], path: KeyPath) -> str | None:
    """Returns the key by which a list's items are matched, or None if the patch replaces the whole list.

    The items must have the key, since a custom resource may use a known field name for a list of another shape.
    """
    if not path or not items or not all(isinstance(item, dict) for item in (*base, *items)):
        return None
    key = _KEYS.get(str(path[-1]))
    if path[-1] == "ports":
        in_container = len(path) >= 3 and path[-3] in ("containers", "initContainers")
        key = "containerPort" if in_container else "port" if tuple(path) == ("spec", "ports") else None
    return key if key and all(key in item for item in base) else None


def _is_same(old: Manifest, item: Manifest, key: str) -> bool:
    protocol = old.get("protocol", "TCP")
    return bool(old[key] == item[key] and item.get("protocol", protocol) == protocol)


def _replaces(old: Manifest, item: Manifest, path: KeyPath) -> bool:
    """Returns whether a patch's item replaces the old one, since an env var or a volume can have only one source."""
    if path[-1] == "env":
        return len(item) > 1
    return path[-1] == "volumes" and not item.keys() <= old.keys()


def _names(items: list[Manifest], key: str) -> str:
    return ", ".join(str(item[key]) for item in items) or "(none)"
