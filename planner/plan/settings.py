"""What the user chose about how a plan runs."""

from dataclasses import dataclass
from fnmatch import fnmatchcase

from planner.health.verdict import DEFAULT_GRACE, DEFAULT_TIMEOUT
from planner.kube.objects import Ref
from planner.render.release import BundleRules

DEFAULT_SOAK = 10.0


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings:
    accept: tuple[str, ...] = ()
    timeout: float = DEFAULT_TIMEOUT
    grace: float = DEFAULT_GRACE
    soak: float | None = None
    pause_after_canary: bool = False
    nodes: str | None = None  # A label selector.
    native: bool = False  # Leave DaemonSets to their controller.
    restore: bool = True

    def accepts(self, blocker_id: str | None) -> bool:
        """A bare `*`, given to get past other blockers, is no request to delete data."""
        if blocker_id is None:
            return False
        prefix = "delete:" if blocker_id.startswith("delete:") else ""
        return any(pattern.startswith(prefix) and fnmatchcase(blocker_id, pattern) for pattern in self.accept)

    def accepts_deleting(self, ref: Ref) -> bool:
        return self.accepts(f"delete:{ref.id}")

    def soak_under(self, rules: BundleRules) -> float:
        return max(DEFAULT_SOAK, rules.soak or 0) if self.soak is None else self.soak
