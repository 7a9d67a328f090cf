"""Waits for one object to be healthy, and tells waiting from failing."""

import time

from planner.apply.context import Context, Stopwatch
from planner.apply.failure import GateError
from planner.health.assess import assess
from planner.health.probation import Probation
from planner.health.revisions import new_pods
from planner.health.verdict import Verdict, duration, ready, waiting
from planner.model import Manifest, Ref, State
from planner.render.pods import is_rolling
from planner.survey.scenery import Scenery


class Gate:
    """`poll` gives Ready or Progressing, and raises GateError for a failure."""

    def __init__(self, context: Context, scenery: Scenery, written: Manifest, *, soak: float) -> None:
        self.ref = Ref.of(written)
        self.progress: tuple[int, int] | None = None
        self._context, self._scenery, self._written = context, scenery, written
        self._settings = context.plan.settings
        self._soak = soak
        self._probation = Probation(soak=self._soak, grace=self._settings.grace)
        self._stopwatch = Stopwatch()
        self._began = time.monotonic()

    def poll(self) -> Verdict:
        live = self._context.watch.current(self._written)
        verdict = waiting("what was written has not shown up yet") if live is None else self._judge(live)
        if verdict.state is State.READY:
            self._stopwatch.reset()
            return verdict
        self._stopwatch.note(verdict.progress)
        if self._stopwatch.idle > self._settings.timeout:
            sign = next((sign for sign in verdict.signs if sign.own), None)
            reason = f"no progress for {duration(self._settings.timeout)}: {verdict.message}"
            raise GateError(self.ref, reason, sign or next(iter(verdict.signs), None), is_own=sign is not None)
        return verdict

    def excuse_outage(self) -> None:
        """Time in which the cluster could not be seen is not held against it."""
        self._stopwatch.reset()

    def _judge(self, live: Manifest) -> Verdict:
        scene = self._scenery.scene(live)
        verdict = assess(live, scene, self._context.plan.release.rules.health)
        if verdict.state is State.FAILED:
            sign = next(iter(verdict.signs), None)
            raise GateError(self.ref, verdict.message, sign, is_own=sign is not None)
        pods = new_pods(live, scene) if is_rolling(self.ref) else []
        self._probation.observe(pods, verdict.signs, time.monotonic())
        for sign in self._probation.overdue():
            reason = f"{sign.message}, for more than {duration(self._settings.grace)}"
            raise GateError(self.ref, reason, sign, is_own=sign.own)
        if verdict.is_staged and not verdict.signs:
            return ready(verdict.message)
        if verdict.state is not State.READY:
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
