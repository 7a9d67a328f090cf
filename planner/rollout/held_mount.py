"""A mount that is made before a canary's plugin restarts, and must still work afterwards."""

from enum import Enum, auto

from planner.clock import Clock, Stopwatch
from planner.rollout.volume_check import CheckResult, Proof, VolumeProbe

# The pod uses its mount every second, so this is long enough for it to meet the new plugin.
_AFTER_RESTART = 4.0
NOT_HELD = CheckResult(Proof.CANNOT_TELL, "no mount was held across the plugin's restart")


class _State(Enum):
    MOUNTING = auto()
    HOLDING = auto()
    NOT_HOLDING = auto()


class HeldMount:
    def __init__(self, probe: VolumeProbe, clock: Clock) -> None:
        self.probe, self._clock, self._state = probe, clock, _State.MOUNTING
        self._since_restart: Stopwatch | None = None

    @classmethod
    def of_earlier_run(cls, probe: VolumeProbe, clock: Clock) -> "HeldMount":
        """Returns the hold that a kill has left running. A halt or an interrupt leaves none."""
        hold = cls(probe, clock)
        hold._state = _State.HOLDING if probe.take_over() else _State.NOT_HOLDING
        return hold

    def has_begun(self) -> bool:
        """Carries the mounting on, and returns whether that is over, well or badly."""
        if self._state is _State.MOUNTING and (outcome := self.probe.mount()):
            self._state = _State.HOLDING if outcome.proof is Proof.WORKS else _State.NOT_HOLDING
        return self._state is not _State.MOUNTING

    def end(self) -> CheckResult | None:
        """Sees that the mount still works, and that the new plugin can undo it. Returns None while it waits."""
        if self._state is not _State.HOLDING:
            return self.probe.remove() and NOT_HELD
        self._since_restart = self._since_restart or Stopwatch(self._clock)
        if self._since_restart.elapsed < _AFTER_RESTART or (outcome := self.probe.run(hurries=True)) is None:
            return None
        return outcome._replace(problem=f"a mount from before the restart: {outcome.problem}")
