"""Drains a node before its plugin restarts, for plugins whose restart breaks mounts.

It cordons the node, evicts the pods that use the driver's volumes, waits for those to detach, and later uncordons. The
annotations on the nodes are its only memory, so the next rollout picks up the drains of one that was killed.
"""

from collections.abc import Iterable, Sequence

from planner.cluster.client import Cluster, Query
from planner.cluster.errors import Forbidden
from planner.events import Event, EventType
from planner.health.daemonset import NodeState
from planner.health.related import RelatedObjects
from planner.health.verdict import Symptom
from planner.kube.objects import Address, Manifest, Ref, annotations_of, dig, entries, is_deleting, name_of, uid_of
from planner.kube.volumes import pods_using
from planner.reasons import Reason
from planner.rollout.context import Context

# Annotations on a node, whose values name the DaemonSet. Without the first, the cordon is an admin's own, and stays.
CORDONED_FOR = "planner.dev/cordoned-for"
DRAINING_FOR = "planner.dev/draining-for"

_VOLUMES = Query("v1", "PersistentVolume")
_EVICT_EVERY = 0.5


class Drains:
    """The drains that are under way for one DaemonSet."""

    def __init__(self, context: Context, daemonset: Ref, driver: str) -> None:
        self._context, self._ref, self._driver = context, daemonset, driver
        self._is_working: dict[str, bool] = {}  # For each node being drained: whether its plugin is available.
        self._finished: set[str] = set()
        self._last_evictions: dict[str, tuple[float, str | None]] = {}

    def has(self, node: str) -> bool:
        return node in self._is_working

    def observe(self, states: Sequence[NodeState], related: RelatedObjects) -> None:
        for state in states:
            is_marked = _is_marked((related.nodes or {}).get(state.name), self._ref)
            if self.has(state.name) or (is_marked and state.name not in self._finished):
                self._is_working[state.name] = state.available

    def begin(self, states: Sequence[NodeState]) -> None:
        cluster, mark = self._context.cluster, _mark(self._ref)
        for name in (state.name for state in states):
            node = cluster.get(_node(name))
            is_our_cordon = not dig(node, "spec", "unschedulable") or CORDONED_FOR in annotations_of(node)
            annotations = {DRAINING_FOR: mark} | ({CORDONED_FOR: mark} if is_our_cordon else {})
            self._is_working[name] = True
            cluster.patch(_node(name), {"metadata": {"annotations": annotations}, "spec": {"unschedulable": True}})
            self._context.emit(Event(EventType.NODES, Reason.DRAINING, f"draining {name}", self._ref, nodes=(name,)))

    def advance(
        self, states: Sequence[NodeState], related: RelatedObjects, *, is_stopped: bool
    ) -> tuple[list[NodeState], list[Symptom]]:
        """Returns the nodes whose old pod may be deleted now, and what the others wait for."""
        drained, symptoms = [], []
        for state in (state for state in states if self.has(state.name) and state.alive):
            name, is_waiting = state.name, state.is_old and state.ready
            if state.is_done or (is_stopped and is_waiting):
                self._end(self._context.cluster, name)
            elif is_waiting and (reason := self._evict(name) or (state.volumes and "its volumes have yet to detach")):
                message = f"draining {name}: {reason}"
                symptoms.append(Symptom(key=f"drain {name}", message=message, since=related.now, node=name))
            elif is_waiting:
                drained.append(state)
        return drained, symptoms

    def abandon(self, context: Context) -> None:
        for name, is_working in list(self._is_working.items()):
            if is_working:
                self._end(context.cluster, name)
            else:
                message = f"{name} stays cordoned while its plugin is down; the run that fixes it will uncordon it"
                context.emit(Event(EventType.WARNING, Reason.NODE_CORDONED, message, self._ref))

    def _end(self, cluster: Cluster, name: str) -> None:
        _uncordon(cluster, self._ref, name)
        del self._is_working[name]
        self._last_evictions.pop(name, None)
        self._finished.add(name)

    def _evict(self, node: str) -> str | None:
        """Evicts the volumes' users, and returns why the node is not yet free of them."""
        now, last = self._context.clock.monotonic(), self._last_evictions.get(node)
        if last is None or now - last[0] >= _EVICT_EVERY:
            pods = self._context.cluster.list("v1", "Pod", fields=f"spec.nodeName={node}")
            users = pods_using(self._driver, pods, self._context.cache.items(_VOLUMES) or ())
            reasons = [self._evict_pod(pod) for pod in users]
            last = self._last_evictions[node] = self._context.clock.monotonic(), reasons[0] if reasons else None
        return last[1]

    def _evict_pod(self, pod: Manifest) -> str:
        ref = Ref.of(pod)
        owners = [owner["kind"] for owner in entries(pod, "metadata", "ownerReferences") if owner.get("controller")]
        if is_deleting(pod):
            return f"{ref} is stopping"
        if owners in ([], ["DaemonSet"], ["Node"]):
            return f"{ref} uses a volume, and nothing would start it elsewhere; remove it yourself"
        refusal = self._context.cluster.evict(ref.namespace, ref.name, uid_of(pod))
        return f"{ref} cannot be evicted yet: {refusal}" if refusal else f"{ref} is stopping"


def open_marked(context: Context, daemonset: Ref, nodes: Iterable[Manifest]) -> set[str]:
    """Uncordons those of the nodes that an earlier rollout left cordoned, and returns their names."""
    marked = {name_of(node) for node in nodes if _is_marked(node, daemonset)}
    for name in sorted(marked):
        try:
            _uncordon(context.cluster, daemonset, name)
        except Forbidden:
            message = f"{name} is still cordoned from a drain, and these credentials may not uncordon it"
            context.emit(Event(EventType.WARNING, Reason.NODE_CORDONED, message, daemonset))
    return marked


def _uncordon(cluster: Cluster, daemonset: Ref, name: str) -> None:
    if node := cluster.get(_node(name)):
        is_our_cordon = annotations_of(node).get(CORDONED_FOR) == _mark(daemonset)
        patch = {"metadata": {"annotations": {DRAINING_FOR: None, CORDONED_FOR: None}}}
        cluster.patch(_node(name), patch | ({"spec": {"unschedulable": None}} if is_our_cordon else {}))


def _is_marked(node: Manifest | None, daemonset: Ref) -> bool:
    return annotations_of(node).get(DRAINING_FOR) == _mark(daemonset)


def _mark(daemonset: Ref) -> str:
    return f"{daemonset.namespace}/{daemonset.name}"


def _node(name: str) -> Address:
    return Address("v1", "Node", "", name)
