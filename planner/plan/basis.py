"""What a plan is made from. A preflight check that needs to know more reads it for itself."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from planner.diff.change import Comparison
from planner.diff.release_diff import ReleaseDiff
from planner.health.canary import Canary
from planner.health.related import RelatedObjects
from planner.health.workloads import keeps_old_pods
from planner.kube.graph import DriverUsers, Surroundings
from planner.kube.node_rollout import by_daemonset
from planner.kube.objects import Manifest, Ref, dig
from planner.kube.pods import is_daemonset
from planner.plan.settings import Settings
from planner.release.contents import UndoEntries
from planner.release.model import Attempt, revisions_in_play
from planner.release.operations import Intent
from planner.release.record import Record, Transaction
from planner.render.release import BundleRules, RenderedRelease


@dataclass(frozen=True, slots=True)
class ClusterIdentity:
    name: str
    server: str  # Empty for a diff that was made without a cluster.
    uid: str | None  # That of kube-system, which lasts as long as the cluster. None if it cannot be read.

    def is_same_as(self, other: "ClusterIdentity") -> bool:
        """One cluster has many addresses, and one address may come to serve a new cluster, so the UID comes first."""
        return self.uid == other.uid if self.uid and other.uid else self.server == other.server


@dataclass(frozen=True, slots=True, kw_only=True)
class DriverStorage:
    """A CSI driver's volumes, as far as the credentials may read them."""

    classes: Sequence[Manifest] = ()  # All of the cluster's.
    volumes: Sequence[Manifest] = ()
    use: Mapping[str, int] = field(default_factory=dict)  # For each node: how many pods and attachments use the driver.
    mounted: frozenset[str] = frozenset()  # The names of the volumes that a pod has mounted.
    lacking_rights: tuple[str, ...] = ()  # Of those that the volume check needs.


@dataclass(frozen=True, slots=True, kw_only=True)
class Basis:
    cluster: ClusterIdentity
    attempt: Attempt
    diff: ReleaseDiff
    settings: Settings
    related: Mapping[Ref, RelatedObjects] = field(default_factory=dict)  # The pods and nodes of the workloads at issue.
    storage: Mapping[Ref, DriverStorage] = field(default_factory=dict)  # For the node plugins among those.
    node_rollouts: Mapping[Ref, Manifest] = field(default_factory=dict)  # The live ones of those workloads.
    surroundings: Surroundings = field(default_factory=Surroundings)  # Of the objects that may go, or lose a key.
    plugin_drivers: Mapping[Ref, str] = field(default_factory=dict)  # Read only if a plugin or a CSIDriver may go.
    leaving_drivers: Sequence[DriverUsers] = ()  # The drivers that no wanted plugin registers any more.
    chosen_nodes: frozenset[str] | None = None  # The nodes that `Settings.nodes` selects.
    undo: UndoEntries | None = field(default_factory=dict)  # What earlier runs have logged. None if that is lost.
    needs_new_revision: bool = False  # The current revision is another input, even if the cluster matches this one.
    has_new_hooks: bool = False  # They then run, even if no object changes.

    @property
    def release(self) -> RenderedRelease:
        return self.diff.release

    @property
    def intent(self) -> Intent:
        return self.attempt.intent

    @property
    def transaction(self) -> Transaction:
        return self.attempt.state.transaction

    @property
    def record(self) -> Record:
        return self.attempt.state.record

    @property
    def rules_in_play(self) -> list[BundleRules]:
        """The release's rules, and then those of every revision that a live object may have come from."""
        return [self.release.rules, *(info.rules for info in revisions_in_play(self.attempt.earlier))]

    @property
    def secret_env(self) -> frozenset[str]:
        """The env vars whose values are hidden, in the wanted objects and in the live ones."""
        return frozenset(name for rules in self.rules_in_play for name in rules.secret_env)

    @property
    def soak(self) -> float:
        return self.settings.soak_under(self.release.rules)

    @property
    def is_soak_chosen(self) -> bool:
        return self.settings.soak is not None or self.release.rules.rollout.soak is not None

    def node_rollout_of(self, daemonset: Ref) -> Manifest | None:
        """Returns the NodeRollout that the DaemonSet has while its change is rolled out, as it will be by then."""
        if not is_daemonset(daemonset):
            return None
        wanted = by_daemonset(each.desired for each in self.diff.comparisons if not each.rejection).get(daemonset)
        live = self.node_rollouts.get(daemonset)
        # Another tool may prune it at any moment, while planner prunes last.
        if live is None or (self.diff.reconciler and Ref.of(live) in map(Ref.of, self.diff.prune_candidates)):
            return wanted
        return wanted if wanted and Ref.of(wanted) == Ref.of(live) else live  # Of two, the older acts.

    def replaces_every_pod(self, workload: Comparison) -> bool:
        """Whether no pod of an earlier template is meant to outlast the plan."""
        if not keeps_old_pods(workload.desired):
            return True
        old, new = (dig(each, "spec", "template") for each in (workload.live, workload.after))
        return old != new and self.node_rollout_of(workload.ref) is not None

    def canaries_of(self, daemonset: Ref) -> tuple[Canary, ...]:
        """Returns those that earlier runs of the same change have stored, or that a failed change has handed on."""
        return () if self.intent.is_restore else self.transaction.progress.canaries.get(daemonset, ())

    @property
    def has_changes(self) -> bool:
        """Whether an object is to be written, or a transaction to be finished. Pruning does not count."""
        return self.attempt.follows_unfinished or any(comparison.change for comparison in self.diff.comparisons)
