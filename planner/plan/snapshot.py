"""All that was read from a cluster to make one plan."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from planner.diff.change import Comparison
from planner.diff.reconcilers import Reconciler
from planner.health.related import RelatedObjects
from planner.kube.objects import Address, Manifest, Ref
from planner.release.record import Attempt, Operation, Record
from planner.render.release import RenderedRelease


@dataclass(frozen=True, slots=True)
class ClusterIdentity:
    name: str
    server: str
    uid: str | None  # That of kube-system, which lasts as long as the cluster. None if it cannot be read.


@dataclass(frozen=True, slots=True, kw_only=True)
class Operator:
    """What there is of the vendor's operator."""

    resource: Manifest | None = None
    deployments: Sequence[Manifest] | None = ()  # None if they cannot be listed.
    supervisors: Sequence[tuple[str, Manifest]] = ()  # The product's name and its Deployment.


@dataclass(frozen=True, slots=True, kw_only=True)
class Snapshot:
    cluster: ClusterIdentity
    operation: Operation
    release: RenderedRelease
    record: Record | None
    digest: str
    hooks_digest: str | None = None
    has_new_hooks: bool = False  # They then run, though no object changes.
    is_unstored: bool = False  # The cluster has this input, and the applied revision another.
    comparisons: Sequence[Comparison]
    hooks: Sequence[Comparison] = ()  # Those of this operation, each as if it were new, with the live one beside it.
    leftovers: Sequence[Manifest] = ()  # Still the release's, and no longer in its input.
    left_alone: Sequence[Ref] = ()  # Written once, and there already.
    unreadable: Sequence[Ref] = ()
    unserved: Mapping[Address, Sequence[str]] = field(default_factory=dict)  # With the versions that do have the kind.
    # None for an object that is absent. One that cannot be read is left out.
    looked_up: Mapping[Ref, Manifest | None] = field(default_factory=dict)
    scenes: Mapping[Ref, RelatedObjects] = field(default_factory=dict)
    chosen_nodes: frozenset[str] | None = None
    instances: Mapping[Ref, Sequence[Manifest]] = field(default_factory=dict)  # Of each CRD that changes.
    pod_verdicts: Mapping[Ref, str | None] = field(default_factory=dict)  # What Pod Security said, where it was asked.
    volumes_in_use: Mapping[str, Sequence[str] | None] = field(default_factory=dict)  # For drivers that would go.
    unprovided: Mapping[Ref, Sequence[Ref]] = field(default_factory=dict)  # Absent configuration, and what needs it.
    other_releases: Mapping[str, str] = field(default_factory=dict)  # By ApplySet id.
    operator: Operator = field(default_factory=Operator)
    reconciler: Reconciler | None = None  # Set when the comparisons show what that tool will do.
    has_recovered: bool = False  # `record` counts a halted attempt as applied, since all of it is healthy now.
    notes: Sequence[str] = ()  # Warnings that came up in the reading.

    @property
    def attempt(self) -> Attempt | None:
        return self.record.attempt if self.record else None

    @property
    def resumed(self) -> Attempt | None:
        """The unfinished attempt, if this is the same job again."""
        attempt = self.attempt
        return attempt if attempt and (attempt.digest, attempt.operation) == (self.digest, self.operation) else None

    @property
    def has_changes(self) -> bool:
        """Whether an object is to be written, or an attempt to be finished. Pruning aside."""
        return self.attempt is not None or any(comparison.change for comparison in self.comparisons)

    def is_missing(self, ref: Ref) -> bool:
        return ref in self.looked_up and self.looked_up[ref] is None
