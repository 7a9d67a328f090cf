"""What the doctor says."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from planner.health.verdict import DEFAULT_GRACE

# How long a step that reports no error may take before it counts as stuck.
PATIENCE = DEFAULT_GRACE
_NAMED = 3


class Cause(StrEnum):
    """In the order to deal with them: an earlier one can be behind a later one."""

    ATTACHER_DOWN = "attacher-down"
    NODE_GONE = "node-gone"
    NODE_NOT_READY = "node-not-ready"
    NOT_REGISTERED = "driver-not-registered"
    DETACH_ERROR = "detach-error"
    DETACH_STUCK = "detach-stuck"
    TWO_NODES = "wanted-on-two-nodes"
    ATTACH_ERROR = "attach-error"
    ATTACH_STUCK = "attach-stuck"
    MOUNT_ERROR = "mount-error"
    NOT_PROVISIONED = "not-provisioned"
    UNSCHEDULABLE = "unschedulable"
    CONTAINER = "container"
    STALE_EVENT = "stale-event"


@dataclass(frozen=True, slots=True, kw_only=True)
class Finding:
    cause: Cause
    driver: str  # Empty if the volume is not a CSI driver's, or could not be read.
    summary: str  # One line.
    next_step: str
    evidence: tuple[str, ...] = ()
    volumes: tuple[str, ...] = ()
    nodes: tuple[str, ...] = ()
    pods: tuple[str, ...] = ()  # As namespace/name.

    @property
    def live(self) -> bool:
        return self.cause is not Cause.STALE_EVENT


def distinct(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(set(names) - {""}))


def some(noun: str, names: Iterable[str]) -> str:
    """As in "volume a" or "volumes a, b, c and 4 more"."""
    listed = distinct(names)
    more = f" and {len(listed) - _NAMED} more" if len(listed) > _NAMED else ""
    return f"{noun}{'' if len(listed) == 1 else 's'} {', '.join(listed[:_NAMED])}{more}"
