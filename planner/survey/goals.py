"""What a command asks for: the release as it should be, given what the cluster has recorded."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from planner.cluster.client import Cluster
from planner.cluster.reads import look_up
from planner.diff.normalize import template_annotations
from planner.diff.ownership import owned_part
from planner.errors import Blocker, PlannerError
from planner.kube.applyset import is_member
from planner.kube.hooks import hook_of
from planner.kube.objects import Address
from planner.kube.pods import is_rolling
from planner.release.names import set_id
from planner.release.record import Operation, Outcome, Record
from planner.release.revisions import Content, read_content, read_history
from planner.render.facts import Facts, derive_facts
from planner.render.release import RenderedRelease
from planner.render.render import render
from planner.render.request import RenderRequest
from planner.rollout.strategy import with_original_strategy
from planner.survey.past import once_recovered
from planner.survey.status import Found

RESTARTED_AT = "planner.dev/restartedAt"


@dataclass(frozen=True, slots=True, kw_only=True)
class Goal:
    name: str
    namespace: str
    build: Callable[[Cluster, Record | None, Found], RenderedRelease]
    operation: Operation | None = None  # None: an install or an upgrade, as the cluster shows.
    request: RenderRequest | None = None
    subject: RenderRequest | None = None  # With no request: the custom resource in the cluster, for its status alone.

    @property
    def lookups(self) -> tuple[Address, ...]:
        return self.request.lookups if self.request else ()


def facts_from(
    cluster: Cluster, request: RenderRequest | None, lookups: tuple[Address, ...], found: Found, record: Record | None
) -> Facts:
    return derive_facts(
        request,
        server_version=cluster.version(),
        api_versions=cluster.api_versions(),
        found={ref: manifest for ref, manifest in found.items() if manifest},
        unreadable=frozenset(address.ref for address in lookups if address.ref not in found),
        recorded_version=record.version if record else None,
    )


def applying(request: RenderRequest, *, target: str | None = None) -> Goal:
    def build(cluster: Cluster, record: Record | None, found: Found) -> RenderedRelease:
        facts = facts_from(cluster, request, request.lookups, found, record) if request.lookups else Facts()
        return render(request, facts, for_cluster=target)

    return Goal(name=request.name, namespace=request.namespace, build=build, request=request)


def rolling_back(name: str, namespace: str, number: int | None) -> Goal:
    def build(cluster: Cluster, record: Record | None, _found: Found) -> RenderedRelease:
        nonlocal number
        record = _required(record, name, namespace)
        history = read_history(cluster, record)
        # Chosen once: under the lock, "the one before" may have become another.
        number = number or _previous(cluster, record, [s.number for s in history if s.outcome is Outcome.APPLIED])
        content = read_content(cluster, record, number)
        if content is None:
            known = ", ".join(str(summary.number) for summary in history)
            raise PlannerError(f"{name} has no revision {number}", remedy=f"choose one of {known}")
        later = (read_content(cluster, record, s.number) for s in history if s.number > number)
        blockers = [
            Blocker("one-way", f"the upgrade to {other.version} is one-way: {content.version} may not work after it")
            for other in later
            if other and other.one_way and other.version != content.version
        ]
        outcome = next(summary.outcome for summary in history if summary.number == number)
        warnings = [] if outcome is Outcome.APPLIED else [f"revision {number} was never applied in full ({outcome})"]
        release = _release(record, content)
        return replace(release, blockers=tuple(blockers), warnings=tuple(warnings), from_revision=number)

    return Goal(name=name, namespace=namespace, build=build, operation=Operation.ROLLBACK)


def restarting(name: str, namespace: str) -> Goal:
    """The workloads as they run now, with a new stamp. Drift stays: a restart is no change."""
    fresh = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")

    def build(cluster: Cluster, record: Record | None, _found: Found) -> RenderedRelease:
        record = _settled(cluster, _required(record, name, namespace))
        attempt = record.attempt
        if attempt and attempt.operation is not Operation.RESTART:
            problem = f"the {attempt.operation} of {name} (revision {attempt.revision}) is not finished"
            way_back = f", or `planner rollback --to {record.revision}`" if record.revision else ""
            raise PlannerError(problem, remedy=f"run that command again{way_back}, and then restart")
        if not record.revision:  # Its revision would hold the workloads alone, and a rollback to it prune the rest.
            problem = f"{name} has never been applied in full"
            raise PlannerError(problem, remedy="`planner apply` the input that is running, and then restart")
        addresses = [m.address for ref, m in record.members.items() if is_rolling(ref) and ref not in record.kept]
        found = [live for live in look_up(cluster, addresses).values() if live]
        workloads = [
            with_original_strategy(owned_part(live)) for live in found if is_member(live, set_id(name, namespace))
        ]
        if not workloads:
            raise PlannerError(f"{name} has no DaemonSet, Deployment or StatefulSet to restart")
        for workload in workloads:
            if (annotations := template_annotations(workload)) is not None:
                annotations[RESTARTED_AT] = (attempt.restarted_at if attempt else None) or fresh
        return replace(_release(record, None), objects=tuple(workloads))

    return Goal(name=name, namespace=namespace, build=build, operation=Operation.RESTART)


def uninstalling(name: str, namespace: str) -> Goal:
    def build(cluster: Cluster, record: Record | None, _found: Found) -> RenderedRelease:
        record = _settled(cluster, _required(record, name, namespace))
        content = read_content(cluster, record, record.revision or record.attempts)
        hooks = tuple(manifest for manifest in content.objects if hook_of(manifest)) if content else ()
        return replace(_release(record, None), objects=hooks)

    return Goal(name=name, namespace=namespace, build=build, operation=Operation.UNINSTALL)


def _required(record: Record | None, name: str, namespace: str) -> Record:
    if record is None:
        raise PlannerError(f"there is no release {name} in namespace {namespace}", remedy="check the name and -n")
    return record


def _settled(cluster: Cluster, record: Record) -> Record:
    return once_recovered(cluster, record) or record


def _release(record: Record, content: Content | None) -> RenderedRelease:
    source = content or record
    return RenderedRelease(
        name=record.name,
        namespace=record.namespace,
        objects=content.objects if content else (),
        bundle=source.bundle,
        version=source.version,
        rules=source.rules,
    )


def _previous(cluster: Cluster, record: Record, applied: list[int]) -> int:
    """After an unfinished attempt, the last applied revision. Else the newest one that differs from that."""
    if record.attempt and record.attempt.returning_to:
        return record.attempt.returning_to
    if record.attempt and record.revision:
        return record.revision
    current = read_content(cluster, record, record.revision)
    for number in sorted((number for number in applied if number < record.revision), reverse=True):
        content = read_content(cluster, record, number)
        if content and (current is None or content.objects != current.objects):
            return number
    raise PlannerError(f"{record.name} has no earlier revision to return to", remedy="see `planner history`")
