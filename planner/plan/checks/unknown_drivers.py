"""Node plugins whose driver is not known, and which would be rolled or removed like any other DaemonSet."""

from collections.abc import Iterator

from planner.cluster.client import Cluster
from planner.findings import Notice
from planner.health.csi import DRIVER_ANNOTATION, is_node_plugin
from planner.kube.objects import Ref
from planner.plan.plan import Plan
from planner.reasons import Reason


def check(plan: Plan, cluster: Cluster | None) -> Iterator[Notice]:
    if cluster is None or plan.basis.intent.is_restore:
        return
    for ref in map(Ref.of, filter(is_node_plugin, plan.pruned.values())):
        if ref not in plan.basis.plugin_drivers and not plan.basis.leaving_drivers:
            message = f"{ref} is a CSI node plugin whose driver is not known, so it goes even if volumes still need it"
            yield Notice(Reason.STORAGE_GATES_OFF, f"{message}. Annotate it {DRIVER_ANNOTATION}: NAME first")
    for comparison in plan.diff.comparisons:
        related = plan.basis.related.get(comparison.ref)
        if related and not related.driver and is_node_plugin(comparison.desired):
            message = (
                f"{comparison.ref} is a CSI node plugin, but nothing shows which driver it registers, so the storage "
                f"gates are off for it. Annotate it {DRIVER_ANNOTATION}: NAME"
            )
            yield Notice(Reason.STORAGE_GATES_OFF, message)
