"""What the credentials did not let planner ask the server."""

from collections.abc import Iterator

from planner.cluster.client import Cluster
from planner.findings import Notice
from planner.plan.plan import Plan
from planner.reasons import Reason
from planner.wording import counted


def check(plan: Plan, _cluster: Cluster | None) -> Iterator[Notice]:
    if estimated := sum(comparison.estimated for comparison in plan.diff.comparisons):
        yield Notice(
            Reason.ESTIMATE,
            f"this is an estimate: these credentials may not dry-run, so {counted(estimated, 'object')} "
            "could not be put to the server's validation and admission",
        )
    for ref in plan.diff.unreadable:
        yield Notice(
            Reason.UNREADABLE, f"{ref} is unknown: these credentials cannot read it, so it may or may not change"
        )
