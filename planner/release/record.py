"""A release's record: what belongs to it, and how far the last attempt came. It holds no Secret value."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from planner.kube.objects import Address, Ref
from planner.render.release import BundleRules


class Member(NamedTuple):
    address: Address
    uid: str | None  # None from just before the object is created until its UID is recorded.


class Operation(StrEnum):
    INSTALL = "install"
    UPGRADE = "upgrade"
    ROLLBACK = "rollback"
    RESTART = "restart"
    UNINSTALL = "uninstall"


class Outcome(StrEnum):
    UNFINISHED = "unfinished"  # Running now, or interrupted.
    PAUSED = "paused"
    HALTED = "halted"
    RESTORED = "restored"
    APPLIED = "applied"


@dataclass(frozen=True, slots=True, kw_only=True)
class Attempt:
    """An operation that has begun to write and has not ended as applied or restored."""

    revision: int
    operation: Operation
    version: str | None
    digest: str  # Of what it applies, Secret values aside. A rerun with the same digest resumes it.
    grace: float
    timeout: float
    outcome: Outcome = Outcome.UNFINISHED
    touched: frozenset[Ref] = frozenset()  # A rerun gates on these, even if they are already written.
    restarting: frozenset[Ref] = frozenset()
    unwritten: int = 0  # Steps that a pause or a halt left undone.
    pods_left: Mapping[Ref, str] = field(default_factory=dict)  # A digest of each workload as it was left then.
    damaged: Mapping[Ref, frozenset[str]] = field(default_factory=dict)  # Nodes that were unwell before it began.
    hooks_done: frozenset[str] = frozenset()
    expiring: Mapping[Ref, str] = field(default_factory=dict)  # As the record's, for the Jobs that it has run.
    adopted: frozenset[Ref] = frozenset()  # By it, or by the unfinished attempts before it.
    restarted_at: str | None = None  # A restart's stamp.
    returning_to: int | None = None  # A rollback's revision.


@dataclass(frozen=True, slots=True, kw_only=True)
class Record:
    name: str
    namespace: str
    bundle: str | None = None
    version: str | None = None
    revision: int = 0  # The last one applied in full; 0 until there is one.
    attempts: int = 0  # The highest revision number given out.
    members: Mapping[Ref, Member] = field(default_factory=dict)
    kept: frozenset[Ref] = frozenset()  # Members that have left the input, and are not deleted.
    # Jobs that have completed and delete themselves, each with a digest. The same Job is not run again.
    expiring: Mapping[Ref, str] = field(default_factory=dict)
    rules: BundleRules = field(default_factory=BundleRules)
    hooks_digest: str | None = None
    attempt: Attempt | None = None
