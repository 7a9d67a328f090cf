"""Restoring a workload that declares OnDelete replaces no pod, and so would leave the broken ones as they are."""

from planner.apply.context import Context
from planner.apply.stateful_gate import StatefulGate
from planner.health.pods import pod_sign
from planner.health.revisions import current_revision, new_pods
from planner.health.verdict import Verdict, is_observed, ready, waiting
from planner.model import Manifest, uid_of
from planner.survey.scenery import Scenery


class StagedGate(StatefulGate):
    """Replaces the broken pods and waits for their successors. The healthy ones stay, as the workload asks."""

    def __init__(self, context: Context, scenery: Scenery, written: Manifest) -> None:
        super().__init__(context, scenery, written, soak=0)
        self._known: set[str] = set()
        self._broken: set[str] = set()

    def _judge(self, live: Manifest) -> Verdict:
        scene = self._scenery.scene(live)
        if not is_observed(live) or current_revision(live, scene) is None:
            return waiting("the controller has not seen the change yet")
        self._known = self._known or {uid_of(pod) for pod in scene.pods}
        current = new_pods(live, scene)
        broken = [pod for pod in scene.pods if pod not in current and (sign := pod_sign(pod, scene)) and sign.own]
        for pod in broken:
            if uid_of(pod) not in self._broken:
                self._broken.add(uid_of(pod))
                self._replace(pod)
        if broken:
            return waiting("its broken pods are being replaced")
        verdict = super()._judge(live)
        successors = [pod for pod in current if uid_of(pod) not in self._known and pod_sign(pod, scene) is None]
        if len(successors) < len(self._broken):
            return waiting("its broken pods are being replaced", verdict.signs)
        return ready(verdict.message)
