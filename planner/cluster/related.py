"""Reads the pods, revisions and nodes on which objects' health depends, with a few queries for all of them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from planner.cluster.client import Cluster, Query
from planner.cluster.reads import Reader, name_query
from planner.health.csi import driver_of, is_node_plugin
from planner.health.custom import SUBSCRIPTION
from planner.health.pods import is_ready
from planner.health.related import RelatedObjects
from planner.health.revisions import REVISION_KINDS, current_revision
from planner.kube.conditions import is_observed, moment
from planner.kube.objects import (
    Address,
    Manifest,
    Ref,
    controller_of,
    dig,
    entries,
    is_deleting,
    labels_of,
    name_of,
    uid_of,
)
from planner.kube.pods import is_daemonset, is_rolling
from planner.kube.scope import is_built_in
from planner.kube.selectors import selector_text, selects

NODES = Query("v1", "Node")
CSI_NODES = Query("storage.k8s.io/v1", "CSINode")
ATTACHMENTS = Query("storage.k8s.io/v1", "VolumeAttachment")
VOLUMES = Query("v1", "PersistentVolume")
_CSI_DRIVERS = Query("storage.k8s.io/v1", "CSIDriver")
STORAGE_CLASSES = Query("storage.k8s.io/v1", "StorageClass")
_VALUES_PER_QUERY = 100  # Keeps the URL short.
_QUICK_START = 2.0


def shipped_drivers(refs: Iterable[Ref]) -> list[str]:
    return [ref.name for ref in refs if (ref.group, ref.kind) == ("storage.k8s.io", "CSIDriver")]


def warnings_query(namespace: str) -> Query:
    return Query("v1", "Event", namespace, fields="type=Warning")


def by_subject(events: Iterable[Manifest]) -> dict[str, list[Manifest]]:
    """Returns the events by the UID of the object that they are about."""
    found = defaultdict(list)
    for event in events:
        found[dig(event, "involvedObject", "uid", default="")].append(event)
    return dict(found)


def read_current_revision(reader: Reader, daemonset: Manifest) -> str | None:
    """Returns the hash of a live DaemonSet's template, once its controller has seen that. It reads no pod."""
    query = Query(
        "apps/v1", "ControllerRevision", Ref.of(daemonset).namespace, selector_text(daemonset["spec"]["selector"])
    )
    own = [each for each in reader.items(query) or () if dig(controller_of(each), "uid") == uid_of(daemonset)]
    return current_revision(daemonset, RelatedObjects(now=0, revisions=own)) if is_observed(daemonset) else None


class RelatedObjectsReader:
    def __init__(self, cluster: Cluster, reader: Reader, objects: Sequence[Manifest], shipped: Sequence[str]) -> None:
        self._cluster, self._reader, self._shipped = cluster, reader, shipped
        self._pod_queries = _pod_queries(objects)
        self._drivers: dict[Ref, str] = {}
        self._indexes: dict[Query, tuple[list[Manifest], dict[str, list[Manifest]]]] = {}
        self._names: dict[Query, tuple[list[Manifest], dict[str, Manifest]]] = {}
        reader.prepare({query for manifest in objects for query in self._queries(manifest)})

    def read(self, manifest: Manifest, live: Manifest | None = None) -> RelatedObjects:
        """Returns the objects related to the manifest. If that is a desired state, `live` is the present one."""
        ref, now = Ref.of(manifest), self._cluster.now()
        if ref[:2] == SUBSCRIPTION and (name := dig(manifest, "status", "installedCSV")):
            installed = name_query(Address(manifest["apiVersion"], "ClusterServiceVersion", ref.namespace, name))
            return RelatedObjects(now=now, operators=self._reader.items(installed))
        if not is_built_in(ref.group):
            return RelatedObjects(now=now, definition=next(iter(self._items(self._definition_query(ref))), None))
        if ref.kind == "PersistentVolumeClaim":
            return RelatedObjects(now=now, storage_classes=self._items(STORAGE_CLASSES))
        if ref not in self._pod_queries:
            return RelatedObjects(now=now)

        owner = dig(live or manifest, "metadata", "uid", default="")
        revisions = self._owned(self._revision_query(ref), [owner])
        pods = self._owned(self._pod_queries[ref], [owner, *map(uid_of, revisions)])
        nodes = self._reader.items(NODES) if is_rolling(ref) else None
        driver = self._driver(manifest, pods) if is_daemonset(ref) else None
        budgets = self._budgets(manifest) if is_daemonset(ref) else []
        return RelatedObjects(
            now=now,
            pods=pods,
            events=self._events(ref.namespace) if _needs_explaining(live or manifest, pods, now) else {},
            orphans=[] if owner else self._orphans(manifest),
            revisions=revisions,
            nodes=None if nodes is None else self._by_name(NODES),
            driver=driver,
            csi_nodes=self._by_name(CSI_NODES) if driver else {},
            attachments=[a for a in self._items(ATTACHMENTS if driver else None) if a["spec"]["attacher"] == driver],
            disruption_budgets=budgets,
            neighbours=self._neighbours(budgets, pods) if budgets else [],
        )

    def is_blind_to(self, ref: Ref) -> bool:
        """Whether the credentials may not list the workload's pods or revisions."""
        queries = (self._pod_queries.get(ref), self._revision_query(ref))
        return any(query and self._reader.items(query) is None for query in queries)

    def _queries(self, manifest: Manifest) -> Iterator[Query]:
        ref = Ref.of(manifest)
        optional = (self._pod_queries.get(ref), self._revision_query(ref), self._definition_query(ref))
        yield from (query for query in optional if query)
        if is_rolling(ref):
            yield NODES
        if is_daemonset(ref):
            yield _budget_query(ref)
            if is_node_plugin(manifest):
                yield from (CSI_NODES, _CSI_DRIVERS, ATTACHMENTS)
        if ref.kind == "PersistentVolumeClaim":
            yield STORAGE_CLASSES

    def _revision_query(self, ref: Ref) -> Query | None:
        """Returns the query for a workload's revisions, which have the same labels as its pods."""
        if ref not in self._pod_queries or ref.kind not in REVISION_KINDS:
            return None
        return self._pod_queries[ref]._replace(api_version="apps/v1", kind=REVISION_KINDS[ref.kind])

    def _definition_query(self, ref: Ref) -> Query | None:
        resource = None if is_built_in(ref.group) else self._cluster.preferred(ref.group, ref.kind)
        if resource is None:
            return None
        return name_query(resource.definition)

    def _items(self, query: Query | None) -> list[Manifest]:
        return (self._reader.items(query) if query else None) or []

    def _by_name(self, query: Query) -> dict[str, Manifest]:
        items = self._items(query)
        if query not in self._names or self._names[query][0] is not items:
            self._names[query] = items, {name_of(item): item for item in items}
        return self._names[query][1]

    def _owned(self, query: Query | None, owners: Sequence[str]) -> list[Manifest]:
        if query is None:
            return []
        items = self._items(query)
        # A reader gives the same list until something changes, so many workloads share one pass over it.
        if query not in self._indexes or self._indexes[query][0] is not items:
            index = defaultdict(list)
            for item in items:
                for reference in entries(item, "metadata", "ownerReferences"):
                    index[reference["uid"]].append(item)
            self._indexes[query] = items, index
        return [item for owner in owners for item in self._indexes[query][1].get(owner, ())]

    def _events(self, namespace: str) -> dict[str, list[Manifest]]:
        pulls = Query("v1", "Event", namespace, fields="reason=Pulling")
        return by_subject([*self._items(warnings_query(namespace)), *self._items(pulls)])

    def _orphans(self, workload: Manifest) -> list[Manifest]:
        return [
            pod
            for pod in self._items(self._pod_queries[Ref.of(workload)])
            if not any(owner.get("controller") for owner in entries(pod, "metadata", "ownerReferences"))
            and selects(dig(workload, "spec", "selector"), labels_of(pod))
        ]

    def _driver(self, daemonset: Manifest, pods: Sequence[Manifest]) -> str | None:
        """Returns the plugin's driver. The answer is kept, since the evidence comes and goes as pods are replaced."""
        ref = Ref.of(daemonset)
        if ref not in self._drivers and is_node_plugin(daemonset):
            related = RelatedObjects(now=self._cluster.now(), pods=pods, csi_nodes=self._by_name(CSI_NODES))
            known = self._by_name(_CSI_DRIVERS)
            if driver := driver_of(daemonset, known=known, shipped=self._shipped, related=related):
                self._drivers[ref] = driver
        return self._drivers.get(ref)

    def _budgets(self, daemonset: Manifest) -> list[Manifest]:
        labels = labels_of(dig(daemonset, "spec", "template"))
        budgets = self._items(_budget_query(Ref.of(daemonset)))
        return [budget for budget in budgets if selects(dig(budget, "spec", "selector"), labels)]

    def _neighbours(self, budgets: Sequence[Manifest], own: Sequence[Manifest]) -> list[Manifest]:
        queries = {Query("v1", "Pod", Ref.of(b).namespace, selector_text(b["spec"]["selector"])) for b in budgets}
        # Our own pods are told by their owner: the two lists are not of the same moment.
        ours = {reference["uid"] for pod in own for reference in entries(pod, "metadata", "ownerReferences")}
        others = {
            uid_of(pod): pod
            for query in queries
            for pod in self._items(query)
            if dig(pod, "status", "phase") not in ("Succeeded", "Failed")
            and not any(reference["uid"] in ours for reference in entries(pod, "metadata", "ownerReferences"))
        }
        return list(others.values())


def _needs_explaining(workload: Manifest, pods: Sequence[Manifest], now: float) -> bool:
    """Whether a pod is missing, or slow to start. Only then are events worth reading."""
    pending = (pod for pod in pods if dig(pod, "status", "phase") == "Pending" and not is_ready(pod))
    return len(pods) < dig(workload, "status", "desiredNumberScheduled", default=0) or any(
        now - moment(pod["metadata"].get("creationTimestamp"), now) > _QUICK_START and not is_deleting(pod)
        for pod in pending
    )


def _budget_query(ref: Ref) -> Query:
    return Query("policy/v1", "PodDisruptionBudget", ref.namespace)


def _pod_queries(objects: Iterable[Manifest]) -> dict[Ref, Query]:
    """Returns each workload's query for its pods. Those that select by one label share it, as `app in (a,b,c)`."""
    queries, groups = {}, defaultdict(list)
    for manifest in objects:
        ref = Ref.of(manifest)
        if not is_rolling(ref) and (ref.group, ref.kind) != ("batch", "Job"):
            continue
        selector = dig(manifest, "spec", "selector", default={})
        labels = selector.get("matchLabels") or ({"job-name": ref.name} if not selector else {})
        if labels:
            groups[ref.namespace, min(labels)].append((ref, labels[min(labels)]))
        else:
            queries[ref] = Query("v1", "Pod", ref.namespace, selector_text(selector))
    for (namespace, key), pairs in groups.items():
        for start in range(0, len(pairs), _VALUES_PER_QUERY):
            chunk = pairs[start : start + _VALUES_PER_QUERY]
            query = Query("v1", "Pod", namespace, f"{key} in ({','.join(sorted({value for _, value in chunk}))})")
            queries.update({ref: query for ref, _ in chunk})
    return queries
