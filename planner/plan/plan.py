"""A plan: everything that an apply will do, worked out before it does any of it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto

from planner.diff.change import Action, Change
from planner.diff.ownership import OwnershipPolicy
from planner.errors import Blocker
from planner.kube.objects import Address, Manifest, Ref
from planner.kube.pods import is_rolling
from planner.plan.settings import Settings
from planner.plan.snapshot import Snapshot
from planner.release.record import Member, Operation
from planner.render.release import RenderedRelease


class Mode(StrEnum):
    NODES = "node-by-node"
    NATIVE = "native"
    STAGED = "staged"  # The workload itself says that its pods stay as they are.


@dataclass(frozen=True, slots=True)
class Wave:
    label: str
    nodes: tuple[str, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class Rollout:
    """How a workload's running pods are replaced."""

    mode: Mode
    pods: int
    at_once: int  # The most healthy pods that are down together.
    budget: str  # Where that number comes from.
    cause: str
    waves: tuple[Wave, ...] = ()
    left: tuple[str, ...] = ()  # Nodes that keep their old pod in this run.
    skipped: frozenset[str] = frozenset()  # Neither rolled nor counted.
    chosen: frozenset[str] | None = None
    damaged: frozenset[str] = frozenset()  # Unwell before, for a reason of their own.
    driver: str | None = None
    drain: bool = False


class Task(Enum):
    WRITE = auto()
    WAIT = auto()  # Only the gate, as for what an interrupted run had already written.
    HOOK = auto()
    DELETE = auto()
    UNFINALIZE = auto()


@dataclass(frozen=True, slots=True, kw_only=True)
class Step:
    task: Task
    action: Action | None
    address: Address
    desired: Manifest = field(default_factory=dict, repr=False)
    live: Manifest | None = field(default=None, repr=False)
    ownership: OwnershipPolicy = field(default_factory=OwnershipPolicy)
    batch: int = 0  # A phase's steps of one batch run side by side.
    gate: str | None = None  # What must hold before the next phase.
    rollout: Rollout | None = None
    note: str | None = None

    @property
    def ref(self) -> Ref:
        return self.address.ref


@dataclass(frozen=True, slots=True)
class Phase:
    name: str
    steps: tuple[Step, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class Plan:
    snapshot: Snapshot = field(repr=False)
    settings: Settings
    changes: tuple[Change, ...]
    phases: tuple[Phase, ...]
    blockers: tuple[Blocker, ...]
    accepted: tuple[Blocker, ...]
    warnings: tuple[str, ...]
    kept: tuple[Ref, ...]
    members: Mapping[Ref, Member] = field(default_factory=dict, repr=False)  # The inventory before the first write.
    is_idle: bool  # Not even the record needs writing.

    @property
    def release(self) -> RenderedRelease:
        return self.snapshot.release

    @property
    def soak(self) -> float:
        return self.settings.soak_under(self.release.rules)

    @property
    def is_estimate(self) -> bool:
        return any(comparison.estimated for comparison in self.snapshot.comparisons)

    @property
    def may_restore(self) -> bool:
        """Whether there is an earlier state to return to if the new pods are bad."""
        has_way_back = self.snapshot.operation not in (Operation.INSTALL, Operation.UNINSTALL)
        return self.settings.restore and has_way_back and not self.release.one_way

    @property
    def restarting(self) -> frozenset[Ref]:
        """The workloads that get new pods, in this run or in the unfinished one before it."""
        own = {s.ref for s in self.steps() if is_rolling(s.ref) and (s.rollout or s.action is Action.CREATE)}
        return frozenset(own).union(self.snapshot.attempt.restarting if self.snapshot.attempt else ())

    def steps(self) -> Iterator[Step]:
        return (step for phase in self.phases for step in phase.steps)
