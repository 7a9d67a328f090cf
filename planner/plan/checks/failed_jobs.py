"""Jobs that have failed. What comes after one may rest on its work, as an upgrade does on its migration."""

from collections.abc import Iterator

from planner.cluster.client import Cluster
from planner.findings import Blocker
from planner.plan.gates import is_failed_job
from planner.plan.plan import Plan
from planner.reasons import Reason


def check(plan: Plan, _cluster: Cluster | None) -> Iterator[Blocker]:
    has_work = plan.phases or plan.basis.has_changes
    for comparison in plan.diff.comparisons if has_work and not plan.diff.reconciler else ():
        if is_failed_job(comparison):
            ref = comparison.ref
            remedy = f"To run it again first: kubectl delete job -n {ref.namespace} {ref.name}"
            message = f"{ref} has failed, and will not run again by itself. {remedy}"
            yield Blocker(Reason.JOB_FAILED, message, f"failed-job:{ref.id}")
