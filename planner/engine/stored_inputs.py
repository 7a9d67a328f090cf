"""A custom resource and its override ConfigMaps, where they are kept in the cluster."""

from contextlib import suppress

from planner.cluster.client import Cluster, Query
from planner.cluster.discovery import Resource
from planner.cluster.reads import look_up, try_list
from planner.documents.document import Document
from planner.errors import PlannerError
from planner.kube.objects import Address, Ref
from planner.release.model import ReleaseState, in_force
from planner.render.bundles.bundle import built_in_bundles
from planner.render.request import RenderOptions, RenderRequest, override_addresses, read_request
from planner.render.sources.files import from_object


def locate_resource(cluster: Cluster, reference: str, namespace: str | None) -> Address:
    """`reference` is KIND/NAME, with the kind in any form that kubectl takes."""
    kind, _, name = reference.partition("/")
    if not kind or not name:
        raise PlannerError(f"--from-cluster {reference} is not KIND/NAME", remedy="write it as for kubectl get")
    resource = next((resource for resource in cluster.resources() if kind.lower() in _names(resource)), None)
    if resource is None:
        raise PlannerError(f"the cluster has no kind {kind}", remedy="install its CRD, or give the resource with -f")
    address = Address(resource.api_version, resource.kind, namespace or cluster.default_namespace, name)
    if namespace or look_up(cluster, [address]).get(address.ref):
        return address
    elsewhere = try_list(cluster, Query(resource.api_version, resource.kind, fields=f"metadata.name={name}")) or []
    if len(elsewhere) > 1:
        homes = ", ".join(Ref.of(manifest).namespace for manifest in elsewhere)
        raise PlannerError(f"there is a {resource.kind} {name} in each of {homes}", remedy="choose one with -n")
    return Address.of(elsewhere[0]) if elsewhere else address


def read_stored(cluster: Cluster, address: Address, options: RenderOptions) -> tuple[list[Document], list[Address]]:
    """Returns the documents, and every address at which one is or might appear."""
    resource = cluster.get(address)
    if resource is None:
        raise PlannerError(f"there is no {address.ref}", remedy="create it, or check the name and -n")
    overrides = override_addresses(resource, options)
    found = look_up(cluster, overrides)
    if hidden := [override.ref for override in overrides if override.ref not in found]:
        # Taking it for absent would put every setting back to its default.
        raise PlannerError(f"cannot read the overrides in {hidden[0]}", remedy="grant these credentials get on it")
    present = [resource, *filter(None, found.values())]
    return [from_object(manifest, str(Ref.of(manifest))) for manifest in present], [address, *overrides]


def stored_request(cluster: Cluster, state: ReleaseState) -> RenderRequest | None:
    """Returns the custom resource that a release is named after, if it is in the cluster and has a built-in bundle."""
    record = state.record
    info = record.current or in_force(state)
    with suppress(PlannerError):
        for bundle in (bundle for bundle in (built_in_bundles() if info.bundle else ()) if bundle.name == info.bundle):
            address = Address(bundle.api_version, bundle.kind, record.namespace, record.name)
            if resource := look_up(cluster, [address]).get(address.ref):
                return read_request([from_object(resource, str(address.ref))], RenderOptions(version=info.version))
    return None


def _names(resource: Resource) -> set[str]:
    bare = {resource.kind.lower(), resource.plural, *resource.short_names}
    return bare | {f"{name}.{resource.group}" for name in bare}
