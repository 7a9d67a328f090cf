"""A finding: one problem that the doctor reports, with its cause, its evidence and the next step."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from planner.health.verdict import DEFAULT_GRACE
from planner.wording import listed

# The seconds after which an operation that reports no error counts as stuck.
STUCK_AFTER = DEFAULT_GRACE
_MOST_NAMED = 3


class Cause(StrEnum):
    """The cause of a finding, in the order in which to fix them: an earlier one can bring about a later one."""

    ROLLOUT_STALLED = "rollout-stalled"
    ATTACHER_DOWN = "attacher-down"
    NODE_GONE = "node-gone"
    NODE_NOT_READY = "node-not-ready"
    NOT_REGISTERED = "driver-not-registered"
    STALE_REGISTRATION = "stale-registration"
    UNMOUNT_STUCK = "unmount-stuck"
    DETACH_ERROR = "detach-error"
    DETACH_STUCK = "detach-stuck"
    TWO_NODES = "wanted-on-two-nodes"
    ATTACH_ERROR = "attach-error"
    ATTACH_STUCK = "attach-stuck"
    MOUNT_ERROR = "mount-error"
    DEAD_MOUNT = "dead-mount"
    NOT_PROVISIONED = "not-provisioned"
    UNSCHEDULABLE = "unschedulable"
    CONTAINER = "container"
    ROLLOUT_UNFINISHED = "rollout-unfinished"
    STALE_EVENT = "stale-event"


@dataclass(frozen=True, slots=True, kw_only=True)
class Diagnosis:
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
        """Whether the problem exists at present, as opposed to being a stale event."""
        return self.cause is not Cause.STALE_EVENT


def distinct(names: Iterable[str]) -> tuple[str, ...]:
    """Returns the names sorted, without repeats and without the empty one."""
    return tuple(sorted(set(names) - {""}))


def with_noun(noun: str, names: Iterable[str]) -> str:
    """Returns a phrase such as "volume a" or "volumes a, b, c and 4 more"."""
    unique = list(distinct(names))
    return f"{noun}{'' if len(unique) == 1 else 's'} {listed(unique, _MOST_NAMED)}"
