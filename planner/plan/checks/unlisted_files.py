"""Objects that would be removed although their file is still there, because its kustomization does not list it."""

from collections.abc import Iterator

from planner.cluster.client import Cluster
from planner.findings import Blocker
from planner.plan.plan import Plan
from planner.reasons import Reason


def check(plan: Plan, cluster: Cluster | None) -> Iterator[Blocker]:
    if cluster is None or plan.diff.reconciler:  # There, the object was listed before, so the removal is meant.
        return
    unlisted = plan.release.unlisted
    for ref in sorted(plan.pruned):
        if file := unlisted.get(ref) or unlisted.get(ref._replace(namespace="")):
            yield Blocker(
                Reason.UNLISTED_FILE,
                f"{ref} would be removed, since no kustomization lists {file}. List the file, or delete it",
                f"unlisted-file:{file}",
                ref,
            )
