"""Reads many objects in few round trips, and tells an absent object from one that may not be read."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Sequence
from functools import partial
from typing import Protocol, TypeVar

from planner.cluster.client import Cluster, Query
from planner.cluster.errors import Forbidden, NotFound, NotServed
from planner.kube.applyset import PART_OF
from planner.kube.objects import Address, Manifest, Ref
from planner.kube.pods import configuration_read

T = TypeVar("T")

WIDTH = 24
# Above this many objects of one kind in one namespace, a list of names is cheaper than asking for each.
_WORTH_A_LIST = 8
_UNREAD_STATUS = {"Node": ("images", "addresses", "capacity", "daemonEndpoints"), "Pod": ("hostIPs", "podIPs")}


class Reader(Protocol):
    def prepare(self, queries: Iterable[Query]) -> None:
        """Reads these at the same time, so that `items` need not wait for each in turn."""

    def items(self, query: Query) -> list[Manifest] | None:
        """Returns the objects, or None if the credentials may not list them."""


def slimmed(manifest: Manifest) -> Manifest:
    """Returns the object without parts that nothing here reads, and that are most of a large cluster's lists."""
    manifest["metadata"].pop("managedFields", None)
    for key in _UNREAD_STATUS.get(manifest.get("kind", ""), ()):
        manifest.get("status", {}).pop(key, None)
    return manifest


def trimmed(manifest: Manifest) -> Manifest:
    """Returns the object `slimmed`, and a workload's pod with only the part of its spec that its health depends on."""
    if manifest.get("kind") == "Pod" and manifest["metadata"].get("ownerReferences"):
        spec = manifest["spec"]
        place = "nodeName" if spec.get("nodeName") else "affinity"  # A DaemonSet's pod names its node in either.
        manifest["spec"] = {key: spec[key] for key in (place, "restartPolicy") if key in spec}
    return slimmed(manifest)


class ListCache:
    """A reader that sends each query once. `keep` gives what it keeps of each object."""

    def __init__(self, cluster: Cluster, keep: Callable[[Manifest], Manifest] = slimmed) -> None:
        self._cluster, self._keep = cluster, keep
        self._answers: dict[Query, list[Manifest] | None] = {}

    def prepare(self, queries: Iterable[Query]) -> None:
        self._cluster.map(self.items, set(queries) - self._answers.keys(), width=WIDTH)

    def items(self, query: Query) -> list[Manifest] | None:
        if query not in self._answers:
            self._answers[query] = try_list(self._cluster, query, convert=self._keep)
        return self._answers[query]


def try_list(
    cluster: Cluster,
    query: Query,
    *,
    metadata_only: bool = False,
    convert: Callable[[Manifest], Manifest] | None = None,
) -> list[Manifest] | None:
    """Returns the objects, or None if the credentials may not list them. `convert` gets each as its page arrives."""
    try:
        return cluster.snapshot(query, metadata_only=metadata_only, convert=convert)[0]
    except Forbidden:
        return None
    except (NotServed, NotFound):
        return []


def gather(cluster: Cluster, *calls: Callable[[], T]) -> list[T]:
    """Returns the results of calls to the cluster, which run at the same time."""
    return cluster.map(lambda call: call(), calls, width=WIDTH)


def look_up(cluster: Cluster, addresses: Iterable[Address]) -> dict[Ref, Manifest | None]:
    """Returns each object, or None for one that is absent. One that the credentials may not read is left out."""

    def get(address: Address) -> dict[Ref, Manifest | None]:
        try:
            can_exist = address.name and cluster.resource(address.api_version, address.kind)
            return {address.ref: cluster.get(address) if can_exist else None}
        except Forbidden:
            return {}
        except NotServed:
            return {address.ref: None}

    answers = cluster.map(get, dict.fromkeys(addresses), width=WIDTH)
    return {ref: manifest for answer in answers for ref, manifest in answer.items()}


def look_up_configuration(cluster: Cluster, workloads: Iterable[Manifest], known: Container[Ref]) -> list[Manifest]:
    """Returns the Secrets and ConfigMaps that the workloads read, and so may quote, other than those in `known`."""
    refs = sorted({ref for each in workloads for ref in configuration_read(each) if ref not in known})
    return [found for found in look_up(cluster, (Address("v1", *ref[1:]) for ref in refs)).values() if found]


def name_query(address: Address) -> Query:
    """Returns the query for one object, since only a collection can be watched."""
    return Query(*address[:3], fields=f"metadata.name={address.name}")


def members_query(address: Address, applyset: str) -> Query:
    return Query(address.api_version, address.kind, address.namespace, labels=f"{PART_OF}={applyset}")


def find_live(cluster: Cluster, addresses: Sequence[Address], applyset: str) -> dict[Ref, Manifest | None]:
    """Does what `look_up` does for a whole release. Many objects of one kind in one namespace share a list."""
    groups: dict[Query, list[Address]] = defaultdict(list)
    for address in addresses:
        groups[members_query(address, applyset)].append(address)
    large = [query for query, wanted in groups.items() if len(wanted) > _WORTH_A_LIST]
    single = [address for query, wanted in groups.items() if query not in large for address in wanted]
    answers = gather(
        cluster,
        lambda: look_up(cluster, single),
        *(partial(_find_many, cluster, query, groups[query]) for query in large),
    )
    return {ref: manifest for answer in answers for ref, manifest in answer.items()}


def _find_many(cluster: Cluster, query: Query, wanted: Sequence[Address]) -> dict[Ref, Manifest | None]:
    if cluster.resource(query.api_version, query.kind) is None:
        return dict.fromkeys(address.ref for address in wanted)
    ours = {Ref.of(manifest): manifest for manifest in try_list(cluster, query) or ()}
    found: dict[Ref, Manifest | None] = {a.ref: ours[a.ref] for a in wanted if a.ref in ours}
    rest = [address for address in wanted if address.ref not in found]
    # Other people's Secrets and pods are never listed: there may be very many, and they are none of our business.
    if len(rest) > _WORTH_A_LIST and query.kind not in ("Secret", "Pod"):
        others = try_list(cluster, query._replace(labels=""))
        if others is not None:
            present = {Ref.of(manifest): manifest for manifest in others}
            return found | {address.ref: present.get(address.ref) for address in rest}
    return found | look_up(cluster, rest)


def served_address(cluster: Cluster, address: Address) -> Address:
    """Returns the address at a version that is served, since a recorded one may have been retired."""
    if cluster.resource(address.api_version, address.kind):
        return address
    resource = cluster.preferred(address.ref.group, address.kind)
    return address._replace(api_version=resource.api_version) if resource else address
