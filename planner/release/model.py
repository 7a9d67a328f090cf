"""A release's states as values, and what goes into and comes out of the transitions in release/state.py."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from planner.kube.objects import Ref
from planner.reasons import Reason
from planner.release.operations import Intent
from planner.release.record import Record, RevisionInfo, Transaction


@dataclass(frozen=True, slots=True)
class Absent:
    """Nothing is installed. The record is stored only if it has the history of a first attempt that was undone."""

    record: Record


@dataclass(frozen=True, slots=True)
class Deployed:
    record: Record
    # The halted transaction that `refresh` has just committed. The same command acknowledges it, and starts no other.
    recovered: Transaction | None = None

    @property
    def pending_prune(self) -> frozenset[Ref]:
        return self.record.current.pending_prune if self.record.current else frozenset()


@dataclass(frozen=True, slots=True)
class Applying:
    """A run is writing the transaction's target, or was interrupted while it did."""

    record: Record
    transaction: Transaction


@dataclass(frozen=True, slots=True)
class Paused:
    record: Record
    transaction: Transaction


@dataclass(frozen=True, slots=True)
class Halted:
    record: Record
    transaction: Transaction
    is_fully_written: bool = False  # Only a gate was left, so the transaction commits if its pods recover.
    template_hashes: Mapping[Ref, str] = field(default_factory=dict)  # Of the workloads, as the run left them.
    edited: Ref | None = None  # A workload that someone has changed since, as with `kubectl rollout undo`.
    cause: Reason | None = None

    @property
    def has_failed_check(self) -> bool:
        """Healthy pods do not show that such a failure is over. Only another run can, by checking again."""
        return self.cause in (Reason.VOLUME_CHECK_FAILED, Reason.MOUNT_FAILING, Reason.CHECK_COMMAND_FAILED)


@dataclass(frozen=True, slots=True)
class Restoring:
    """A run is undoing the transaction, or was interrupted while it did."""

    record: Record
    transaction: Transaction
    culprit: Ref


@dataclass(frozen=True, slots=True)
class Uninstalling:
    record: Record
    transaction: Transaction


Open = Applying | Paused | Halted | Restoring | Uninstalling
ReleaseState = Absent | Deployed | Open


@dataclass(frozen=True, slots=True, kw_only=True)
class Observation:
    """What `refresh` needs to know of the cluster."""

    record_uid: str | None = None
    member_uids: Mapping[Ref, str] = field(default_factory=dict)  # Of the live objects that have the release's label.
    highest_revision: int = 0  # Among the revisions' Secrets.
    template_hashes: Mapping[Ref, str] = field(default_factory=dict)
    is_healthy: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class Proposal:
    """What `prepare` needs to know of the rendered release."""

    info: RevisionInfo
    digest: str
    grace: float
    timeout: float
    one_way: bool = False
    from_revision: int | None = None
    is_other_change: bool = False  # Even if its digest is the open transaction's, as when only a Secret differs.
    finds_workloads: bool = False  # Some of its workloads run already, so this is no first install.


@dataclass(frozen=True, slots=True, kw_only=True)
class Attempt:
    """An intent with its transaction: all that planning needs to know of the life cycle."""

    intent: Intent
    state: Applying | Restoring | Uninstalling  # As it will be stored, if the plan runs.
    earlier: ReleaseState
    is_resumed: bool = False  # It goes on with the earlier state's transaction.

    @property
    def follows_unfinished(self) -> bool:
        return isinstance(self.earlier, Open)


def transaction_of(state: ReleaseState) -> Transaction | None:
    return state.transaction if isinstance(state, Open) else None


def transactions_of(state: ReleaseState) -> Iterator[Transaction]:
    """Yields the open transaction, and then each paused one that it was begun on top of."""
    transaction = transaction_of(state)
    while transaction:
        yield transaction
        transaction = transaction.paused_before


def adopted_in(state: ReleaseState) -> dict[Ref, str | None]:
    """Returns the objects that were adopted since the last commit, which are not yet ours to delete."""
    return {ref: owner for each in transactions_of(state) for ref, owner in each.undo.adopted.items()}


def in_force(state: ReleaseState) -> RevisionInfo:
    """Returns the revision whose rules apply to the live objects: the one being written, or else the current one."""
    return state.transaction.target if isinstance(state, Open) else state.record.current or RevisionInfo()


def revisions_in_play(state: ReleaseState) -> list[RevisionInfo]:
    """Returns every revision that some live object may have come from, oldest first."""
    targets = [transaction.target for transaction in transactions_of(state)]
    return [*filter(None, [state.record.current]), *reversed(targets)]
