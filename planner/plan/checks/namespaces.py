"""Namespaces that the release writes to, and that are missing or being deleted."""

from collections.abc import Iterator

from planner.cluster.client import Cluster
from planner.findings import Blocker
from planner.kube.objects import is_deleting, namespace_ref
from planner.plan.plan import Plan
from planner.reasons import Reason
from planner.wording import listed


def check(plan: Plan, _cluster: Cluster | None) -> Iterator[Blocker]:
    refs, own = [comparison.ref for comparison in (*plan.diff.comparisons, *plan.diff.hooks)], plan.release.namespace
    given = {ref.name for ref in refs if ref == namespace_ref(ref.name)} | {own}
    for name in sorted({ref.namespace for ref in refs if ref.namespace} | {own}):
        live = plan.diff.dependencies.get(namespace_ref(name))
        if live and is_deleting(live):
            yield Blocker(Reason.BEING_DELETED, f"Namespace {name} is being deleted; wait until it is gone")
        elif name not in given and plan.diff.is_missing(namespace_ref(name)):
            inside = listed([ref.id for ref in refs if ref.namespace == name], 3)
            message = f"Namespace {name} does not exist, for {inside}; create it, or add it to the input"
            yield Blocker(Reason.NAMESPACE_MISSING, message)
