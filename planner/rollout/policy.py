"""How a workload's pods may be replaced, and when the new ones count as good."""

from dataclasses import dataclass

from planner.health.verdict import DEFAULT_GRACE


@dataclass(frozen=True, slots=True, kw_only=True)
class Policy:
    soak: float = 0  # How long a new pod must stay healthy to prove its template.
    grace: float = DEFAULT_GRACE  # How long a crash loop or a pull error may last.

    # The rest applies to DaemonSets only.
    replaces_pods: bool = False  # If not, the DaemonSet's own controller does, and the rollout only watches.
    pause_after_canary: bool = False
    chosen: frozenset[str] | None = None  # The only nodes to roll. None means all of them.
    skipped: frozenset[str] = frozenset()  # Nodes that are neither rolled nor counted against the budget.
    unhealthy_before: frozenset[str] = frozenset()  # Nodes whose failures are not blamed on the new template.
    spared: frozenset[str] = frozenset()  # The UIDs of pods that stay, whatever their template.
    drain_driver: str | None = None  # The CSI driver whose volumes' users must leave a node before its pod does.
