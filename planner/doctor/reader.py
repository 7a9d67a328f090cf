"""Reads a StorageState from the cluster.

It starts from the volumes, and lists all of a namespace's pods only where something looks wrong, to stay cheap on a
large cluster.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from planner.cluster.client import Cluster, Query
from planner.cluster.errors import Forbidden
from planner.cluster.parallel import parallel_map
from planner.cluster.reads import try_list
from planner.doctor.attachments import is_shared
from planner.doctor.claims import CLAIM_REASON
from planner.doctor.components import attachers_among, has_leader, lease_name, plugins_among, unknown_plugins_among
from planner.doctor.dead_mounts import DEAD_MOUNT, START_FAILED
from planner.doctor.diagnose import diagnose
from planner.doctor.events import POD_REASONS, named_in, subject_of
from planner.doctor.finding import distinct, with_noun
from planner.doctor.outages import volumes_by_node
from planner.doctor.progress import is_attached
from planner.doctor.registrations import unserved_nodes
from planner.doctor.secrets import with_secrets
from planner.doctor.snapshot import (
    StorageState,
    Workload,
    attacher_of,
    attachment_node,
    claim_of,
    driver_of_volume,
    namespaced_name,
    volume_of,
)
from planner.doctor.unmounts import is_slow_to_go
from planner.health.csi import is_node_plugin, registered_drivers
from planner.kube.node_rollout import API_VERSION, KIND
from planner.kube.objects import Address, Manifest, dig, name_of
from planner.kube.placement import node_of
from planner.kube.selectors import selector_text
from planner.kube.strategy import is_on_delete
from planner.kube.volumes import may_be_inline

_STORAGE = "storage.k8s.io/v1"
_DAEMONSETS = Query("apps/v1", "DaemonSet")
# Up to this many nodes are asked for by name; for more, one list is cheaper.
_FEW_NODES = 8
_FEW_NAMESPACES = 8
# What cannot be checked without the right to list each kind.
_NEEDED_TO_CHECK = {
    "PersistentVolume": "which driver and claim a volume has",
    "VolumeAttachment": "where volumes are attached",
    "CSIDriver": "whether a driver attaches at all",
    "Node": "whether nodes are gone or NotReady",
    "CSINode": "whether drivers are registered",
    "PersistentVolumeClaim": "claims that have no volume",
    "Pod": "which pods hold volumes, wait for them or serve them",
    "Event": "mount errors and stale events",
    "Lease": "whether attachers have a leader",
    "DaemonSet": "node plugins' pods",
    KIND: "the rollouts of gated node plugins",
    "Deployment": "attachers' pods",
    "StatefulSet": "attachers' pods",
}


class _Reader:
    """Runs list queries in parallel, and remembers each answer. The answer to one that RBAC refuses is None."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._answers: dict[Query, list[Manifest] | None] = {}

    def fetch(self, queries: Iterable[Query]) -> None:
        new = [each for each in dict.fromkeys(queries) if each not in self._answers]
        self._answers.update(zip(new, parallel_map(self._list, new), strict=True))

    def metadata(self, queries: Iterable[Query]) -> list[Manifest]:
        """Returns only the objects' metadata, which is not remembered. A refusal is."""
        asked = list(queries)
        answers = parallel_map(lambda query: try_list(self._cluster, query, metadata_only=True), asked)
        self._answers.update({query: None for query, found in zip(asked, answers, strict=True) if found is None})
        return [item for found in answers for item in found or ()]

    def __getitem__(self, query: Query) -> list[Manifest] | None:
        return self._answers[query]

    def every(self, kind: str) -> list[Manifest]:
        """Returns every object of the kind that any query found, each as it was last seen."""
        answers = (found or () for query, found in self._answers.items() if query.kind == kind)
        return list({item["metadata"]["uid"]: item for found in answers for item in found}.values())

    def by_name(self, kind: str, names: Collection[str]) -> dict[str, Manifest | None]:
        """Returns objects by name: None for one that does not exist, and no entry for one that could not be read."""
        found: dict[str, Manifest | None] = {}
        for query, items in self._answers.items():
            if query.kind == kind and items is not None:
                asked = [query.fields.partition("=")[2]] if query.fields else names
                found |= dict.fromkeys(asked) | {name_of(item): item for item in items}
        return found

    def unchecked(self) -> tuple[str, ...]:
        """Returns a warning for each kind that RBAC refused to list."""
        refused = [query for query, found in self._answers.items() if found is None]
        notes = []
        for kind in distinct(query.kind for query in refused):
            namespaces = {query.namespace for query in refused if query.kind == kind}
            where = "across the cluster" if "" in namespaces else f"in {with_noun('namespace', namespaces)}"
            notes.append(f"could not check {_NEEDED_TO_CHECK[kind]}: not allowed to list {kind}s {where}")
        return tuple(notes)

    def _list(self, query: Query) -> list[Manifest] | None:
        try:
            return self._cluster.snapshot(query, convert=_slim)[0]
        except Forbidden:
            return None


def read_volumes(
    cluster: Cluster, drivers: Collection[str] | None = None, *, namespace: str = "", thorough: bool = False
) -> StorageState:
    """Returns a snapshot of the drivers' volumes, or of all volumes. Its `unchecked` lists what RBAC refused.

    If the drivers have no volume, nothing more is read. With `thorough` it reads on, and so finds their inline
    volumes and their claims that cannot be provisioned. It then also looks for what leaves no event: pods that cannot
    unmount, and stale registrations.
    """
    reader = _Reader(cluster)
    only = None if drivers is None else frozenset(drivers)
    snapshot = StorageState(now=cluster.now(), only_drivers=only, only_namespace=namespace)
    if only == frozenset():
        return snapshot
    snapshot = _with_volumes(reader, snapshot)
    if only is None or thorough or snapshot.volumes or snapshot.attachments:
        snapshot = _with_symptoms(reader, snapshot)
        surveys = thorough and not namespace
        snapshot = _with_pods(reader, snapshot, _namespaces_with_slow_pods(reader, snapshot) if surveys else ())
        snapshot = _with_components(reader, snapshot, surveys=surveys)
        snapshot = _with_rollouts(cluster, reader, snapshot) if surveys else snapshot
        snapshot = with_secrets(cluster, snapshot, diagnose(snapshot))
    return replace(snapshot, unchecked=reader.unchecked())


def unknown_names(cluster: Cluster, snapshot: StorageState) -> tuple[str, ...]:
    """Returns a warning for each driver or namespace that was asked for and does not exist.

    A mistyped name gives no findings, which must not be taken for good health.
    """
    notes = []
    if snapshot.csi_drivers is not None and not snapshot.unchecked:
        used = {*map(driver_of_volume, snapshot.volumes.values()), *(use.driver for use in snapshot.uses)}
        known = f"; the CSIDrivers here are {', '.join(sorted(snapshot.csi_drivers))}" if snapshot.csi_drivers else ""
        unknown = sorted((snapshot.only_drivers or frozenset()) - used - snapshot.csi_drivers.keys())
        notes += [f"found no CSIDriver {driver}, and no volume of it{known}" for driver in unknown]
    with suppress(Forbidden):
        if snapshot.only_namespace and not cluster.get(Address("v1", "Namespace", "", snapshot.only_namespace)):
            notes.append(f"there is no namespace {snapshot.only_namespace}")
    return tuple(notes)


def _with_volumes(reader: _Reader, snapshot: StorageState) -> StorageState:
    """Returns the snapshot with the PersistentVolumes, VolumeAttachments and CSIDrivers added."""
    asked = [
        Query("v1", "PersistentVolume"),
        *(Query(_STORAGE, each) for each in ("VolumeAttachment", "CSIDriver")),
    ]
    reader.fetch(asked)
    all_volumes, attachments, drivers = (reader[each] for each in asked)
    prefix = f"{snapshot.only_namespace}/" if snapshot.only_namespace else ""
    volumes = {
        name_of(volume): volume
        for volume in all_volumes or ()
        if snapshot.covers(driver_of_volume(volume)) and claim_of(volume).startswith(prefix)
    }
    if prefix and all_volumes is None:
        attachments = None  # Without the volumes, no attachment can be traced to the namespace.
    if attachments is not None:
        attachments = [
            each
            for each in attachments
            if snapshot.covers(attacher_of(each)) and (not prefix or volume_of(each) in volumes)
        ]
    return replace(
        snapshot,
        volumes=volumes,
        other_volumes=frozenset(map(name_of, all_volumes or ())).difference(volumes),
        attachments=attachments,
        csi_drivers=None if drivers is None else {name_of(each): each for each in drivers},
    )


def _with_symptoms(reader: _Reader, snapshot: StorageState) -> StorageState:
    """Returns the snapshot with Pending pods, volume events, attachers' Leases and the attachments' nodes added."""
    namespace, attachments = snapshot.only_namespace, snapshot.attachments or ()
    leases = {
        driver: Query("coordination.k8s.io/v1", "Lease", fields=f"metadata.name={lease_name(driver)}")
        for driver in distinct(map(attacher_of, attachments))
    }
    events = [
        Query("v1", "Event", namespace, fields=f"reason={each}") for each in (*POD_REASONS, CLAIM_REASON, START_FAILED)
    ]
    pending = Query("v1", "Pod", namespace, fields="status.phase=Pending")
    snapshot = _with_nodes(
        reader, snapshot, map(attachment_node, attachments), along=[pending, *events, *leases.values()]
    )
    return replace(
        snapshot,
        pods=reader.every("Pod"),
        events=[
            e for e in reader.every("Event") if e["reason"] != START_FAILED or DEAD_MOUNT.search(e.get("message", ""))
        ],
        leases={driver: reader[query] or () for driver, query in leases.items()},
    )


def _with_nodes(
    reader: _Reader, snapshot: StorageState, names: Iterable[str], along: Sequence[Query] = ()
) -> StorageState:
    """Returns the snapshot with the named Nodes and their CSINodes. The queries in `along` run meanwhile."""
    new = [name for name in distinct(names) if name not in snapshot.nodes]
    fields = [f"metadata.name={name}" for name in new] if len(new) <= _FEW_NODES else [""]
    kinds = (("v1", "Node"), (_STORAGE, "CSINode"))
    reader.fetch([*along, *(Query(*kind, fields=each) for kind in kinds for each in fields)])
    return replace(
        snapshot,
        nodes={**snapshot.nodes, **reader.by_name("Node", new)},
        csi_nodes={**snapshot.csi_nodes, **reader.by_name("CSINode", new)},
    )


def _namespaces_with_slow_pods(reader: _Reader, snapshot: StorageState) -> tuple[str, ...]:
    """Returns the namespaces with a pod that is slow to go. No field selector finds those, so this lists metadata."""
    namespaces = distinct(claim_of(volume).partition("/")[0] for volume in snapshot.volumes.values())
    known, asked = snapshot.csi_drivers or {}, snapshot.only_drivers
    may_be_anywhere = asked is None or any(each not in known or may_be_inline(each, known[each]) for each in asked)
    scope = ("",) if may_be_anywhere or len(namespaces) > _FEW_NAMESPACES else namespaces
    pods = reader.metadata(Query("v1", "Pod", namespace) for namespace in scope)
    return distinct(pod["metadata"]["namespace"] for pod in pods if is_slow_to_go(pod, snapshot.now))


def _with_pods(reader: _Reader, snapshot: StorageState, also: Sequence[str]) -> StorageState:
    """Returns the snapshot with all the pods and claims of the namespaces in which something looks wrong."""
    pods = {namespace: Query("v1", "Pod", namespace) for namespace in (*_suspect_namespaces(snapshot), *also)}
    reader.fetch([*pods.values(), *(Query("v1", "PersistentVolumeClaim", namespace) for namespace in pods)])
    listed = frozenset(namespace for namespace, query in pods.items() if reader[query] is not None)
    snapshot = replace(
        snapshot,
        pods=[pod for namespace in sorted(listed) for pod in reader[pods[namespace]] or ()],
        listed_namespaces=listed,
        claims={namespaced_name(claim): claim for claim in reader.every("PersistentVolumeClaim")},
    )
    return _with_nodes(reader, snapshot, (use.node for use in snapshot.uses))


def _suspect_namespaces(snapshot: StorageState) -> tuple[str, ...]:
    if snapshot.only_namespace:
        return (snapshot.only_namespace,)
    claims = [claim_of(volume) for volume in snapshot.volumes.values() if _is_suspect(snapshot, volume)]
    with_volumes = {claim_of(volume).partition("/")[0] for volume in snapshot.volumes.values()}
    return distinct(
        [
            *(claim.partition("/")[0] for claim in claims),
            *(use.pod["metadata"]["namespace"] for use in snapshot.uses),
            *(
                event["metadata"]["namespace"]
                for event in snapshot.events
                if _may_be_in_scope(snapshot, event, with_volumes)
            ),
        ]
    )


def _is_suspect(snapshot: StorageState, volume: Manifest) -> bool:
    attachments = snapshot.attachments_of(name_of(volume))
    return (len(attachments) > 1 and not is_shared(volume)) or any(
        not is_attached(each)
        or snapshot.is_down(attachment_node(each))
        or snapshot.lacks_driver(attachment_node(each), attacher_of(each))
        for each in attachments
    )


def _may_be_in_scope(snapshot: StorageState, event: Manifest, namespaces_with_volumes: Collection[str]) -> bool:
    """Whether the event may be about one of the volumes or claims that were asked about."""
    if event["reason"] == CLAIM_REASON:
        return True
    saw_no_volumes = not snapshot.volumes and not snapshot.other_volumes
    in_reach = saw_no_volumes or event["metadata"]["namespace"] in namespaces_with_volumes
    return in_reach and snapshot.other_volumes.isdisjoint(named_in(event))


def _with_components(reader: _Reader, snapshot: StorageState, *, surveys: bool) -> StorageState:
    """Returns the snapshot with the pods of attachers that have no leader, and of node plugins that are in doubt.

    With `surveys`, it compares every node plugin's count of Ready pods with its driver's count of registrations.
    """
    leaderless, doubted = [d for d in snapshot.leases if not has_leader(snapshot, d)], _troubled_drivers(snapshot)
    if not (leaderless or doubted or surveys):
        return snapshot
    reader.fetch([_DAEMONSETS, *[Query(_STORAGE, "CSINode")] * surveys])
    snapshot = replace(snapshot, csi_nodes={**snapshot.csi_nodes, **reader.by_name("CSINode", ())})
    daemonsets, known = list(filter(is_node_plugin, reader.every("DaemonSet"))), snapshot.known_drivers
    plugins = {driver: plugins_among(daemonsets, driver, known) for driver in {*leaderless, *doubted, *known}}
    registrations = Counter(driver for each in snapshot.csi_nodes.values() for driver in registered_drivers(each or {}))
    for driver in filter(snapshot.covers, registrations if surveys else ()):
        ready = sum(dig(each, "status", "numberReady", default=0) for each in plugins[driver])
        if ready != registrations[driver] or any(dig(each, "status", "numberUnavailable") for each in plugins[driver]):
            doubted.add(driver)
    namespaces = {
        namespace for driver in leaderless for namespace in _attacher_namespaces(snapshot, driver, plugins[driver])
    }
    reader.fetch(
        Query("apps/v1", kind, namespace) for namespace in sorted(namespaces) for kind in ("Deployment", "StatefulSet")
    )
    candidates = [*reader.every("Deployment"), *reader.every("StatefulSet"), *reader.every("DaemonSet")]
    attachers = {driver: attachers_among(candidates, driver, plugins[driver]) for driver in leaderless}
    plugins = {driver: plugins[driver] for driver in sorted(doubted) if reader[_DAEMONSETS] is not None}
    reader.fetch(_pods_of(each) for found in (*attachers.values(), *plugins.values()) for each in found)
    # A driver is left out if any of its plugin's pods cannot be listed, since no finding may rest on their absence.
    seen = {
        driver: found for driver, found in _workloads(reader, plugins).items() if len(found) == len(plugins[driver])
    }
    unknown = unknown_plugins_among(daemonsets, known)
    snapshot = replace(snapshot, attachers=_workloads(reader, attachers), plugins=seen, unknown_plugins=unknown)
    hosts = (node_of(pod) for found in snapshot.attachers.values() for each in found for pod in each.pods)
    return _with_nodes(reader, snapshot, [*hosts, *(node for each in seen for node in unserved_nodes(snapshot, each))])


def _with_rollouts(cluster: Cluster, reader: _Reader, snapshot: StorageState) -> StorageState:
    """Returns the snapshot with every node plugin and, if one is OnDelete and the CRD is served, the NodeRollouts."""
    plugins = list(filter(is_node_plugin, reader.every("DaemonSet")))
    if not any(map(is_on_delete, plugins)) or cluster.resource(API_VERSION, KIND) is None:
        return replace(snapshot, all_plugins=plugins)
    reader.fetch([query := Query(API_VERSION, KIND)])
    return replace(snapshot, all_plugins=plugins, node_rollouts=reader[query])


def _troubled_drivers(snapshot: StorageState) -> set[str]:
    """Returns the drivers that are not registered where they are needed, or may have failed a mount or unmount."""
    complaining = {subject_of(event) for event in snapshot.events if event["reason"] in POD_REASONS}
    return {
        on_node.driver
        for on_node in volumes_by_node(snapshot)
        if not snapshot.is_down(on_node.node)
        if snapshot.lacks_driver(on_node.node, on_node.driver)
        or any(namespaced_name(use.pod) in complaining or is_slow_to_go(use.pod, snapshot.now) for use in on_node.uses)
    }


def _attacher_namespaces(snapshot: StorageState, driver: str, plugins: Sequence[Manifest]) -> set[str]:
    """Returns the namespaces in which to look for the driver's attacher: those of its Lease and its node plugin.

    If it has neither and a volume is waiting, the result is "", which stands for all namespaces.
    """
    namespaces = {each["metadata"]["namespace"] for each in (*snapshot.leases[driver], *plugins)}
    waits = any(attacher_of(each) == driver and not is_attached(each) for each in snapshot.attachments or ())
    return namespaces or ({""} if waits else set())


def _pods_of(workload: Manifest) -> Query:
    return Query("v1", "Pod", workload["metadata"]["namespace"], selector_text(workload["spec"]["selector"]))


def _workloads(reader: _Reader, by_driver: Mapping[str, Sequence[Manifest]]) -> dict[str, list[Workload]]:
    return {
        driver: [Workload(each, pods) for each in found if (pods := reader[_pods_of(each)]) is not None]
        for driver, found in by_driver.items()
    }


def _slim(item: Manifest) -> Manifest:
    """Returns the object without its bulkiest fields, which the doctor does not read."""
    item["metadata"].pop("managedFields", None)
    dig(item, "status", default={}).pop("images", None)
    return item
