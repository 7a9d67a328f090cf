"""How a workload's pods may be replaced, and when the new ones count as good."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field

from planner.health.canary import Canary
from planner.health.verdict import DEFAULT_GRACE
from planner.kube.objects import Manifest

# How long a plugin gets to unmount or detach a volume, where replacing that plugin may be the only cure.
STUCK_AFTER = 30.0


@dataclass(frozen=True, slots=True, kw_only=True)
class VolumeCheck:
    """The volume that proves a driver on a node. It has one of a class, a claim and an inline source."""

    storage_class: str | None = None
    claim: str | None = None
    inline: Manifest | None = None
    size: str = "1Gi"
    image: str | None = None  # One with a shell. Without it, nothing runs, and only the mount and unmount are proved.
    holds_mount: bool = False  # A mount is kept across the plugin's restart, and must work afterwards.

    @property
    def subject(self) -> str:
        if self.storage_class:
            return f"a new {self.size} volume of StorageClass {self.storage_class}"
        return f"the claim {self.claim}, read-only" if self.claim else "an inline volume, read-only"


@dataclass(frozen=True, slots=True)
class CheckCommand:
    """The user's own test of a canary."""

    text: str
    env: Mapping[str, str]


@dataclass(frozen=True, slots=True, kw_only=True)
class Policy:
    soak: float = 0  # How long a new pod must stay healthy, at first and again after a bad sign.
    grace: float = DEFAULT_GRACE  # How long a crash loop or a pull error may last.

    # The rest applies to DaemonSets only.
    replaces_pods: bool = False  # If not, the DaemonSet's own controller does, and the rollout only watches.
    pause_after_canary: bool = False
    chosen: frozenset[str] | None = None  # The only nodes to roll. None means all of them.
    skipped: frozenset[str] = frozenset()  # Nodes that are neither rolled nor counted against the budget.
    unhealthy_before: frozenset[str] = frozenset()  # Nodes whose failures are not blamed on the new template.
    spared: frozenset[str] = frozenset()  # The UIDs of pods that stay, whatever their template.
    failed: frozenset[str] = frozenset()  # The UIDs of pods that go, whatever their template: they failed a check.
    drain_driver: str | None = None  # The CSI driver whose volumes' users must leave a node before its pod does.
    is_undoing: bool = False  # The old pods are a failed change's, and may be why a volume does not move.
    down_node_advice: str = "--accept skip-node:{node} goes on without it"  # For when that node spends the budget.

    canary_by: tuple[str, ...] = ()  # The node labels that make a pool.
    canary_soak: float = 0
    canaries: tuple[Canary, ...] = ()  # What earlier runs have stored for the same input.
    trusted_pools: frozenset[str] = frozenset()  # They need no canary, as when a restore finds earlier pods there.
    volume_check: VolumeCheck | None = None
    check_command: CheckCommand | None = None
    use: Mapping[str, int] = field(default_factory=dict)  # For each node: how much uses the driver there.
    mounted: frozenset[str] = frozenset()  # The driver's PersistentVolumes that pods had mounted before the change.

    @property
    def checks(self) -> frozenset[str]:
        """Names for what a canary must pass. They are stored, and so hold no command's text."""
        names = [self.volume_check.subject] if self.volume_check else []
        if self.check_command:
            names.append(f"command {hashlib.sha256(self.check_command.text.encode()).hexdigest()[:8]}")
        return frozenset(names)
