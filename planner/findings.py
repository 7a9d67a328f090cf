"""What a check can find: a reason not to write, or something that the user should know."""

from dataclasses import dataclass

from planner.kube.objects import Ref
from planner.reasons import Reason


@dataclass(frozen=True, slots=True)
class Blocker:
    """A reason not to write. `--accept` waives it by its id; one with no id cannot be waived."""

    reason: Reason
    message: str
    id: str | None = None
    subject: Ref | None = None  # The one object whose write or deletion it is about, if there is one.


@dataclass(frozen=True, slots=True)
class Notice:
    """A warning. It never stops a run."""

    reason: Reason
    message: str


Finding = Blocker | Notice
