"""Restoring a workload that declares OnDelete replaces no pod, and so would leave the broken ones as they are."""

from planner.apply.context import Context
from planner.apply.stateful_gate import StatefulGate
from planner.cluster.related import RelatedObjectsReader
from planner.health.pods import pod_symptom
from planner.health.revisions import current_revision, new_pods
from planner.health.verdict import Verdict, ready, waiting
from planner.kube.conditions import is_observed
from planner.kube.objects import Manifest, uid_of


class StagedGate(StatefulGate):
    """Replaces the broken pods and waits for their successors. The healthy ones stay, as the workload asks."""

    def __init__(self, context: Context, related_reader: RelatedObjectsReader, written: Manifest) -> None:
        super().__init__(context, related_reader, written, soak=0)
        self._known: set[str] = set()
        self._broken: set[str] = set()

    def _judge(self, live: Manifest) -> Verdict:
        related = self._related_reader.read(live)
        if not is_observed(live) or current_revision(live, related) is None:
            return waiting("the controller has not seen the change yet")
        self._known = self._known or {uid_of(pod) for pod in related.pods}
        current = new_pods(live, related)
        broken = [
            pod for pod in related.pods if pod not in current and (symptom := pod_symptom(pod, related)) and symptom.own
        ]
        for pod in broken:
            if uid_of(pod) not in self._broken:
                self._broken.add(uid_of(pod))
                self._replace(pod)
        if broken:
            return waiting("its broken pods are being replaced")
        verdict = super()._judge(live)
        successors = [pod for pod in current if uid_of(pod) not in self._known and pod_symptom(pod, related) is None]
        if len(successors) < len(self._broken):
            return waiting("its broken pods are being replaced", verdict.symptoms)
        return ready(verdict.message)
