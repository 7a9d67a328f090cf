"""Changes to a CRD that would strand or damage the resources that exist."""

from collections.abc import Iterator
from typing import Any

from planner.diff.change import Comparison
from planner.errors import Blocker
from planner.kube.objects import Manifest, Ref, dig, entries
from planner.kube.scope import is_crd
from planner.plan.snapshot import Snapshot
from planner.wording import listed

_PRESERVES = "x-kubernetes-preserve-unknown-fields"


def dropped_versions(comparison: Comparison) -> list[str]:
    if not is_crd(comparison.ref):
        return []
    return [
        v
        for v in dig(comparison.live, "status", "storedVersions", default=[])
        if v not in _versions(comparison.desired)
    ]


def unsafe_changes(snapshot: Snapshot) -> Iterator[Blocker | str]:
    for comparison in snapshot.comparisons:
        ref, live = comparison.ref, comparison.live
        if not is_crd(ref) or live is None or comparison.change is None:
            continue
        before, after = _versions(live), _versions(comparison.desired)
        if dropped := dropped_versions(comparison):
            storage = next((name for name, version in after.items() if version.get("storage")), "NEW")
            yield Blocker(
                None,
                f"{ref} drops {', '.join(dropped)}, in which objects may still be stored. To migrate: apply a CRD "
                f"that has both versions and stores {storage}; rewrite every object (kubectl get {ref.name} -A -o json "
                f"| kubectl replace -f -); then kubectl patch crd {ref.name} --subresource=status --type=merge "
                f"""-p '{{"status":{{"storedVersions":["{storage}"]}}}}'""",
            )
            continue
        if gone := [name for name in before if before[name].get("served") and not dig(after, name, "served")]:
            yield f"{ref} stops serving {', '.join(gone)}; clients that still use it will fail"
        if ref not in snapshot.instances:
            yield f"could not check the existing resources against the new {ref}: they cannot be listed"
        elif harms := _harms(snapshot, ref, before, after):
            yield Blocker(f"crd-change:{ref.id}", f"the new {ref} harms existing resources: {listed(harms, 3)}")


def _versions(crd: Manifest) -> dict[str, Manifest]:
    return {str(version.get("name")): version for version in entries(crd, "spec", "versions")}


def _harms(snapshot: Snapshot, ref: Ref, before: dict[str, Manifest], after: dict[str, Manifest]) -> list[str]:
    # A resource that this plan rewrites is judged by its new form, when it is written.
    rewritten = {comparison.ref for comparison in snapshot.comparisons if comparison.change}
    harms = []
    for instance in snapshot.instances[ref]:
        version = instance["apiVersion"].rpartition("/")[2]
        old, new = (dig(versions, version, "schema", "openAPIV3Schema") for versions in (before, after))
        if old and new and old != new and Ref.of(instance) not in rewritten:
            body = {key: value for key, value in instance.items() if key not in ("apiVersion", "kind", "metadata")}
            known = set(_faults(body, old, ""))
            # A status is its controller's to write again.
            faults = (fault for fault in _faults(body, new, "") if fault not in known and " .status" not in fault)
            harms += [f"{Ref.of(instance)} {fault.replace(' .', ' ', 1)}" for fault in faults]
    return harms


_TYPES: dict[str, Any] = {
    "array": list,
    "boolean": bool,
    "integer": int,
    "number": (int, float),
    "object": dict,
    "string": str,
}


def _faults(value: Any, schema: Any, path: str) -> Iterator[str]:
    """What the schema would prune from the value, or refuse in it."""
    if not isinstance(schema, dict) or value is None:
        return
    if not isinstance(value, _TYPES.get(str(schema.get("type")), object)):
        yield f"has {path}, which must now be of type {schema['type']}"
    elif "enum" in schema and value not in schema["enum"]:
        yield f"has {path} at a value that is no longer allowed"
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _faults(item, schema.get("items"), f"{path}[{index}]")
    elif isinstance(value, dict):
        yield from _object_faults(value, schema, path)


def _object_faults(value: Manifest, schema: Manifest, path: str) -> Iterator[str]:
    properties = schema.get("properties") or {}
    for key in schema.get("required") or ():
        if key not in value and "default" not in properties.get(key, {}) and (path or key != "metadata"):
            yield f"lacks {path}.{key}, which is now required"
    for key, item in value.items():
        below = properties.get(key, schema.get("additionalProperties"))
        if below is None and not schema.get(_PRESERVES) and not schema.get("x-kubernetes-embedded-resource"):
            yield f"would lose {path}.{key}"
        else:
            yield from _faults(item, below, f"{path}.{key}")
