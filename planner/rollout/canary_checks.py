"""The checks of one canary's pod, in order: the held mount, the volume check and the user's command."""

from collections.abc import Callable

from planner.events import Event, EventType
from planner.health.canary import Canary
from planner.health.daemonset import NodeState
from planner.kube.objects import Manifest, Ref, name_of, uid_of
from planner.reasons import Reason
from planner.rollout.check_command import RunningCommand
from planner.rollout.context import Context
from planner.rollout.failure import StepError
from planner.rollout.held_mount import HeldMount
from planner.rollout.policy import CheckCommand
from planner.rollout.volume_check import CheckResult, Proof, VolumeProbe, failure_message, judged


class CanaryChecks:
    """They begin again for each new pod, and after a kill."""

    def __init__(
        self,
        context: Context,
        daemonset: Ref,
        canary: Canary,
        state: NodeState,
        *,
        hold: HeldMount | None,
        probe: VolumeProbe | None,
        command: CheckCommand | None,
    ) -> None:
        assert state.pod
        self.pod = uid_of(state.pod)
        self.doubt: CheckResult | None = None  # What has not passed, and does not speak against the change.
        self.wants_other_node = False  # Another node could settle that doubt.
        self._context, self._ref, self._canary, self._state = context, daemonset, canary, state
        self._plugin: Manifest = state.pod
        self._hold, self._probe, self._command = hold, probe, command
        self._running: RunningCommand | None = None
        self._left: list[Callable[[], str | None]] = [self._end_hold, self._check_volume, self._run_command]

    def advance(self) -> str | None:
        """Returns what they wait for, or None when all are done. Raises StepError if one fails."""
        while self._left:
            if waiting := self._left[0]():
                return waiting
            self._left.pop(0)
        return None

    def stop(self) -> None:
        if self._running:
            self._running.stop()

    def _end_hold(self) -> str | None:
        if self._hold is None:
            return None
        if (outcome := self._hold.end()) is None:
            return f"checking the mount that was held across the restart on {self._state.name}"
        if outcome.proof is Proof.BROKEN:
            raise self._failure(outcome)
        if outcome.proof is not Proof.WORKS:
            self.doubt, self.wants_other_node = outcome, True
        return None

    def _check_volume(self) -> str | None:
        if self._probe is None:
            return None
        if (outcome := self._probe.run(hurries=bool(self._canary.baseline))) is None:
            return self._probe.message
        outcome = judged(outcome, self._canary)
        if outcome.proof is Proof.BROKEN and self._canary.baseline:
            raise self._failure(outcome)
        if outcome.proof is not Proof.WORKS:
            self.doubt, self.wants_other_node = outcome, outcome.proof is Proof.BROKEN
        elif self.doubt is None:
            message = f"a volume mounts and unmounts on {self._state.name}"
            self._context.emit(Event(EventType.CHECK, Reason.STORAGE_PROVED, message, self._ref))
        return None

    def _run_command(self) -> str | None:
        context, node = self._context, self._state.name
        if self._command is None:
            return None
        if self._running is None:
            context.emit(Event(EventType.CHECK, Reason.RUNNING_CHECK, f"running your check on {node}", self._ref))
            self._running = RunningCommand(self._command, node, name_of(self._plugin), context.clock, context.timeout)
        if not self._running.has_ended():
            return f"your check of {node} is running"
        if problem := self._running.problem:
            error = StepError(
                self._ref, Reason.CHECK_COMMAND_FAILED, f"--check-command for {node} {problem}", is_curable=True
            )
            error.output = self._running.last_lines
            raise error
        return None

    def _failure(self, outcome: CheckResult) -> StepError:
        message = failure_message(self._state.name, outcome, self._plugin)
        return StepError(self._ref, Reason.VOLUME_CHECK_FAILED, message, self._state.blaming(message), is_curable=True)
