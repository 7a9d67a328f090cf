"""Holds a release against the server's own list of kinds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from planner.cluster.client import Cluster
from planner.cluster.discovery import Resource
from planner.cluster.errors import GroupUnavailable
from planner.cluster.reads import look_up
from planner.diff.normalize import normalised
from planner.diff.nulls import has_nulls, schema_in
from planner.errors import InputError, Location, Problem
from planner.kube.objects import Address, Manifest, Ref, dig, entries
from planner.kube.scope import declared_scopes, definitions, is_built_in, is_namespaced
from planner.render.release import RenderedRelease


@dataclass(frozen=True, slots=True)
class Scoped:
    release: RenderedRelease  # With a namespace on each object that has one, and on no other.
    coming: frozenset[tuple[str, str]]  # Each apiVersion and kind that the release itself will have served.
    unserved: Mapping[Address, Sequence[str]]


def scoped(cluster: Cluster, release: RenderedRelease) -> Scoped:
    kinds = {(manifest["apiVersion"], manifest["kind"]) for manifest in release.objects}
    aggregated = {
        f"{dig(m, 'spec', 'group')}/{dig(m, 'spec', 'version')}" for m in release.objects if m["kind"] == "APIService"
    }
    # Its server may be down, and this very release the cure.
    silent = {kind for kind in kinds if kind[0] in aggregated and not _answers(cluster, *kind)}
    resources = {kind: None if kind in silent else cluster.resource(*kind) for kind in kinds}
    usable = [manifest for manifest in release.objects if resources[manifest["apiVersion"], manifest["kind"]]]
    defined = {
        (f"{group}/{version.get('name')}", kind)
        for (group, kind), crd in definitions(usable).items()
        for version in entries(crd, "spec", "versions")
        if version.get("served")
    }
    coming = frozenset(kind for kind in kinds if not resources[kind] and (kind in defined or kind in silent))

    declared = declared_scopes(release.objects)
    crds, notes = _definitions_for_nulls(cluster, release.objects, resources)
    objects: dict[Ref, Manifest] = {}
    origins: dict[Ref, Location] = {}
    for given in release.objects:
        manifest = normalised(given, schema_in(crds.get(Ref.of(given)[:2]), given["apiVersion"]))
        resource = resources[given["apiVersion"], given["kind"]]
        namespace = manifest["metadata"].pop("namespace", None) or release.namespace
        if resource.namespaced if resource else is_namespaced(Ref.of(given), declared):
            manifest["metadata"]["namespace"] = namespace
        ref, origin = Ref.of(manifest), release.origins.get(Ref.of(given))
        if origin and ref in origins:
            raise InputError(
                [Problem(origin, f"{ref} is given twice: here and at {origins[ref]}", "keep one of the two")]
            )
        objects[ref] = manifest
        origins |= {ref: origin} if origin else {}

    absent = {kind for kind in kinds if not resources[kind] and kind not in coming}
    unserved = {
        address: _successors(cluster, address)
        for address in map(Address.of, objects.values())
        if (address.api_version, address.kind) in absent
    }
    fitted = replace(release, objects=tuple(objects.values()), origins=origins, warnings=(*release.warnings, *notes))
    return Scoped(fitted, coming, unserved)


def _definitions_for_nulls(
    cluster: Cluster, objects: Sequence[Manifest], resources: Mapping[tuple[str, str], Resource | None]
) -> tuple[dict[tuple[str, str], Manifest | None], list[str]]:
    """The CRDs that say which nulls are values, and a warning for each object whose CRD may not be read."""
    own = definitions(objects)
    needed = {
        ref: resource.definition
        for manifest in objects
        if not is_built_in((ref := Ref.of(manifest)).group) and ref[:2] not in own and has_nulls(manifest)
        if (resource := resources[manifest["apiVersion"], manifest["kind"]])
    }
    found = look_up(cluster, needed.values())
    notes = [
        f"the keys of {ref} that are null count as absent. If null is a value there, allow reading {address.ref}"
        for ref, address in needed.items()
        if address.ref not in found
    ]
    return {**own, **{ref[:2]: found.get(address.ref) for ref, address in needed.items()}}, notes


def _answers(cluster: Cluster, api_version: str, kind: str) -> bool:
    try:
        return cluster.resource(api_version, kind) is not None
    except GroupUnavailable:
        return False


def _successors(cluster: Cluster, address: Address) -> list[str]:
    """The kind's version in its own group, or in the built-in group that it has moved to."""
    group = address.ref.group
    could_move = is_built_in(group) or group.endswith(".storage.k8s.io")
    same_kind = [resource for resource in cluster.resources() if resource.kind == address.kind]
    in_group = [resource for resource in same_kind if resource.group == group]
    return [r.api_version for r in in_group or same_kind if r.group == group or (could_move and is_built_in(r.group))]
