"""For plugins whose restart breaks mounts: cordon, evict the volumes' users, await the detach, and later uncordon."""

import time
from collections.abc import Iterable, Sequence

from planner.apply.context import Context
from planner.apply.events import Event, Kind
from planner.cluster.client import Query
from planner.cluster.errors import Forbidden
from planner.health.daemonset import NodeState
from planner.health.related import RelatedObjects
from planner.health.verdict import Symptom
from planner.kube.objects import Address, Manifest, Ref, annotations_of, dig, entries, is_deleting, name_of, uid_of

# On a node, naming the DaemonSet. The first means that the cordon is ours to undo; an admin's own stays.
CORDONED_FOR = "planner.dev/cordoned-for"
DRAINING_FOR = "planner.dev/draining-for"

_VOLUMES = Query("v1", "PersistentVolume")
_EVERY = 0.5


class Drains:
    """The marks on the nodes are the only memory, so a killed run's drains are picked up by the next."""

    def __init__(self, context: Context, daemonset: Ref, driver: str | None) -> None:
        self._context, self._ref, self._driver = context, daemonset, driver
        self._mark = f"{daemonset.namespace}/{daemonset.name}"
        self._nodes: dict[str, bool] = {}  # Whether the node's plugin was working at the last look.
        self._finished: set[str] = set()
        self._looks: dict[str, tuple[float, str | None]] = {}

    def under_way(self, states: Sequence[NodeState], related: RelatedObjects) -> set[str]:
        for state in states:
            is_marked = annotations_of((related.nodes or {}).get(state.name)).get(DRAINING_FOR) == self._mark
            if state.name in self._nodes or (is_marked and state.name not in self._finished):
                self._nodes[state.name] = state.available
        return set(self._nodes)

    def begin(self, states: Sequence[NodeState]) -> None:
        for state in states:
            node = self._context.cluster.get(_node(state.name))
            is_ours = not dig(node, "spec", "unschedulable") or CORDONED_FOR in annotations_of(node)
            marks = {DRAINING_FOR: self._mark} | ({CORDONED_FOR: self._mark} if is_ours else {})
            self._nodes[state.name] = True
            self._context.cluster.patch(
                _node(state.name), {"metadata": {"annotations": marks}, "spec": {"unschedulable": True}}
            )
            self._context.emit(Event(Kind.NODES, f"draining {state.name}", self._ref, nodes=(state.name,)))

    def advance(
        self, states: Sequence[NodeState], related: RelatedObjects, *, held: bool
    ) -> tuple[list[NodeState], list[Symptom]]:
        """The nodes whose old pod may go now, and what the others wait for."""
        drained, symptoms = [], []
        for state in states:
            if state.name not in self._nodes or not state.alive:
                continue
            if state.is_done or (held and state.is_old and state.ready):
                self._open(state.name)
            elif state.is_old and state.ready:
                reason = self._evict(state.name) or (state.volumes and "its volumes have yet to detach")
                if reason:
                    message = f"draining {state.name}: {reason}"
                    symptoms.append(
                        Symptom(key=f"drain {state.name}", message=message, since=related.now, node=state.name)
                    )
                else:
                    drained.append(state)
        return drained, symptoms

    def abandon(self) -> None:
        for name, is_working in list(self._nodes.items()):
            if is_working:
                self._open(name)
            else:
                message = f"{name} stays cordoned while its plugin is down; the run that mends it will uncordon it"
                self._context.emit(Event(Kind.WARNING, message, self._ref))

    def open_marked(self, nodes: Iterable[Manifest]) -> None:
        """For a run that does not drain: the nodes that an earlier one left cordoned."""
        for node in nodes:
            if annotations_of(node).get(DRAINING_FOR) == self._mark and (name := name_of(node)) not in self._finished:
                try:
                    self._open(name)
                except Forbidden:
                    self._finished.add(name)
                    message = f"{name} is still cordoned from a drain, and these credentials may not uncordon it"
                    self._context.emit(Event(Kind.WARNING, message, self._ref))

    def _open(self, name: str) -> None:
        if node := self._context.cluster.get(_node(name)):
            is_ours = annotations_of(node).get(CORDONED_FOR) == self._mark
            patch = {"metadata": {"annotations": {DRAINING_FOR: None, CORDONED_FOR: None}}}
            self._context.cluster.patch(_node(name), patch | ({"spec": {"unschedulable": None}} if is_ours else {}))
        self._nodes.pop(name, None)
        self._looks.pop(name, None)
        self._finished.add(name)

    def _evict(self, node: str) -> str | None:
        """Why the node is not yet free of the volumes' users."""
        looked_at, reason = self._looks.get(node, (-_EVERY, None))
        if time.monotonic() - looked_at >= _EVERY:
            pods = self._context.cluster.list("v1", "Pod", fields=f"spec.nodeName={node}")
            reasons = [self._evict_one(pod) for pod in self._users(pods)]
            reason = reasons[0] if reasons else None
            self._looks[node] = time.monotonic(), reason
        return reason

    def _evict_one(self, pod: Manifest) -> str:
        ref = Ref.of(pod)
        owners = [owner["kind"] for owner in entries(pod, "metadata", "ownerReferences") if owner.get("controller")]
        if is_deleting(pod):
            return f"{ref} is stopping"
        if owners in ([], ["DaemonSet"], ["Node"]):
            return f"{ref} uses a volume, and nothing would start it elsewhere; remove it yourself"
        refusal = self._context.cluster.evict(ref.namespace, ref.name, uid_of(pod))
        return f"{ref} cannot be evicted yet: {refusal}" if refusal else f"{ref} is stopping"

    def _users(self, pods: Sequence[Manifest]) -> list[Manifest]:
        claims = {
            (dig(volume, "spec", "claimRef", "namespace"), dig(volume, "spec", "claimRef", "name"))
            for volume in self._context.watch.items(_VOLUMES) or ()
            if dig(volume, "spec", "csi", "driver", default="") == self._driver
        }

        def is_ours(ref: Ref, volume: Manifest) -> bool:
            claim = dig(volume, "persistentVolumeClaim", "claimName")
            claim = f"{ref.name}-{volume['name']}" if "ephemeral" in volume else claim
            return (ref.namespace, claim) in claims or dig(volume, "csi", "driver", default="") == self._driver

        running = [pod for pod in pods if dig(pod, "status", "phase") not in ("Succeeded", "Failed")]
        return [pod for pod in running if any(is_ours(Ref.of(pod), v) for v in entries(pod, "spec", "volumes"))]


def _node(name: str) -> Address:
    return Address("v1", "Node", "", name)
