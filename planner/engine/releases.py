"""What is installed on a cluster, and what one revision of it holds."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from planner.cluster.client import Cluster
from planner.cluster.errors import Forbidden
from planner.engine.load import Loaded, load, locate, no_such_release, no_such_revision
from planner.engine.offline_plan import plan_changes
from planner.engine.status import Status, status_of
from planner.errors import PlannerError
from planner.kube.objects import Manifest, Ref
from planner.kube.pods import is_rolling
from planner.plan.plan import Plan
from planner.plan.settings import Settings
from planner.reasons import Reason
from planner.redact import Redactor, masked
from planner.release import store
from planner.release.archive import Archive
from planner.release.model import ReleaseState
from planner.release.names import revision_name
from planner.release.record import Record
from planner.render.gitops.phases import in_apply_order
from planner.render.release import RenderedRelease
from planner.wording import listed


@dataclass(frozen=True, slots=True)
class Listed:
    name: str
    namespace: str
    status: Status | None = None
    updated: str | None = None  # When its latest change began.
    problem: str = ""  # Why there is no status.
    loaded: Loaded | None = field(default=None, repr=False)  # What the status was worked out from.


def list_installed(cluster: Cluster, namespace: str) -> list[Listed]:
    """With no namespace, it looks in all. A release that cannot be read is listed too, and hides no other."""

    def read(name: str, home: str) -> Listed:
        try:
            loaded = load(cluster, name, home)
            started = (entry.started for entry in loaded.state.record.history)
            return Listed(name, home, status_of(cluster, loaded.state), max(started, default=None), loaded=loaded)
        except PlannerError as error:
            return Listed(name, home, problem=error.problem)

    try:
        found = store.releases_in(cluster, namespace)
    except Forbidden as error:
        remedy = "grant these credentials list on ConfigMaps, or name a namespace where they have it with -n"
        raise PlannerError(f"cannot list releases: {error.message}", remedy=remedy, reason=Reason.FORBIDDEN) from None
    return cluster.map(lambda each: read(*each), found, width=4)


def state_of(cluster: Cluster, name: str, namespace: str | None) -> ReleaseState:
    if loaded := locate(cluster, name, namespace):
        return loaded.state
    raise no_such_release(cluster, name, namespace)


def workloads_named(cluster: Cluster, name: str, namespace: str, given: Sequence[str]) -> frozenset[Ref]:
    """Returns the release's workloads that have these names, each of the form Kind/name."""
    workloads = [ref for ref in state_of(cluster, name, namespace).record.inventory if is_rolling(ref)]
    if unknown := [each for each in given if each.lower() not in (ref.id.lower() for ref in workloads)]:
        remedy = f"it has {listed(sorted(ref.id for ref in workloads), 20) or 'none'}"
        raise PlannerError(f"{name} has no workload {unknown[0]}", remedy=remedy)
    return frozenset(ref for ref in workloads if ref.id.lower() in map(str.lower, given))


def stored_release(cluster: Cluster, record: Record, number: int | None) -> RenderedRelease:
    """Returns a revision, by default the current one, with the values of its Secrets."""
    number = number or record.revision or record.last_revision
    if record.history_entry(number) is None:
        raise no_such_revision(record, number)
    secret, history = revision_name(record.name, number), f"`planner history {record.name} -n {record.namespace}`"
    try:
        revision = Archive(cluster, record.name, record.namespace).revision(number)
    except Forbidden:
        problem = f"revision {number} is in the Secret {secret}, which these credentials cannot read"
        raise PlannerError(problem, remedy=f"{history} needs no such right", reason=Reason.FORBIDDEN) from None
    if revision is None:
        problem = f"revision {number} of {record.name} is lost: the Secret {secret} is missing or damaged"
        raise PlannerError(problem, remedy=f"choose another from {history}", reason=Reason.REVISION_LOST)
    return RenderedRelease(
        name=record.name,
        namespace=record.namespace,
        objects=revision.objects,
        bundle=revision.bundle,
        version=revision.version,
        rules=revision.rules,
    )


def shown_objects(release: RenderedRelease) -> list[Manifest]:
    redactor = Redactor(release.objects, release.rules.secret_env)
    return [redactor.data(masked(each, release.rules.secret_env)) for each in in_apply_order(release)]


def revisions_diff(cluster: Cluster, record: Record, number: int | None, against: int) -> Plan:
    """Returns what changed from `against` to `number`. It is history, so it has no blockers."""
    new, old = (stored_release(cluster, record, each) for each in (number, against))
    plan = plan_changes(new, old, f"revision {against}", Settings())
    return replace(plan, blockers=(), warnings=())
