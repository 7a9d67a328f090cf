"""The values that a release's record is made of. None of them holds a Secret's value."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from planner.health.canary import Canary
from planner.kube.objects import Address, Ref
from planner.release.operations import OperationKind
from planner.render.release import BundleRules


class InventoryEntry(NamedTuple):
    address: Address
    uid: str | None  # None from just before the object is created until its UID is recorded.


Inventory = Mapping[Ref, InventoryEntry]
# Objects that were someone else's, each with the id of the ApplySet that it was part of, if any.
Adopted = Mapping[Ref, str | None]


class Outcome(StrEnum):
    UNFINISHED = "unfinished"  # It is running now, or was interrupted.
    PAUSED = "paused"
    HALTED = "halted"
    RESTORED = "restored"
    APPLIED = "applied"

    @property
    def is_final(self) -> bool:
        return self in (Outcome.APPLIED, Outcome.RESTORED)


class Author(NamedTuple):
    """Who began a change, and why. What is not known is empty."""

    user: str = ""  # The API server's name for the credentials.
    commit: str = ""
    note: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class HistoryEntry:
    revision: int
    operation: OperationKind
    outcome: Outcome
    version: str | None
    started: str
    message: str = ""
    author: Author = Author()  # noqa: RUF009 - a tuple cannot change.


@dataclass(frozen=True, slots=True, kw_only=True)
class RevisionInfo:
    """What the record keeps of one revision, so that `status` and `diff` need not read the revision's Secret."""

    number: int = 0
    bundle: str | None = None
    version: str | None = None
    rules: BundleRules = field(default_factory=BundleRules)
    hooks_digest: str | None = None
    # The digest of each Job that deletes itself when it ends. While the digest stays, the Job is not run again.
    ttl_jobs: Mapping[Ref, str] = field(default_factory=dict)
    retained: frozenset[Ref] = frozenset()  # In the inventory but not in this revision, and kept on purpose.
    pending_prune: frozenset[Ref] = frozenset()  # To be pruned once no node runs an old pod.


@dataclass(frozen=True, slots=True, kw_only=True)
class UndoLog:
    """The record's part of an undo log. The objects as they were are in a Secret, since they may be Secrets."""

    secret: str | None = None  # None until the first write is about to be made.
    adopted: Adopted = field(default_factory=dict)  # Until the commit, these are disowned and never deleted.
    is_lost: bool = False  # Someone deleted the Secret, so the earlier state is no longer known.


@dataclass(frozen=True, slots=True, kw_only=True)
class Progress:
    """What a later run must know of earlier ones, and cannot see in the cluster."""

    gated: frozenset[Ref] = frozenset()  # A later run waits for these, even if it finds them written already.
    restarting: frozenset[Ref] = frozenset()  # The workloads that get new pods.
    # The workloads that must restart for a changed Secret or ConfigMap, each with the stamp that does so.
    reconfigured: Mapping[Ref, str] = field(default_factory=dict)
    completed_ttl_jobs: Mapping[Ref, str] = field(default_factory=dict)
    # For each DaemonSet, the nodes whose pod was failing before the change, which is then not to blame.
    unhealthy_before: Mapping[Ref, frozenset[str]] = field(default_factory=dict)
    finished_hooks: frozenset[str] = frozenset()
    # For each DaemonSet. They belong to the transaction's input, and no other transaction inherits them.
    canaries: Mapping[Ref, tuple[Canary, ...]] = field(default_factory=dict)


@dataclass(frozen=True, slots=True, kw_only=True)
class Transaction:
    """An operation that has begun to write, and has been neither committed nor undone."""

    operation: OperationKind
    target: RevisionInfo
    digest: str  # Of what it applies, without the values of Secrets.
    grace: float
    timeout: float
    undo: UndoLog = field(default_factory=UndoLog)
    progress: Progress = field(default_factory=Progress)
    one_way: bool = False
    is_from_nothing: bool = False  # Nothing ran before it, or it took over from an uninstall: there is no way back.
    restart_stamp: str | None = None
    from_revision: int | None = None  # The revision that a rollback returns to.
    has_paused: bool = False  # A run of it exited 0, so the restore of another input must not undo it.
    paused_before: "Transaction | None" = None  # The paused transaction to which a restore of this one returns.


@dataclass(frozen=True, slots=True, kw_only=True)
class Record:
    """What every state of a release has."""

    name: str
    namespace: str
    uid: str | None = None  # The record's own, as last seen. Another UID shows a restore from a backup.
    current: RevisionInfo | None = None  # The last revision that was committed.
    last_revision: int = 0  # The highest number that has been given out.
    inventory: Inventory = field(default_factory=dict)
    history: tuple[HistoryEntry, ...] = ()
    failed_attempt: int | None = None  # The revision that was restored, until another input is applied.

    @property
    def revision(self) -> int:
        return self.current.number if self.current else 0

    @property
    def version(self) -> str | None:
        return self.current.version if self.current else None

    def history_entry(self, revision: int | None) -> HistoryEntry | None:
        return next((entry for entry in self.history if entry.revision == revision), None)
