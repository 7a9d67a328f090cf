"""Deletes the broken pods that no controller would replace, or not soon enough."""

from planner.events import Event, EventType
from planner.health.pods import pod_symptom
from planner.health.related import RelatedObjects
from planner.health.revisions import current_revision, new_pods
from planner.health.verdict import Verdict, waiting
from planner.health.workloads import is_staged, stuck_pods
from planner.kube.conditions import is_observed
from planner.kube.objects import Manifest, Ref, is_deleting, name_of, uid_of
from planner.kube.placement import node_of
from planner.kube.strategy import is_held, is_on_delete
from planner.plan.steps import Gate
from planner.reasons import Reason
from planner.rollout.context import Context
from planner.rollout.daemonset import delete_pod


class BrokenPods:
    def __init__(self, context: Context, gate: Gate) -> None:
        self._context, self._gate = context, gate
        self._deleted: dict[str, str] = {}  # The name of each pod, by its UID.
        self._at_first: set[str] | None = None

    def replace(self, live: Manifest, related: RelatedObjects) -> Verdict | None:
        """Returns Progressing for as long as the workload's health would still be that of a deleted pod."""
        minds_stuck_pods = live["kind"] == "StatefulSet" and self._gate.has_new_pods
        if not self._gate.replaceable and not minds_stuck_pods:
            return None
        if not is_observed(live) or current_revision(live, related) is None:
            return waiting("the controller has not seen the change yet")
        self._at_first = self._at_first or set(map(uid_of, related.pods))
        current = set(map(uid_of, new_pods(live, related)))
        broken = [pod for pod in related.pods if self._is_broken(pod, live, related, is_current=uid_of(pod) in current)]
        # A StatefulSet's controller waits for ever on a broken pod of an abandoned template. It reuses pods' names.
        stuck = stuck_pods(live, related) if minds_stuck_pods else []
        for pod in (*broken, *(pod for pod in stuck if name_of(pod) not in self._deleted.values())):
            if uid_of(pod) not in self._deleted:
                self._deleted[uid_of(pod)] = name_of(pod)
                message, ref = f"replacing the broken pod {name_of(pod)}", Ref.of(live)
                self._context.emit(
                    Event(EventType.NODES, Reason.REPLACING_BROKEN_PODS, message, ref, nodes=(node_of(pod),))
                )
                delete_pod(self._context, ref, pod)
        is_behind = any(uid_of(pod) in self._deleted and not is_deleting(pod) for pod in related.pods)
        # A workload that keeps its old pods on purpose counts as healthy while a pod is missing.
        lacks_successors = is_staged(live) and not is_held(live) and len(current - self._at_first) < len(self._deleted)
        return waiting("its broken pods are being replaced") if is_behind or lacks_successors else None

    def _is_broken(self, pod: Manifest, live: Manifest, related: RelatedObjects, *, is_current: bool) -> bool:
        if uid_of(pod) not in self._gate.replaceable or is_deleting(pod):
            return False
        symptom = pod_symptom(pod, related)
        if symptom is None or not (symptom.is_from_workload and symptom.unavailable):
            return False
        # A pod of another template is the rollout's to replace, unless the workload itself says that there is none.
        return symptom.is_error if is_current else is_on_delete(live) and not is_held(live)
