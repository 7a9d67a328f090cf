"""Findings about pods that stay Terminating because a volume cannot be unmounted. No event reports that."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from planner.doctor.components import plugin_logs, plugin_troubles
from planner.doctor.finding import STUCK_AFTER, Cause, Diagnosis, distinct, with_noun
from planner.doctor.snapshot import StorageState, VolumeUse, namespaced_name
from planner.health.pods import container_statuses, has_running_container
from planner.kube.conditions import moment
from planner.kube.objects import Manifest, dig
from planner.wording import duration

NO_FORCE = "Do not force-delete a pod: its volume would stay mounted on the node."


def is_slow_to_go(pod: Manifest, now: float) -> bool:
    """Whether the pod's metadata alone shows that its kubelet is taking long to remove it."""
    grace = dig(pod, "metadata", "deletionGracePeriodSeconds")
    return bool(grace) and now - _deleted_at(pod, now) > min(grace, STUCK_AFTER)


def unmounting_for(pod: Manifest, now: float) -> float | None:
    """Returns the seconds for which a deleted pod has had only its volumes left to clean up, or None.

    When the kubelet is done, it sets the grace period to 0. A pod that stays after that is held by a finalizer.
    """
    statuses = container_statuses(pod)
    if has_running_container(pod) or not dig(pod, "metadata", "deletionGracePeriodSeconds"):
        return None
    ends = (moment(dig(status, "state", "terminated", "finishedAt"), 0) for status in statuses)
    return max(now - max([_deleted_at(pod, now), *ends]), 0)


def terminating_pods(snapshot: StorageState, uses: Sequence[VolumeUse]) -> tuple[str, ...]:
    """Returns a line of evidence for each of the pods that waits for an unmount."""
    return distinct(
        f"pod {namespaced_name(use.pod)} is Terminating, and has waited {duration(round(waited))} for an unmount"
        for use in uses
        if (waited := unmounting_for(use.pod, snapshot.now)) is not None
    )


def unmount_findings(snapshot: StorageState, explained: Collection[str]) -> Iterator[Diagnosis]:
    """Yields a finding for each driver and node with such pods, other than those that are `explained` already."""
    stuck = defaultdict(list)
    for use in snapshot.uses:
        is_overdue = (unmounting_for(use.pod, snapshot.now) or 0) > STUCK_AFTER
        if is_overdue and use.driver and not snapshot.is_down(use.node) and namespaced_name(use.pod) not in explained:
            stuck[use.driver, use.node].append(use)
    for (driver, node), uses in stuck.items():
        pods, unknown = distinct(namespaced_name(use.pod) for use in uses), snapshot.plugins.get(driver) == []
        yield Diagnosis(
            cause=Cause.UNMOUNT_STUCK,
            driver=driver,
            summary=f"{with_noun('pod', pods)} cannot end on node {node}, most likely since {driver} fails to unmount",
            evidence=(
                *terminating_pods(snapshot, uses),
                *plugin_troubles(snapshot, driver, node),
                *[f"no DaemonSet of {driver} was found, so the driver may have been removed"] * unknown,
            ),
            next_step=f"Look for the error of NodeUnpublishVolume in {plugin_logs(snapshot, driver, node)}, and in the"
            f" kubelet's. The kubelet retries by itself. {NO_FORCE}",
            volumes=distinct(use.volume for use in uses),
            nodes=(node,),
            pods=pods,
        )


def _deleted_at(pod: Manifest, now: float) -> float:
    """A pod's deletionTimestamp is the end of its grace period."""
    grace: int = dig(pod, "metadata", "deletionGracePeriodSeconds", default=0)
    return moment(dig(pod, "metadata", "deletionTimestamp"), now) - grace
