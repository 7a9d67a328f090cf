"""Findings about mounts that have died under their pods, as a FUSE mount does when its plugin restarts."""

import re
from collections.abc import Iterator

from planner.doctor.components import kubectl
from planner.doctor.finding import Cause, Diagnosis
from planner.doctor.snapshot import StorageState, namespaced_name
from planner.health.pods import container_statuses
from planner.kube.objects import dig, is_deleting

START_FAILED = "Failed"  # The reason of the kubelet's event for a container that it cannot start.
DEAD_MOUNT = re.compile(r"kubernetes\.io~csi/([^/]+)/.*(transport endpoint is not connected|stale.* file handle)", re.I)


def dead_mount_findings(snapshot: StorageState) -> Iterator[Diagnosis]:
    """Kubernetes shows a dead mount only once a container has ended, and cannot be started again."""
    for use in snapshot.uses:
        errors = (dig(status, "state", "waiting", "message", default="") for status in container_statuses(use.pod))
        found = next(filter(None, map(DEAD_MOUNT.search, errors)), None)
        if found and use.volume in ("", found[1]) and not is_deleting(use.pod):
            yield Diagnosis(
                cause=Cause.DEAD_MOUNT,
                driver=use.driver,
                summary=f"pod {namespaced_name(use.pod)} has lost its mount on node {use.node}: {found[2]}",
                next_step=f"Only a new pod gets a new mount: `{kubectl('delete pod', use.pod)}`. If a restart of the"
                ' plugin did this, annotate its DaemonSet planner.dev/drain: "true".',
                volumes=(found[1],),
                nodes=(use.node,),
                pods=(namespaced_name(use.pod),),
            )
