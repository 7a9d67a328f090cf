"""A run's volume checks: those that are steps of their own, what they all have shown, and their clean-up."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from planner.errors import PlannerError
from planner.events import Event, EventType
from planner.health.canary import Canary
from planner.kube.objects import Ref
from planner.plan.plan import Plan
from planner.plan.steps import CheckVolume
from planner.reasons import Reason
from planner.release.milestones import CanariesChanged, Milestone
from planner.rollout.canary_log import CanaryLog
from planner.rollout.context import Context
from planner.rollout.failure import StepError
from planner.rollout.volume_check import Proof, VolumeProbe, await_leftovers, delete_checks, failure_message, judged
from planner.rollout.volume_check_job import Purpose

_KUBELETS_BACK_OFF = 150.0  # A kubelet waits for up to 2 minutes between its tries to unmount.
_A_MOMENT = 10.0


class VolumeChecks:
    def __init__(self, context: Context, plan: Plan, save: Callable[[Milestone], None]) -> None:
        self._context, self._plan, self._save = context, plan, save
        self._logs: dict[Ref, CanaryLog] = {}
        self._plugins = {Ref.of(step.plugin) for step in plan.steps() if isinstance(step, CheckVolume)}
        self._plugins |= {step.ref for step in plan.steps() if step.gate and step.gate.policy.volume_check}

    @property
    def doubts(self) -> list[str]:
        """The reasons why storage is not proved."""
        return [*self._plan.storage_doubts, *(why for log in self._logs.values() for why in log.why_not_proved())]

    def log_of(self, daemonset: Ref) -> CanaryLog:
        if daemonset not in self._logs:
            earlier, store = self._plan.basis.canaries_of(daemonset), partial(self._store, daemonset)
            self._logs[daemonset] = CanaryLog(daemonset, earlier, store, self._context.emit)
        return self._logs[daemonset]

    def run(self, step: CheckVolume, wait: Callable[[Callable[[], bool]], None]) -> None:
        """`wait` calls its argument whenever the cluster changes, until that returns True."""
        context, log = self._context, self.log_of(Ref.of(step.plugin))
        probe = VolumeProbe(context, step.plugin, step.check, step.node, step.purpose, self._plan.settings.grace)
        has_passed_before = step.purpose is Purpose.FINAL and bool(log.on(step.node).baseline)

        def has_ended() -> bool:
            if (outcome := probe.run(hurries=has_passed_before)) is None:
                context.emit(Event(EventType.WAITING, Reason.CHECKING_VOLUME, probe.message, step.tests))
                return False
            outcome = judged(outcome, log.on(step.node)) if has_passed_before else outcome
            if outcome.proof is Proof.BROKEN and has_passed_before:
                message = failure_message(step.node, outcome, None)
                raise StepError(step.tests, Reason.VOLUME_CHECK_FAILED, message, is_curable=True)
            if step.purpose is Purpose.BASELINE:
                log.put_baseline(step.node, outcome)
            elif outcome.proof is not Proof.WORKS:
                log.doubt(step.node, outcome)
            if outcome.proof is Proof.WORKS:
                reason = Reason.STORAGE_PROVED if step.purpose is Purpose.FINAL else Reason.GATE_PASSED
                message = f"a volume mounts and unmounts on {step.node} ({step.purpose})"
                context.emit(Event(EventType.PASSED, reason, message, step.tests))
            return True

        wait(has_ended)

    def delete(self, context: Context) -> None:
        """If this fails, each Job's own deadline removes it."""
        for plugin in sorted(self._plugins):
            with suppress(PlannerError):
                delete_checks(context, plugin)

    def await_clean_up(self, *, is_patient: bool) -> None:
        """The outcome is settled by now, and an interrupt or an error while waiting must not take its place."""
        with suppress(KeyboardInterrupt, PlannerError):
            for plugin in sorted(self._plugins):
                await_leftovers(self._context, plugin, _KUBELETS_BACK_OFF if is_patient else _A_MOMENT)

    def _store(self, daemonset: Ref, canaries: tuple[Canary, ...]) -> None:
        self._save(CanariesChanged(daemonset, canaries))
