"""Finds the CSI drivers that leave a release, and reads what uses them."""

from dataclasses import replace

from planner.cluster.client import Cluster
from planner.cluster.drivers import read_driver_users, read_drivers
from planner.cluster.related import shipped_drivers
from planner.health.csi import is_node_plugin
from planner.kube.objects import Ref
from planner.kube.pods import is_rolling
from planner.plan.basis import Basis


def with_leaving_drivers(cluster: Cluster, basis: Basis) -> Basis:
    """Returns the basis with the drivers whose plugin or CSIDriver is no longer wanted. Most plans have none."""
    candidates, comparisons = basis.diff.prune_candidates, basis.diff.comparisons
    going, dropped = list(filter(is_node_plugin, candidates)), shipped_drivers(map(Ref.of, candidates))
    if not going and not (dropped and any(is_rolling(Ref.of(live)) for live in candidates)):
        return basis
    staying = {c.ref: c.after for c in comparisons if is_node_plugin(c.desired)}
    shipped = [*dropped, *shipped_drivers(c.ref for c in comparisons)]
    drivers = read_drivers(cluster, [*going, *staying.values()], shipped)
    leaving = {*dropped, *drivers.values()} - {driver for ref, driver in drivers.items() if ref in staying}
    release = [*candidates, *(c.live for c in comparisons if c.live)]
    users = [
        read_driver_users(cluster, driver, [ref for ref in drivers if drivers[ref] == driver], release)
        for driver in sorted(leaving)
    ]
    return replace(basis, plugin_drivers=drivers, leaving_drivers=users)
