"""Drives one DaemonSet's rollout for as long as its template, its NodeRollout and the steering stay the same."""

from collections.abc import Collection
from dataclasses import replace

from planner.clock import Stopwatch
from planner.cluster.related import RelatedObjectsReader
from planner.engine.controller.memory import Failure, Memory
from planner.engine.controller.report import Report, failure_report, pause_report, ready_report, summary
from planner.engine.controller.reporter import Reporter
from planner.engine.controller.stored import StoredRollout
from planner.engine.controller.terms import terms
from planner.health.canary import Canary
from planner.health.daemonset import failing_alone, placed_states
from planner.health.related import RelatedObjects
from planner.health.revisions import current_revision
from planner.health.verdict import Health, Verdict, waiting
from planner.kube.objects import Manifest, Ref
from planner.reasons import Reason
from planner.rollout.canary_log import CanaryLog
from planner.rollout.context import Context
from planner.rollout.daemonset import DaemonSetRollout
from planner.rollout.failure import Deadline, StepError
from planner.rollout.spec import Spec
from planner.wording import listed

_REWORD_AFTER = 5.0  # A failure that lasts is raised at every look, and its words may change each time.


def counts(daemonset: Manifest) -> tuple[int, int]:
    """Returns the progress by the DaemonSet's own status, for when no rollout is looking at its pods."""
    status = daemonset.get("status", {})
    updated = status.get("updatedNumberScheduled", 0) - status.get("numberUnavailable", 0)
    return max(updated, 0), status.get("desiredNumberScheduled", 0)


class RolloutAttempt:
    def __init__(
        self,
        context: Context,
        stored: StoredRollout,
        reporter: Reporter,
        daemonset: Manifest,
        may_drain: Collection[str],
    ) -> None:
        """`memory` is as this attempt has last read or written it. Raises ObstacleError if it must not roll."""
        self.memory, self._spec = stored.memory, Spec.of(stored.manifest)
        self._context, self._ref, self._reporter = context, stored.ref, reporter
        self._reader = RelatedObjectsReader(context.cluster, context.cache, [daemonset], shipped=())
        related = self._reader.read(daemonset)
        placed = placed_states(daemonset, related, None)
        memory = self.memory.begun(failing_alone(placed, related, self.memory.revision, is_rolling=False))
        policy, self._doubts = terms(context.cluster, self._spec, memory, daemonset, related, may_drain)
        self._log = CanaryLog(Ref.of(daemonset), memory.canaries, self._store_canaries, context.emit)
        self._deadline = Deadline(context.clock, self._spec.timeout)
        self._rollout = DaemonSetRollout(context, daemonset, policy, self._deadline, self._log)
        self._best = sum(state.is_done for state in placed_states(daemonset, related, memory.revision))
        self._since_failure = Stopwatch(context.clock)
        self._publish(memory, waiting(summary(counts(daemonset))), counts(daemonset))

    def advance(self, daemonset: Manifest) -> bool:
        """Returns whether the attempt goes on. If not, the stored memory says what comes next."""
        related = self._reader.read(daemonset)
        if not self._context.cache.is_fresh or current_revision(daemonset, related) != self.memory.revision:
            self._deadline.extend()  # Time in which the cluster could not be seen is not held against it.
            return True
        try:
            verdict = self._rollout.advance(self._spec.budgeted(daemonset), related)
            if verdict.state is Health.READY and (memory := self._ended()):
                self._publish(memory, verdict, self._rollout.progress or counts(daemonset))
                return False
            verdict = self._left_over(verdict)
            # A failure that does not halt is over once the rollout has got further than before.
            memory = self.memory.recovered() if verdict.progress > self._best else self.memory
            self._best = max(self._best, verdict.progress)
            if not memory.is_held_back:
                self._deadline.check(Ref.of(daemonset), verdict)
        except StepError as error:
            return self._fail(error, daemonset, related)
        self._publish(memory, verdict, self._rollout.progress or counts(daemonset))
        return True

    def _ended(self) -> Memory | None:
        """Returns the memory of a rollout that has done all that it may, unless it must wait for some nodes."""
        remainder = self._rollout.remainder
        if remainder and remainder.held_back and self._spec.pause_after_canary:
            return replace(self.memory.recovered(), awaits_promotion=True)
        if remainder is None or remainder.nodes:
            return None
        doubts = (*self._doubts, *self._log.why_not_proved()) if any(c.old_pod for c in self._log) else ()
        return self.memory.completed(tuple(map(self._reporter.fit, doubts or self.memory.doubts)))

    def _left_over(self, verdict: Verdict) -> Verdict:
        """It must not be Ready while an old pod runs, since Argo CD would then prune what that pod needs."""
        if (remainder := self._rollout.remainder) is None:
            return verdict
        self._rollout.carry_on()
        why = "a NoSchedule taint would keep a new pod away; remove the taint, or delete the old pod"
        return waiting(f"{listed(list(remainder.nodes))} cannot be updated, as {why}")

    def _fail(self, error: StepError, daemonset: Manifest, related: RelatedObjects) -> bool:
        states = placed_states(daemonset, related, self.memory.revision)
        # With no old pod to protect, as in a first install, pods that recover leave nothing to hold against them.
        is_about_health = error.reason in (Reason.POD_FAILING, Reason.NO_PROGRESS)
        halts = error.is_curable and (not is_about_health or any(state.is_old for state in states))
        failure = Failure(error.reason, self._reporter.fit(str(error)), halts)
        progress = sum(state.is_done for state in states), len(states)
        if halts or self.memory.failure is None or self._since_failure.elapsed > _REWORD_AFTER:
            self._since_failure.reset()
            self._publish(self.memory.failed(failure), waiting(""), progress)
        if error.reason is Reason.WRITE_REFUSED:  # The rollout takes the pod for deleted, so it must start again.
            raise error
        return not halts

    def _publish(self, memory: Memory, verdict: Verdict, progress: tuple[int, int]) -> None:
        if memory.failure:
            report = failure_report(self._ref, memory.failure, progress)
        elif memory.is_complete:
            report = ready_report(self._ref, memory, progress)
        elif memory.is_held_back:
            report = pause_report(self._ref, memory, progress)
        else:
            reason = Reason.SOAKING if verdict.is_soaking else Reason.GATE_WAITING
            report = Report(Health.PROGRESSING, reason, verdict.message, progress)
        self._reporter.publish(report, memory)
        self.memory = memory

    def _store_canaries(self, canaries: tuple[Canary, ...]) -> None:
        memory = replace(self.memory, canaries=canaries)
        self._reporter.remember(memory)
        self.memory = memory
