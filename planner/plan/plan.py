"""A plan: everything that a run will do, worked out before it does any of it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from planner.diff.change import Change
from planner.diff.release_diff import ReleaseDiff
from planner.diff.renames import Rename
from planner.findings import Blocker, Finding, Notice
from planner.kube.objects import Manifest, Ref
from planner.plan.basis import Basis
from planner.plan.risks.risk import Risk
from planner.plan.settings import Settings
from planner.plan.steps import Phase, Step
from planner.redact import Redactor
from planner.release.model import Deployed
from planner.release.record import Inventory
from planner.render.release import RenderedRelease


@dataclass(frozen=True, slots=True, kw_only=True)
class Plan:
    basis: Basis = field(repr=False)
    changes: tuple[Change, ...]
    phases: tuple[Phase, ...]
    renames: tuple[Rename, ...] = ()  # Each is also in `changes`, as a create and, unless the old one stays, a delete.
    hook_edits: tuple[Change, ...] = ()  # Offline: how the hooks differ from the base's. `changes` has those that run.
    risks: tuple[Risk, ...] = ()
    blockers: tuple[Blocker, ...] = ()
    accepted: tuple[Blocker, ...] = ()
    unmet: tuple[Blocker, ...] = ()  # In a restore: the blockers whose objects are left as they are.
    warnings: tuple[Notice, ...] = ()
    retained: tuple[Ref, ...] = ()  # No longer wanted, and kept on purpose.
    pending_prune: frozenset[Ref] = frozenset()  # No longer wanted, and kept until every node has been reached.
    storage_doubts: tuple[str, ...] = ()  # Why the change will not be proved against a volume.
    inventory: Inventory = field(default_factory=dict, repr=False)  # As it is stored before the first write.
    redactor: Redactor = field(default_factory=Redactor, repr=False, compare=False)  # For all that is said of it.

    @property
    def diff(self) -> ReleaseDiff:
        return self.basis.diff

    @property
    def release(self) -> RenderedRelease:
        return self.basis.release

    @property
    def settings(self) -> Settings:
        return self.basis.settings

    @property
    def is_estimate(self) -> bool:
        return any(comparison.estimated for comparison in self.diff.comparisons)

    @property
    def is_idle(self) -> bool:
        """Whether the cluster and the current revision are already what was asked for."""
        basis = self.basis
        has_work = self.phases or basis.needs_new_revision or basis.intent.removes_release
        return isinstance(basis.attempt.earlier, Deployed) and not has_work

    @property
    def pruned(self) -> dict[Ref, Manifest]:
        """The live objects that are no longer wanted and are not kept. Some may wait in `pending_prune`."""
        retained = set(self.retained)
        return {ref: live for live in self.diff.prune_candidates if (ref := Ref.of(live)) not in retained}

    def steps(self) -> Iterator[Step]:
        return (step for phase in self.phases for step in phase.steps)

    def with_findings(self, findings: Iterable[Finding]) -> "Plan":
        added = [self.redactor.message(finding) for finding in findings]
        unique = list(dict.fromkeys([*self.blockers, *self.accepted, *self.warnings, *added]))
        blockers = [finding for finding in unique if isinstance(finding, Blocker)]
        return replace(
            self,
            blockers=tuple(blocker for blocker in blockers if not self.settings.accepts(blocker.id)),
            accepted=tuple(blocker for blocker in blockers if self.settings.accepts(blocker.id)),
            warnings=tuple(finding for finding in unique if isinstance(finding, Notice)),
        )
