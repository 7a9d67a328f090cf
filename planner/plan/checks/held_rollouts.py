"""DaemonSets that an earlier run has left in the middle of a rollout."""

from collections.abc import Iterator

from planner.cluster.client import Cluster
from planner.findings import Notice
from planner.kube.strategy import is_held
from planner.plan.plan import Plan
from planner.reasons import Reason


def check(plan: Plan, _cluster: Cluster | None) -> Iterator[Notice]:
    for comparison in plan.diff.comparisons:
        if comparison.live and is_held(comparison.live):
            yield Notice(
                Reason.ROLLOUT_UNFINISHED,
                f"{comparison.ref} is in the middle of a rollout, which planner holds with OnDelete. "
                "An apply goes on with it, and puts the declared strategy back once every node is done",
            )
