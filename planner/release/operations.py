"""What a user can ask of a release, and the intent that the state machine makes of it."""

from dataclasses import dataclass
from enum import Enum, StrEnum, auto

from planner.kube.objects import Ref
from planner.reasons import Reason


@dataclass(frozen=True, slots=True)
class ApplyInput:
    """Install or upgrade the release from the user's input."""


@dataclass(frozen=True, slots=True)
class RollBack:
    to: int | None = None  # With None, the state machine chooses the revision.
    keeps_secrets: bool = False  # Live Secrets keep their values.


@dataclass(frozen=True, slots=True)
class Restart:
    stamp: str  # The time to put on the pod templates, unless an earlier restart is being finished.
    only: frozenset[Ref] | None = None  # The workloads to restart. None means all of them.


@dataclass(frozen=True, slots=True)
class Repair:
    """Undo drift from the current revision. `--watch` does this while the latest input is one that failed."""


@dataclass(frozen=True, slots=True)
class Uninstall:
    """Remove the release."""


Operation = ApplyInput | RollBack | Restart | Repair | Uninstall


class OperationKind(StrEnum):
    """An operation as the record and `history` name it."""

    INSTALL = "install"
    UPGRADE = "upgrade"
    ROLLBACK = "rollback"
    RESTART = "restart"
    REPAIR = "repair"
    UNINSTALL = "uninstall"


@dataclass(frozen=True, slots=True)
class FromInput:
    """The desired objects are rendered from the user's input."""


@dataclass(frozen=True, slots=True)
class FromRevision:
    """The desired objects are those of a stored revision."""

    number: int | None  # None means the newest applied revision that differs from the current one.
    keeps_secrets: bool = False


@dataclass(frozen=True, slots=True)
class FromLiveWorkloads:
    """The desired objects are the workloads as they run now, with a stamp on their pod templates."""

    stamp: str
    only: frozenset[Ref] | None = None


@dataclass(frozen=True, slots=True)
class HooksOnly:
    """No object is desired. Only the hooks of a stored revision run."""

    revision: int


@dataclass(frozen=True, slots=True)
class FromUndoLog:
    """The desired objects are the live ones as they were before a change that failed."""


Source = FromInput | FromRevision | FromLiveWorkloads | HooksOnly | FromUndoLog


class Prune(Enum):
    """Which objects of the inventory an intent removes."""

    NOTHING = auto()
    UNWANTED = auto()  # Those that are not among the desired objects.
    EVERYTHING = auto()  # All of them, and then the record.


@dataclass(frozen=True, slots=True, kw_only=True)
class Intent:
    """What to do, in terms that the planner can follow without knowing which operation was asked for."""

    kind: OperationKind
    source: Source
    command: str  # The subcommand that finishes it, for messages.
    hook_event: str | None  # Helm's word after `pre-` and `post-`. With None, no hook runs.
    prune: Prune
    undoes_drift_only: bool = False  # Nobody asked for it, so it leaves alone what a restore would leave alone.

    @property
    def removes_release(self) -> bool:
        return self.prune is Prune.EVERYTHING

    @property
    def restarts_pods(self) -> bool:
        """Whether new pods are the aim itself, so that even a DaemonSet that declares OnDelete gets them."""
        return isinstance(self.source, FromLiveWorkloads)

    @property
    def is_restore(self) -> bool:
        return isinstance(self.source, FromUndoLog)

    @property
    def applies_input(self) -> bool:
        """Whether the user's input is what is wanted. Only an input says how to reach the target clusters."""
        return isinstance(self.source, FromInput)


@dataclass(frozen=True, slots=True)
class Refusal:
    """Why an operation cannot begin in the release's present state."""

    reason: Reason
    problem: str
    remedy: str
