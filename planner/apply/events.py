"""What a run says as it goes. Printers format these; nothing in this package prints."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

from planner.health.verdict import Health
from planner.kube.objects import Ref


class Kind(StrEnum):
    NOTE = "note"
    PHASE = "phase"
    WROTE = "wrote"
    WAITING = "waiting"
    NODES = "nodes"  # Pods are being replaced on these.
    PASSED = "passed"  # A gate.
    WARNING = "warning"
    RESULT = "result"


@dataclass(frozen=True, slots=True)
class Event:
    kind: Kind
    message: str
    ref: Ref | None = None
    state: Health = Health.PROGRESSING  # Only the result is ever anything else.
    nodes: tuple[str, ...] = ()
    progress: tuple[int, int] | None = None  # Done, of how many.
    details: tuple[str, ...] = ()  # Such as a failed pod's events and last log lines.
    cluster: str | None = None  # A target's id.


Emit = Callable[[Event], None]
