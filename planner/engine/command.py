"""What a user has asked of one release on one cluster, and the plan that comes of it."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from planner.cluster.client import Cluster
from planner.diff.release_diff import ReleaseDiff
from planner.findings import Notice
from planner.kube.objects import Manifest
from planner.plan.plan import Plan
from planner.release.contents import Revision
from planner.release.operations import ApplyInput, Operation, Restart
from planner.release.store import StoredRelease
from planner.render.release import RenderedRelease
from planner.render.request import RenderRequest


@dataclass(frozen=True, slots=True)
class Command:
    name: str
    namespace: str
    operation: Operation
    request: RenderRequest | None = None  # The input, for the operation that applies one.
    target: str | None = None  # The id of a target cluster. None means the source cluster.
    # Secrets as `--watch` has seen them before. A pod may still have such a value, and quote it.
    earlier_secrets: tuple[Manifest, ...] = field(default=(), repr=False)

    @classmethod
    def applying(cls, request: RenderRequest) -> "Command":
        return cls(request.name, request.namespace, ApplyInput(), request)


@dataclass(frozen=True, slots=True, kw_only=True)
class ClusterPlan:
    cluster: Cluster
    command: Command
    plan: Plan
    release: RenderedRelease = field(repr=False)  # What the command asks for, even if the plan is a restore.
    diff: ReleaseDiff = field(repr=False)  # Before planning has left out what will not happen in this run.
    stored: StoredRelease = field(repr=False)  # As it was read for this plan.
    revision: Revision | None = field(repr=False)  # What to store if the plan runs.

    @property
    def target(self) -> str | None:
        return self.command.target

    def hiding(self, secrets: Collection[Manifest]) -> "ClusterPlan":
        """Returns the plan with these Secrets' values hidden in all that its run, and any plan made from it, says."""
        plan = replace(self.plan, redactor=self.plan.redactor.knowing(secrets))
        return replace(self, plan=plan, command=replace(self.command, earlier_secrets=tuple(secrets)))

    def about(self, message: str) -> str:
        return f"target cluster {self.target}: {message}" if self.target else message

    def warnings_beside(self, source: "ClusterPlan") -> list[Notice]:
        """Returns the warnings, each naming its cluster. A target does not repeat those of the source."""
        own = (each for each in self.plan.warnings if self is source or each not in source.plan.warnings)
        return [Notice(each.reason, self.about(each.message)) for each in own]


def restart_now() -> Restart:
    return Restart(datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z"))
