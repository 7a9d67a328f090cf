"""How far a volume has come on its way to a pod: attached to the node, waited for, or mounted."""

from planner.health.pods import container_statuses
from planner.kube.conditions import conditions, is_true, moment
from planner.kube.objects import Manifest, dig, is_deleting

_BEFORE_MOUNTING = (None, "ContainerCreating", "PodInitializing", "ContainerStatusUnknown")


def is_attached(attachment: Manifest | None) -> bool:
    return attachment is not None and bool(dig(attachment, "status", "attached")) and not is_deleting(attachment)


def has_mounted(pod: Manifest) -> bool:
    """Whether the pod has had all its volumes mounted.

    Until then, a kubelet creates no pod sandbox, pulls no image and starts no container.
    """
    return is_true(conditions(pod).get("PodReadyToStartContainers")) or any(
        _runs(status) or dig(status, "state", "waiting", "reason") not in _BEFORE_MOUNTING
        for status in container_statuses(pod)
    )


def is_waiting(pod: Manifest) -> bool:
    """Whether the pod has a node, and may be waiting for its volumes there."""
    return bool(dig(pod, "spec", "nodeName")) and not is_deleting(pod) and not has_mounted(pod)


def waiting_since(pod: Manifest) -> object:
    """Returns the timestamp at which the pod was scheduled, or else created."""
    return dig(conditions(pod), "PodScheduled", "lastTransitionTime") or pod["metadata"].get("creationTimestamp")


def last_start(pod: Manifest) -> float | None:
    """Returns the latest time at which the pod is known to have had all its volumes, or None."""
    stamps = [run.get("startedAt") for status in container_statuses(pod) for run in _runs(status)]
    if is_true(condition := conditions(pod).get("PodReadyToStartContainers")):
        stamps.append(dig(condition, "lastTransitionTime"))
    return max((moment(stamp, 0) for stamp in stamps if stamp), default=None)


def _runs(status: Manifest) -> list[Manifest]:
    """Returns a container's current and previous runs, as far as its status records them."""
    paths = (("state", "running"), ("state", "terminated"), ("lastState", "terminated"))
    return [run for path in paths if (run := dig(status, *path)) is not None]
