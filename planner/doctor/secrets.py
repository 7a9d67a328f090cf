"""Reads the Secrets that a driver's errors may quote, so that their values can be hidden."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from planner.cluster.client import Cluster, Query
from planner.cluster.reads import ListCache, look_up
from planner.doctor.components import plugins_among, workloads_among
from planner.doctor.finding import Cause, Diagnosis, distinct
from planner.doctor.snapshot import StorageState, namespaced_name, provisioner_of
from planner.kube.objects import Address, Manifest, annotations_of, dig, is_secret, name_of, uid_of
from planner.kube.pods import configuration_read
from planner.kube.references import ANY_NAMESPACE, needs_of

_PLACEHOLDER = re.compile(r"\$\{([^}]*)\}")


class _Lists:
    """Lists objects, and remembers the first kind that RBAC refused."""

    def __init__(self, cluster: Cluster) -> None:
        self._cache, self.refused = ListCache(cluster), ""

    def of(self, api_version: str, kind: str, namespace: str = "") -> list[Manifest]:
        found = self._cache.items(Query(api_version, kind, namespace))
        if found is None:
            self.refused = self.refused or kind
        return found or []


def with_secrets(cluster: Cluster, snapshot: StorageState, findings: Sequence[Diagnosis]) -> StorageState:
    """Returns the snapshot with the Secrets of the findings' volumes, classes, pods and drivers."""
    if not findings:
        return snapshot
    lists = _Lists(cluster)
    volumes, pods = {name for each in findings for name in each.volumes}, {p for each in findings for p in each.pods}
    drivers = distinct(each.driver for each in findings)
    is_unprovisioned = any(each.cause is Cause.NOT_PROVISIONED for each in findings)
    holders = [
        *(volume for name, volume in snapshot.volumes.items() if name in volumes),
        *(pod for pod in snapshot.pods if namespaced_name(pod) in pods),
        *(_classes_of_pending_claims(lists, snapshot, drivers) if is_unprovisioned else ()),
        *_drivers_workloads(lists, drivers, snapshot.known_drivers),
    ]
    needed = {ref for each in holders for ref in (*(need.target for need in needs_of(each)), *configuration_read(each))}
    wanted = sorted(ref for ref in needed if is_secret(ref) and ref.namespace != ANY_NAMESPACE)
    found = look_up(cluster, (Address("v1", *ref[1:]) for ref in wanted))
    problems = [f"not allowed to get {ref}" for ref in wanted if ref not in found]
    if lists.refused:
        problems.append(f"not allowed to list the {lists.refused} objects that name them")
    if any(not each.driver for each in findings) and not (snapshot.volumes or snapshot.other_volumes):
        problems.append("the volume that names them could not be read")
    return replace(snapshot, credentials=[*holders, *filter(None, found.values())], unread="".join(problems[:1]))


def _classes_of_pending_claims(lists: _Lists, snapshot: StorageState, drivers: Collection[str]) -> Iterator[Manifest]:
    """Yields each Pending claim's StorageClass, with the placeholders filled in for that claim."""
    classes = {name_of(each): each for each in lists.of("storage.k8s.io/v1", "StorageClass")}
    for claim in snapshot.claims.values():
        found = classes.get(dig(claim, "spec", "storageClassName"))
        if found and dig(claim, "status", "phase") == "Pending" and provisioner_of(claim) in drivers:
            yield found | {"parameters": {k: _filled_in(v, claim) for k, v in found.get("parameters", {}).items()}}


def _filled_in(parameter: str, claim: Manifest) -> str:
    values = {f"pvc.annotations['{key}']": value for key, value in annotations_of(claim).items()}
    values |= {"pvc.name": name_of(claim), "pvc.namespace": claim["metadata"]["namespace"]}
    values |= {"pv.name": f"pvc-{uid_of(claim)}"}
    return _PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), parameter)


def _drivers_workloads(lists: _Lists, drivers: Sequence[str], known: Sequence[str]) -> Iterator[Manifest]:
    """Yields the drivers' node plugins and controllers. Many drivers have the array's login mounted into those."""
    for driver in drivers:
        plugins = plugins_among(lists.of("apps/v1", "DaemonSet"), driver, known)
        yield from plugins
        for namespace in distinct(each["metadata"]["namespace"] for each in plugins):
            for kind in ("Deployment", "StatefulSet"):
                yield from workloads_among(lists.of("apps/v1", kind, namespace), driver, plugins)
