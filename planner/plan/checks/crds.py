"""Changes to a CRD that would strand or damage the resources that exist."""

from collections.abc import Iterator, Sequence
from typing import Any

from planner.cluster.client import Cluster, Query
from planner.cluster.errors import ApiError
from planner.cluster.reads import try_list
from planner.diff.change import Comparison
from planner.findings import Blocker, Finding, Notice
from planner.kube.objects import Manifest, Ref, dig, entries
from planner.kube.scope import is_crd
from planner.plan.plan import Plan
from planner.reasons import Reason
from planner.wording import listed

_PRESERVES = "x-kubernetes-preserve-unknown-fields"


def dropped_versions(comparison: Comparison) -> list[str]:
    if not is_crd(comparison.ref):
        return []
    stored = dig(comparison.live, "status", "storedVersions", default=[])
    return [version for version in stored if version not in _versions(comparison.desired)]


def check(plan: Plan, cluster: Cluster | None) -> Iterator[Finding]:
    changing = [(c, c.live) for c in plan.diff.comparisons if is_crd(c.ref) and c.live and c.change]
    found = cluster.map(lambda pair: instances_of(cluster, pair[1]), changing) if cluster else [None] * len(changing)
    # A resource that this plan rewrites is judged by its new form, when it is written.
    rewritten = {comparison.ref for comparison in plan.diff.comparisons if comparison.change} if changing else set()
    for (comparison, live), instances in zip(changing, found, strict=True):
        ref = comparison.ref
        before, after = _versions(live), _versions(comparison.desired)
        if dropped := dropped_versions(comparison):
            storage = next((name for name, version in after.items() if version.get("storage")), "NEW")
            yield Blocker(
                Reason.CRD_DROPS_STORED_VERSION,
                f"{ref} drops {', '.join(dropped)}, in which objects may still be stored. To migrate: apply a CRD "
                f"that has both versions and stores {storage}; rewrite every object (kubectl get {ref.name} -A -o json "
                f"| kubectl replace -f -); then kubectl patch crd {ref.name} --subresource=status --type=merge "
                f"""-p '{{"status":{{"storedVersions":["{storage}"]}}}}'""",
            )
            continue
        if gone := [name for name in before if before[name].get("served") and not dig(after, name, "served")]:
            yield Notice(
                Reason.CRD_STOPS_SERVING, f"{ref} stops serving {', '.join(gone)}; clients that still use it will fail"
            )
        if instances is None:
            message = f"could not check the existing resources against the new {ref}: they cannot be listed"
            schemas = ([dig(v, name, "schema", "openAPIV3Schema") for v in (before, after)] for name in before)
            if cluster and (dropped := [path for old, new in schemas for path in _dropped_fields(old, new, "")]):
                message += f". They would lose {listed(sorted(set(dropped)), 3)}"
                yield Blocker(Reason.CRD_HARMS_RESOURCES, message, f"crd-change:{ref.id}", ref)
            else:
                yield Notice(Reason.NOT_CHECKED, message)
        elif harms := _harms([each for each in instances if Ref.of(each) not in rewritten], before, after):
            message = f"the new {ref} harms existing resources: {listed(harms, 3)}"
            yield Blocker(Reason.CRD_HARMS_RESOURCES, message, f"crd-change:{ref.id}", ref)


def instances_of(cluster: Cluster, crd: Manifest) -> list[Manifest] | None:
    served = [version for version in entries(crd, "spec", "versions") if version.get("served")]
    if not served:
        return []
    version = max(served, key=lambda version: bool(version.get("storage")))["name"]
    try:
        return try_list(cluster, Query(f"{crd['spec']['group']}/{version}", crd["spec"]["names"]["kind"]))
    except ApiError:  # Its conversion webhook may be down.
        return None


def _versions(crd: Manifest) -> dict[str, Manifest]:
    return {str(version.get("name")): version for version in entries(crd, "spec", "versions")}


def _harms(instances: Sequence[Manifest], before: dict[str, Manifest], after: dict[str, Manifest]) -> list[str]:
    harms = []
    for instance in instances:
        version = instance["apiVersion"].rpartition("/")[2]
        old, new = (dig(versions, version, "schema", "openAPIV3Schema") for versions in (before, after))
        if old and new and old != new:
            body = {key: value for key, value in instance.items() if key not in ("apiVersion", "kind", "metadata")}
            known = set(_faults(body, old, ""))
            # A status is its controller's to write again.
            faults = (fault for fault in _faults(body, new, "") if fault not in known and " .status" not in fault)
            harms += [f"{Ref.of(instance)} {fault.replace(' .', ' ', 1)}" for fault in faults]
    return harms


def _dropped_fields(old: Any, new: Any, path: str) -> Iterator[str]:
    """Yields the fields outside the status that the old schema keeps and the new one prunes."""
    if not (isinstance(old, dict) and isinstance(new, dict)) or new.get(_PRESERVES) or path == ".status":
        return
    yield from _dropped_fields(old.get("items"), new.get("items"), path)
    for key, schema in dig(old, "properties", default={}).items():
        if below := dig(new, "properties", key, default=new.get("additionalProperties")):
            yield from _dropped_fields(schema, below, f"{path}.{key}")
        elif key not in dig(new, "properties", default={}):
            yield f"{path}.{key}".removeprefix(".")


_TYPES: dict[str, Any] = {
    "array": list,
    "boolean": bool,
    "integer": int,
    "number": (int, float),
    "object": dict,
    "string": str,
}


def _faults(value: Any, schema: Any, path: str) -> Iterator[str]:
    """Yields what the schema would prune from the value, or refuse in it."""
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
