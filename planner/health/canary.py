"""What is known of a canary. It is stored, so that a rollout that was interrupted neither loses nor invents proof."""

from dataclasses import dataclass
from enum import StrEnum

from planner.kube.objects import Manifest, dig, labels_of


class Trial(StrEnum):
    OPEN = "open"
    PASSED = "passed"
    STORAGE_NOT_PROVED = "storage-not-proved"  # It passed, but for a volume check that could not tell.
    INCONCLUSIVE = "inconclusive"  # Its node could not mount before the change either, so another node is tried.
    FAILED = "failed"  # Under an earlier input. It is the first to get a new pod, even of the same template.


@dataclass(frozen=True, slots=True, kw_only=True)
class Canary:
    node: str
    baseline: bool | None = None  # Whether the volume check passed there before the change. None if it has not run.
    deletes: bool = False  # Whether the baseline's volume was also detached and deleted in time.
    old_pod: str | None = None  # The UID of the pod that planner deletes. It is stored before the deletion.
    csi_node_version: str | None = None  # The resourceVersion of the node's CSINode at that moment.
    trial: Trial = Trial.OPEN
    pod: str | None = None  # The UID of the pod that was tried, once the trial has ended.
    checks: frozenset[str] = frozenset()  # Those that it was put through.

    def as_json(self) -> Manifest:
        """A release's record and a NodeRollout's status both hold this, and the second may hold no null."""
        content = {
            "node": self.node,
            "baseline": self.baseline,
            "deletes": self.deletes,
            "oldPod": self.old_pod,
            "csiNodeVersion": self.csi_node_version,
            "trial": self.trial,
            "pod": self.pod,
            "checks": sorted(self.checks),
        }
        return {key: value for key, value in content.items() if value is not None}

    @classmethod
    def from_json(cls, content: Manifest) -> "Canary":
        return cls(
            node=content["node"],
            baseline=content.get("baseline"),
            deletes=content.get("deletes", False),
            old_pod=content.get("oldPod"),
            csi_node_version=content.get("csiNodeVersion"),
            trial=Trial(content.get("trial", Trial.OPEN)),
            pod=content.get("pod"),
            checks=frozenset(content.get("checks", ())),
        )


def pool_of(node: Manifest, canary_by: tuple[str, ...] = ()) -> str:
    """Returns the name of the node's pool: the nodes that are so alike that one canary can stand for them all."""
    if canary_by:
        return ",".join(f"{key}={labels_of(node).get(key, '')}" for key in canary_by)
    info = dig(node, "status", "nodeInfo", default={})
    kernel = ".".join(info.get("kernelVersion", "").partition("-")[0].split(".")[:2])
    return "/".join(filter(None, (info.get("operatingSystem"), info.get("architecture"), kernel)))
