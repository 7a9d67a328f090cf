"""Objects whose dry run the server has refused."""

from collections.abc import Iterator

from planner.cluster.client import Cluster
from planner.findings import Blocker
from planner.plan.checks.crds import dropped_versions
from planner.plan.plan import Plan
from planner.reasons import Reason


def check(plan: Plan, _cluster: Cluster | None) -> Iterator[Blocker]:
    for comparison in (*plan.diff.comparisons, *plan.diff.hooks):
        if comparison.rejection and not dropped_versions(comparison):  # The check of CRDs explains that better.
            message = plan.release.located(
                comparison.ref, f"the server rejects {comparison.ref}: {comparison.rejection}"
            )
            yield Blocker(Reason.SERVER_REJECTS, message, subject=comparison.ref)
