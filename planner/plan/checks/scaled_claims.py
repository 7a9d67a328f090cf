"""PersistentVolumeClaims that a StatefulSet's controller would delete when it scales down."""

from collections.abc import Iterator

from planner.cluster.client import Cluster
from planner.findings import Blocker
from planner.kube.objects import dig
from planner.kube.retention import claims_scaled_away
from planner.plan.plan import Plan
from planner.reasons import Reason


def check(plan: Plan, _cluster: Cluster | None) -> Iterator[Blocker]:
    for comparison in plan.diff.changing:
        workload = comparison.after
        replicas = dig(workload, "spec", "replicas", default=1)
        for claim in claims_scaled_away(comparison.live, workload, replicas) if comparison.live else ():
            message = f"scaling {comparison.ref} to {replicas} would delete {claim} (whenScaled: Delete)"
            yield Blocker(Reason.CLAIMS_DELETED, message, f"delete:{claim.id}", comparison.ref)
