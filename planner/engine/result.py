"""How a run ended."""

from dataclasses import dataclass

from planner.health.verdict import Health
from planner.kube.objects import Ref
from planner.reasons import Reason

_SUCCESSES = (Reason.APPLIED, Reason.NOTHING_TO_CHANGE, Reason.UNINSTALLED, Reason.PAUSED, Reason.NODES_LEFT)


@dataclass(frozen=True, slots=True)
class Result:
    state: Health
    reason: Reason
    message: str
    details: tuple[str, ...] = ()  # Such as a failed pod's events and last log lines.
    cause: Reason | None = None  # Why a step failed, if one did.
    culprit: Ref | None = None  # The object of that step.
    health: Health | None = None  # What `status` says now, where that differs from the state of this run.

    @property
    def is_success(self) -> bool:
        """Whether the run did what it was asked to, as far as the nodes could be reached."""
        return self.reason in _SUCCESSES
