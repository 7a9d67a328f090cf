"""Guesses what the server would make of an object, so that its defaults and spellings do not show as changes."""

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
    """The merged object, spelt as the live one wherever the two mean the same."""
    stored: Manifest = _server(live, schema_defaults, defaults.ASSIGNED).store(live, merged)
    return stored


def with_shared_defaults(before: Manifest, after: Manifest) -> tuple[Manifest, Manifest]:
    """Two manifests that no server has seen, each with the defaults that the other writes out."""
    server = _server(before, None, ())
    after = server.store(before, after)
    return server.store(after, before), after


def _server(manifest: Manifest, schema_defaults: Defaults | None, assigned: Collection[str]) -> "_Server":
    ref = Ref.of(manifest)
    if is_built_in(ref.group):
        return _Server(ref.kind, defaults.BUILT_IN, assigned, is_typed=True)
    return _Server(ref.kind, schema_defaults or {}, (), is_typed=False)


@dataclass(frozen=True, slots=True)
class _Server:
    kind: str
    defaults: Defaults
    assigned: Collection[str]
    is_typed: bool  # A custom resource is stored as it is written, but for its defaults.

    def store(self, live: Any, merged: Any, name: str = "", parent: str = "") -> Any:
        if isinstance(live, dict) and isinstance(merged, dict):
            return self._store_map(live, merged, name)
        if isinstance(live, list) and isinstance(merged, list):
            return [self.store(_counterpart(live, item, index), item, name) for index, item in enumerate(merged)]
        is_quantity = self.is_typed and (parent in defaults.QUANTITY_HOLDERS or name in defaults.QUANTITIES)
        if is_quantity and all(isinstance(value, str | int | float) for value in (live, merged)):
            amount = parse_quantity(merged)
            return live if amount is not None and amount == parse_quantity(live) else merged
        return merged

    def _store_map(self, live: Manifest, merged: Manifest, name: str) -> Manifest:
        is_free = name in defaults.FREE_FORM
        stored = {
            key: self.store(live.get(key), value, key, name)
            for key, value in merged.items()
            if key in live or is_free or not self._is_dropped(key, value)
        }
        stored |= {key: live[key] for key in self.assigned if key in live and merged.get(key) == ""}
        for key in live.keys() - merged.keys():
            if key in self.assigned or (not is_free and self._is_default(name, key, live[key], merged)):
                stored[key] = live[key]
        return stored

    def _is_dropped(self, key: str, value: Any) -> bool:
        if not self.is_typed or value:
            return False
        if isinstance(value, dict):
            return key in defaults.FREE_FORM
        return key in defaults.DROPPED_WHEN_ZERO or (isinstance(value, str | list) and key != "storageClassName")

    def _is_default(self, parent: str, key: str, value: Any, siblings: Manifest) -> bool:
        names = (f"{self.kind}.{key}", f"{parent}.{key}", key)
        if value in next((self.defaults[name] for name in names if name in self.defaults), ()):
            return True
        if not self.is_typed or f"{parent}.{key}" in defaults.MEANINGFUL_WHEN_EMPTY:
            return False
        if isinstance(value, dict):
            is_struct = key not in defaults.FREE_FORM and (key != "emptyDir" or siblings.keys() == {"name"})
            return is_struct and all(self._is_default(key, inner, item, {}) for inner, item in value.items())
        return value is None or value == _derived(key, siblings)


def _derived(key: str, siblings: Manifest) -> Any:
    """A default that follows from another field."""
    if key == "imagePullPolicy":
        image = str(siblings.get("image", "")).rpartition("/")[2]
        return "Always" if image.endswith(":latest") or ":" not in image else "IfNotPresent"
    if key == "singular":
        return str(siblings.get("kind", "")).lower()
    return siblings.get({**_ALIASES, "targetPort": "port"}.get(key, key))


def _counterpart(live: list[Any], item: Any, index: int) -> Any:
    if isinstance(item, dict) and "name" in item:
        named = [other for other in live if isinstance(other, dict) and other.get("name") == item["name"]]
        if len(named) == 1:
            return named[0]
    return live[index] if index < len(live) else None
