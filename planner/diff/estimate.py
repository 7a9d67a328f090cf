"""Predicts, without a dry run, how the API server would store an object.

Otherwise every default and every reformatted quantity in the live object would show as a change.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from planner.diff import defaults
from planner.diff.defaults import Defaults
from planner.kube.objects import Manifest, Ref
from planner.kube.quantity import parse_quantity
from planner.kube.scope import is_built_in

_ALIASES = {"serviceAccount": "serviceAccountName", "serviceAccountName": "serviceAccount"}


def as_stored(live: Manifest, merged: Manifest, schema_defaults: Defaults | None = None) -> Manifest:
    """Returns `merged` with the live object's defaults, and its way of writing each value that means the same."""
    stored: Manifest = _defaulter(live, schema_defaults, defaults.ASSIGNED).store(live, merged)
    return stored


def with_shared_defaults(before: Manifest, after: Manifest) -> tuple[Manifest, Manifest]:
    """Returns both manifests, each with the default values that the other writes out.

    This is for a diff between two inputs, where writing out a default is no change.
    """
    defaulter = _defaulter(before, None, ())
    after = defaulter.store(before, after)
    return defaulter.store(after, before), after


def _defaulter(manifest: Manifest, schema_defaults: Defaults | None, assigned: Collection[str]) -> "_Defaulter":
    ref = Ref.of(manifest)
    if is_built_in(ref.group):
        return _Defaulter(ref.kind, defaults.BUILT_IN, assigned, is_built_in_kind=True)
    return _Defaulter(ref.kind, schema_defaults or {}, (), is_built_in_kind=False)


@dataclass(frozen=True, slots=True)
class _Defaulter:
    """Imitates the API server's defaulting for one kind, taking the live object as its guide."""

    kind: str
    defaults: Defaults
    assigned: Collection[str]
    is_built_in_kind: bool  # A custom resource is stored as it is written, apart from its CRD's defaults.

    def store(self, live: Any, merged: Any, name: str = "", parent: str = "") -> Any:
        if isinstance(live, dict) and isinstance(merged, dict):
            return self._store_map(live, merged, name)
        if isinstance(live, list) and isinstance(merged, list):
            return [self.store(_counterpart(live, item, index), item, name) for index, item in enumerate(merged)]
        is_quantity = self.is_built_in_kind and (parent in defaults.QUANTITY_MAPS or name in defaults.QUANTITIES)
        if is_quantity and all(isinstance(value, str | int | float) for value in (live, merged)):
            amount = parse_quantity(merged)
            return live if amount is not None and amount == parse_quantity(live) else merged
        return merged

    def _store_map(self, live: Manifest, merged: Manifest, name: str) -> Manifest:
        is_free_form = name in defaults.FREE_FORM
        stored = {
            key: self.store(live.get(key), value, key, name)
            for key, value in merged.items()
            if key in live or is_free_form or not self._is_dropped(key, value)
        }
        stored |= {key: live[key] for key in self.assigned if key in live and merged.get(key) == ""}
        for key in live.keys() - merged.keys():
            if key in self.assigned or (not is_free_form and self._is_default(name, key, live[key], merged)):
                stored[key] = live[key]
        return stored

    def _is_dropped(self, key: str, value: Any) -> bool:
        """Whether the value is an empty or zero one that the server does not store."""
        if not self.is_built_in_kind or value:
            return False
        if isinstance(value, dict):
            return key in defaults.FREE_FORM
        return key in defaults.DROPPED_WHEN_ZERO or (isinstance(value, str | list) and key != "storageClassName")

    def _is_default(self, parent: str, key: str, value: Any, siblings: Manifest) -> bool:
        """Whether the server would fill in this value if the field were left out."""
        names = (f"{self.kind}.{key}", f"{parent}.{key}", key)
        if value in next((self.defaults[name] for name in names if name in self.defaults), ()):
            return True
        if not self.is_built_in_kind or f"{parent}.{key}" in defaults.MEANINGFUL_WHEN_EMPTY:
            return False
        if isinstance(value, dict):
            is_struct = key not in defaults.FREE_FORM and (key != "emptyDir" or siblings.keys() == {"name"})
            return is_struct and all(self._is_default(key, inner, item, {}) for inner, item in value.items())
        return value is None or value == _derived(key, siblings)


def _derived(key: str, siblings: Manifest) -> Any:
    """Returns the default of a field that follows from the fields beside it, as `targetPort` does from `port`."""
    if key == "imagePullPolicy":
        image = str(siblings.get("image", "")).rpartition("/")[2]
        return "Always" if image.endswith(":latest") or ":" not in image else "IfNotPresent"
    if key == "singular":
        return str(siblings.get("kind", "")).lower()
    return siblings.get({**_ALIASES, "targetPort": "port"}.get(key, key))


def _counterpart(live: list[Any], item: Any, index: int) -> Any:
    """Returns the live list's item of the same name, or else the one at the same index."""
    if isinstance(item, dict) and "name" in item:
        named = [other for other in live if isinstance(other, dict) and other.get("name") == item["name"]]
        if len(named) == 1:
            return named[0]
    return live[index] if index < len(live) else None
