"""A CSI node plugin: which driver it is, whether it has registered, and what its volumes are doing."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from planner.kube.conditions import moment
from planner.kube.objects import Manifest, dig, entries, is_deleting, name_of
from planner.kube.pods import containers

_REGISTRATION_FLAG = re.compile(r"--?kubelet-registration-path[= ](\S+)")


def registration_path(workload: Manifest) -> str | None:
    """The socket that the workload's registrar announces to the kubelet, if it has one."""
    for container in containers(workload):
        words = [*(container.get("command") or ()), *(container.get("args") or ())]
        if flag := _REGISTRATION_FLAG.search(" ".join(map(str, words))):
            path = flag[1]
            for variable in reversed(entries(container, "env")):
                path = path.replace(f"$({variable.get('name')})", str(variable.get("value", "")))
            return path
    return None


def driver_of(workload: Manifest, *, known: Collection[str], shipped: Sequence[str]) -> str | None:
    """The driver's name: the socket's folder if some driver is called so, else the release's only CSIDriver."""
    path = registration_path(workload)
    if path is None:
        return None
    named = [part for part in path.split("/") if part in known or part in shipped]
    return named[-1] if named else shipped[0] if len(shipped) == 1 else None


def registered_drivers(csi_node: Manifest) -> list[str]:
    return [driver["name"] for driver in entries(csi_node, "spec", "drivers")]


@dataclass(frozen=True, slots=True)
class PendingAttachment:
    """A volume on its way to or from a node."""

    description: str
    since: float


def pending_attachment_of(attachment: Manifest, now: float) -> PendingAttachment | None:
    if is_deleting(attachment):
        verb, began, error = "detaching", "deletionTimestamp", dig(attachment, "status", "detachError", "message")
    elif not dig(attachment, "status", "attached"):
        verb, began, error = "attaching", "creationTimestamp", dig(attachment, "status", "attachError", "message")
    else:
        return None
    volume = dig(attachment, "spec", "source", "persistentVolumeName", default="(inline)")
    detail = f"VolumeAttachment {name_of(attachment)}" + (f": {error}" if error else "")
    return PendingAttachment(f"volume {volume} is {verb} ({detail})", moment(attachment["metadata"].get(began), now))
