"""Volumes of the release's drivers that are stuck already, so that nobody blames the change for them."""

from collections.abc import Iterator

from planner.cluster.client import Cluster
from planner.cluster.related import shipped_drivers
from planner.findings import Notice
from planner.kube.objects import Ref
from planner.kube.pods import is_rolling
from planner.plan.plan import Plan
from planner.reasons import Reason


def check(plan: Plan, cluster: Cluster | None) -> Iterator[Notice]:
    drivers = {related.driver for related in plan.basis.related.values() if related.driver and related.pods}
    if any(is_rolling(comparison.ref) and comparison.live for comparison in plan.diff.changing):
        drivers.update(shipped_drivers(map(Ref.of, plan.release.objects)))
    if cluster is None or not drivers or plan.basis.intent.is_restore:
        return
    # Most plans never get here, and these modules are slow to import.
    from planner.doctor.diagnose import diagnose
    from planner.doctor.finding import Cause
    from planner.doctor.reader import read_volumes

    for finding in diagnose(read_volumes(cluster, drivers)):
        if finding.live and finding.cause is not Cause.CONTAINER:
            yield Notice(Reason.VOLUME_STUCK, f"{finding.summary} (`planner doctor` gives the next step)")
