"""The events that move a release from one state to the next. release/state.py says what each one does."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from planner.health.canary import Canary
from planner.kube.objects import Ref
from planner.reasons import Reason
from planner.release.record import Author, Inventory, Progress, UndoLog


@dataclass(frozen=True, slots=True, kw_only=True)
class Started:
    """A plan is about to make its first write."""

    at: str
    inventory: Inventory  # All that is wanted, and all that is still ours.
    retained: frozenset[Ref]
    pending_prune: frozenset[Ref]
    undo: UndoLog
    progress: Progress
    author: Author = Author()  # noqa: RUF009 - a tuple cannot change.


@dataclass(frozen=True, slots=True, kw_only=True)
class Confirmed:
    """The cluster and the current revision already match what was asked for."""

    inventory: Inventory
    retained: frozenset[Ref]
    pending_prune: frozenset[Ref]
    is_input: bool  # Whether what was asked for was an input, as against a restart or a repair.


@dataclass(frozen=True, slots=True)
class HookFinished:
    key: str


@dataclass(frozen=True, slots=True)
class GatePassed:
    ref: Ref


@dataclass(frozen=True, slots=True)
class CanariesChanged:
    ref: Ref
    canaries: tuple[Canary, ...]


@dataclass(frozen=True, slots=True)
class Wrote:
    """Steps have written some objects, and have deleted or disowned others."""

    uids: Mapping[Ref, str]
    removed: Collection[Ref]


@dataclass(frozen=True, slots=True)
class Finished:
    """Every step is done, but for the deletions that must wait for nodes that the run could not reach."""

    message: str
    pending_prune: frozenset[Ref] = frozenset()


@dataclass(frozen=True, slots=True)
class PauseReached:
    """The run has come to where the user asked it to stop."""

    message: str


@dataclass(frozen=True, slots=True)
class GaveUp:
    """A step has failed, and nothing is restored, or nothing more."""

    message: str
    is_fully_written: bool = False
    template_hashes: Mapping[Ref, str] = field(default_factory=dict)
    cause: Reason | None = None


@dataclass(frozen=True, slots=True)
class RestoreStarted:
    message: str  # Why the change failed.
    culprit: Ref
    inventory: Inventory


@dataclass(frozen=True, slots=True)
class RestoreFinished:
    retained: frozenset[Ref]  # What the failed change created, and the restore keeps.


Advance = HookFinished | GatePassed | CanariesChanged | Wrote  # These leave the release in the state that it is in.
Milestone = Started | Confirmed | Advance | Finished | PauseReached | GaveUp | RestoreStarted | RestoreFinished
