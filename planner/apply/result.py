"""How a run ended."""

from dataclasses import dataclass

from planner.cluster.errors import Forbidden, Invalid
from planner.errors import PlannerError
from planner.health.verdict import Health
from planner.kube.objects import Ref


@dataclass(frozen=True, slots=True)
class Result:
    state: Health
    message: str
    details: tuple[str, ...] = ()
    is_unfinished: bool = False  # It began to write and did not get to where it was asked to.
    is_paused: bool = False
    is_interrupted: bool = False
    is_refused: bool = False  # The server said no, and would say so again.
    culprit: Ref | None = None  # The object whose gate failed.
    health: Health | None = None  # What `status` says, where that is not the state of this run.


def stopped_by(error: PlannerError, message: str) -> Result:
    return Result(Health.FAILED, message, is_unfinished=True, is_refused=isinstance(error, Forbidden | Invalid))
