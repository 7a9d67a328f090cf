"""Waits for one object to be healthy, and tells waiting from failing."""

import time

from planner.apply.context import Context, Stopwatch
from planner.apply.failure import GateError
from planner.cluster.related import RelatedObjectsReader
from planner.health.assess import assess
from planner.health.revisions import new_pods
from planner.health.verdict import Health, Verdict, ready, waiting
from planner.kube.objects import Manifest, Ref
from planner.kube.pods import is_rolling
from planner.rollout.soak import SoakTracker
from planner.wording import duration


class Gate:
    """`poll` gives Ready or Progressing, and raises GateError for a failure."""

    def __init__(
        self, context: Context, related_reader: RelatedObjectsReader, written: Manifest, *, soak: float
    ) -> None:
        self.ref = Ref.of(written)
        self.progress: tuple[int, int] | None = None
        self._context, self._related_reader, self._written = context, related_reader, written
        self._settings = context.plan.settings
        self._soak = soak
        self._probation = SoakTracker(soak=self._soak, grace=self._settings.grace)
        self._stopwatch = Stopwatch()
        self._began = time.monotonic()

    def poll(self) -> Verdict:
        live = self._context.watch.current(self._written)
        verdict = waiting("what was written has not shown up yet") if live is None else self._judge(live)
        if verdict.state is Health.READY:
            self._stopwatch.reset()
            return verdict
        self._stopwatch.note(verdict.progress)
        if self._stopwatch.idle > self._settings.timeout:
            symptom = next((symptom for symptom in verdict.symptoms if symptom.own), None)
            reason = f"no progress for {duration(self._settings.timeout)}: {verdict.message}"
            raise GateError(self.ref, reason, symptom or next(iter(verdict.symptoms), None), is_own=symptom is not None)
        return verdict

    def excuse_outage(self) -> None:
        """Time in which the cluster could not be seen is not held against it."""
        self._stopwatch.reset()

    def _judge(self, live: Manifest) -> Verdict:
        related = self._related_reader.read(live)
        verdict = assess(live, related, self._context.plan.release.rules.health)
        if verdict.state is Health.FAILED:
            symptom = next(iter(verdict.symptoms), None)
            raise GateError(self.ref, verdict.message, symptom, is_own=symptom is not None)
        pods = new_pods(live, related) if is_rolling(self.ref) else []
        self._probation.observe(pods, verdict.symptoms, time.monotonic())
        for symptom in self._probation.overdue():
            reason = f"{symptom.message}, for more than {duration(self._settings.grace)}"
            raise GateError(self.ref, reason, symptom, is_own=symptom.own)
        if verdict.is_staged and not verdict.symptoms:
            return ready(verdict.message)
        if verdict.state is not Health.READY:
            return verdict
        if verdict.tentative and time.monotonic() - self._began < self._context.plan.soak:
            return self._soaking(f"giving its controller {duration(self._context.plan.soak)} to report")
        if pods and (not self._probation.is_proven or self._probation.suspects()):
            return self._soaking(f"{verdict.message}; it must stay so for {duration(self._soak)}")
        return verdict

    def _soaking(self, message: str) -> Verdict:
        if not self._probation.suspects():  # A soak may be longer than the time-out; a pod that flaps may not.
            self._stopwatch.reset()
        return waiting(message)
