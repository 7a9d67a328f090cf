"""Predicts, without a dry run, how the API server would store an object.

Otherwise every default and every reformatted quantity in the live object would show as a change.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

from planner.diff import defaults
from planner.diff.defaults import Defaults
from planner.kube.objects import Manifest, Ref, dig
from planner.kube.quantity import parse_quantity
from planner.kube.scope import is_built_in

_ALIASES = {"serviceAccount": "serviceAccountName", "serviceAccountName": "serviceAccount"}


def as_stored(live: Manifest, merged: Manifest, schema_defaults: Defaults | None = None) -> Manifest:
    """Returns `merged` with the live object's defaults, and its way of writing each value that means the same."""
    stored: Manifest = _defaulter(live, schema_defaults, defaults.ASSIGNED).store(live, merged)
    return _without_gated_budget(live, stored)


def _without_gated_budget(live: Manifest, stored: Manifest) -> Manifest:
    """Returns a StatefulSet without its maxUnavailable, if the live one shows that the server drops that field.

    With the feature gate MaxUnavailableStatefulSet on, the server gives every `rollingUpdate` one.
    """
    had, wanted = (dig(each, "spec", "updateStrategy", "rollingUpdate") for each in (live, stored))
    if Ref.of(live)[:2] != ("apps", "StatefulSet") or not (isinstance(had, dict) and isinstance(wanted, dict)):
        return stored
    if "maxUnavailable" in had:
        return stored
    rolling = {key: value for key, value in wanted.items() if key != "maxUnavailable"}
    strategy = stored["spec"]["updateStrategy"] | {"rollingUpdate": rolling}
    return stored | {"spec": stored["spec"] | {"updateStrategy": strategy}}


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
        if live == merged:  # Most of an object is, and the server has already taken it as it is.
            return merged
        if name == "openAPIV3Schema" and self.is_built_in_kind:
            return _stored_schema(live, merged)
        if isinstance(live, dict) and isinstance(merged, dict):
            return self._store_map(live, merged, name)
        if isinstance(live, list) and isinstance(merged, list):
            return [self.store(old, item, name) for old, item in zip(_counterparts(live, merged), merged, strict=True)]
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
            if key in live or is_free_form or not self._is_dropped(name, key, value)
        }
        stored |= {key: live[key] for key in self.assigned if key in live and merged.get(key) == ""}
        for key in live.keys() - merged.keys():
            if key in self.assigned or (not is_free_form and self._is_default(name, key, live[key], merged)):
                stored[key] = live[key]
        return stored

    def _names(self, parent: str, key: str) -> tuple[str, ...]:
        """Returns the names by which the tables may know a field, the most particular first."""
        return f"{self.kind}.{key}", f"{parent}.{key}", key

    def _is_dropped(self, parent: str, key: str, value: Any) -> bool:
        """Whether the value is an empty or zero one that the server does not store."""
        if not self.is_built_in_kind or value:
            return False
        if isinstance(value, dict):
            return key in defaults.FREE_FORM and defaults.MEANINGFUL_WHEN_EMPTY.isdisjoint(self._names(parent, key))
        return key in defaults.DROPPED_WHEN_ZERO or (isinstance(value, str | list) and key != "storageClassName")

    def _is_default(self, parent: str, key: str, value: Any, siblings: Manifest) -> bool:
        """Whether the server would fill in this value if the field were left out."""
        names = self._names(parent, key)
        if value in next((self.defaults[name] for name in names if name in self.defaults), ()):
            return True
        if not self.is_built_in_kind or not defaults.MEANINGFUL_WHEN_EMPTY.isdisjoint(names):
            return False
        if isinstance(value, dict):
            is_struct = key not in defaults.FREE_FORM and (key != "emptyDir" or siblings.keys() == {"name"})
            return is_struct and all(self._is_default(key, inner, item, {}) for inner, item in value.items())
        return value is None or value == _derived(key, siblings)


def _stored_schema(live: Any, merged: Any, is_properties: bool = False) -> Any:
    """Returns a CRD's schema as it is stored. Nothing in it is defaulted, and an empty field or default counts."""
    if not (isinstance(live, dict) and isinstance(merged, dict)) or live == merged:
        return merged
    if is_properties:
        return {key: _stored_schema(live.get(key), value) for key, value in merged.items()}

    def is_void(key: str, value: Any) -> bool:
        return key in defaults.VOID_IN_A_SCHEMA and not value

    stored = {
        key: value if key in ("default", "example") else _stored_schema(live.get(key), value, key == "properties")
        for key, value in merged.items()
        if key in live or not is_void(key, value)
    }
    return stored | {key: value for key, value in live.items() if key not in merged and is_void(key, value)}


def _derived(key: str, siblings: Manifest) -> Any:
    """Returns the default of a field that follows from the fields beside it, as `targetPort` does from `port`."""
    if key == "imagePullPolicy":
        image = str(siblings.get("image", "")).rpartition("/")[2]
        return "Always" if image.endswith(":latest") or ":" not in image else "IfNotPresent"
    if key == "ipFamilyPolicy":
        return (
            "RequireDualStack" if siblings.get("clusterIP") == "None" and "selector" not in siblings else "SingleStack"
        )
    if key == "podReplacementPolicy" and "podFailurePolicy" in siblings:
        return "Failed"
    if key == "policyTypes":
        return implied_policy_types(siblings)
    if key == "completions":  # With `parallelism` alone, a Job is a work queue and has no number of completions.
        return None if "parallelism" in siblings else 1
    if key == "singular":
        return str(siblings.get("kind", "")).lower()
    return siblings.get({**_ALIASES, "targetPort": "port"}.get(key, key))


def _counterparts(live: list[Any], merged: list[Any]) -> Iterator[Any]:
    """Yields, for each merged item, the live list's only item of the same name, or else the one at the same index."""
    named = defaultdict(list)
    for item in live:
        named[_name(item)].append(item)
    for index, item in enumerate(merged):
        if (name := _name(item)) is not None and len(named[name]) == 1:
            yield named[name][0]
        else:
            yield live[index] if index < len(live) else None


def _name(item: Any) -> str | None:
    return str(item["name"]) if isinstance(item, dict) and "name" in item else None


def implied_policy_types(spec: object) -> list[str]:
    """Returns the directions that a NetworkPolicy covers if it names none."""
    return ["Ingress", "Egress"] if dig(spec, "egress") else ["Ingress"]
