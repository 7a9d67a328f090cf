"""CSI drivers that would lose their CSIDriver or their last node plugin, while volumes still need them."""

from collections.abc import Iterable, Iterator

from planner.cluster.client import Cluster, Query
from planner.cluster.reads import try_list
from planner.cluster.related import shipped_drivers
from planner.findings import Blocker
from planner.health.csi import driver_of
from planner.kube.objects import Manifest, Ref, dig, name_of
from planner.kube.pods import is_daemonset
from planner.plan.plan import Plan
from planner.reasons import Reason
from planner.wording import counted, listed


def check(plan: Plan, cluster: Cluster | None) -> Iterator[Blocker]:
    retained = set(plan.retained)
    going = [live for live in plan.diff.prune_candidates if Ref.of(live) not in retained]
    if cluster is None or not any(live["kind"] in ("CSIDriver", "DaemonSet") for live in going):
        return
    staying = [comparison.desired for comparison in plan.diff.comparisons]
    volumes = try_list(cluster, Query("v1", "PersistentVolume"))
    known = {driver for volume in volumes or () if (driver := dig(volume, "spec", "csi", "driver"))}
    shipped = shipped_drivers(map(Ref.of, (*going, *staying)))

    def plugins(objects: Iterable[Manifest]) -> dict[str, Ref]:
        daemonsets = (manifest for manifest in objects if is_daemonset(Ref.of(manifest)))
        return {name: Ref.of(each) for each in daemonsets if (name := driver_of(each, known=known, shipped=shipped))}

    removed = {driver: ref for driver, ref in plugins(going).items() if driver not in plugins(staying)}
    removed |= {ref.name: ref for ref in map(Ref.of, going) if shipped_drivers([ref])}
    doing = "uninstalling" if plan.basis.intent.removes_release else "this"
    for driver, ref in sorted(removed.items()):
        if volumes is None:
            message = f"{doing} removes {driver}; allow listing PersistentVolumes, to check that none uses it"
            yield Blocker(Reason.FORBIDDEN, message, subject=ref)
        elif users := [name_of(volume) for volume in volumes if dig(volume, "spec", "csi", "driver") == driver]:
            message = (
                f"{doing} removes the driver {driver}, which {counted(len(users), 'PersistentVolume')} still "
                f"need{'s' * (len(users) == 1)}: {listed(users)}. Migrate or delete them first"
            )
            yield Blocker(Reason.DRIVER_IN_USE, message, subject=ref)
