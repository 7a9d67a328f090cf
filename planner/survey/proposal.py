"""A goal in, a checked plan out. It writes nothing."""

from typing import Any

from planner.cluster.client import Cluster
from planner.cluster.errors import Forbidden
from planner.cluster.reads import gather, look_up
from planner.errors import PlannerError
from planner.kube.objects import dig
from planner.plan.make import make_plan, with_findings
from planner.plan.plan import Plan
from planner.plan.settings import Settings
from planner.plan.snapshot import ClusterIdentity
from planner.release.record import Record
from planner.release.store import read_record
from planner.render.cluster_settings import SYSTEM_NAMESPACE
from planner.survey.goals import Goal
from planner.survey.survey import survey
from planner.wording import listed


def propose(
    cluster: Cluster, goal: Goal, settings: Settings, *, as_reconciler: bool = False, earlier: Plan | None = None
) -> Plan:
    """`earlier` saves dry-running again what has not changed since that plan."""
    answers: list[Any] = gather(
        lambda: _record(cluster, goal),
        lambda: look_up(cluster, (SYSTEM_NAMESPACE, *goal.lookups)),
        cluster.version,
    )
    record, found, _ = answers
    identity = ClusterIdentity(cluster.name, cluster.server, dig(found.get(SYSTEM_NAMESPACE.ref), "metadata", "uid"))
    snapshot = survey(
        cluster,
        identity,
        goal.build(cluster, record, found),
        record,
        settings,
        operation=goal.operation,
        as_reconciler=as_reconciler,
        earlier=earlier.snapshot if earlier else None,
    )
    plan = make_plan(snapshot, settings)
    # Pod Security's warnings are about levels that are not enforced; the preflight speaks for the one that is.
    said = [
        f"the server warns: {text}" + (f" ({listed(objects, 3)})" if objects else "")
        for text, objects in cluster.server_warnings().items()
        if "would violate PodSecurity" not in text
    ]
    return with_findings(plan, sorted(said))


def _record(cluster: Cluster, goal: Goal) -> Record | None:
    try:
        return read_record(cluster, goal.name, goal.namespace)
    except Forbidden as error:
        remedy = f"grant these credentials get on ConfigMaps in namespace {goal.namespace}"
        raise PlannerError(f"cannot read the record of {goal.name}: {error.message}", remedy=remedy) from None
