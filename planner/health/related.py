"""The other objects on which an object's health depends."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from planner.kube.objects import Manifest


@dataclass(frozen=True, slots=True, kw_only=True)
class RelatedObjects:
    now: float
    pods: Sequence[Manifest] = ()  # The workload's own. Their specs may be `trimmed`, so read the template instead.
    orphans: Sequence[Manifest] = ()  # Pods with no controller that its selector matches, and so will take over.
    # Warnings and pulls, by their object's UID. They are read only while a pod is missing or not Ready.
    events: Mapping[str, Sequence[Manifest]] = field(default_factory=dict)
    revisions: Sequence[Manifest] = ()  # Its ReplicaSets or ControllerRevisions.
    nodes: Mapping[str, Manifest] | None = None  # None where they cannot be read.
    driver: str | None = None  # The CSI driver that its pods register.
    csi_nodes: Mapping[str, Manifest] = field(default_factory=dict)
    attachments: Sequence[Manifest] = ()  # The driver's VolumeAttachments.
    disruption_budgets: Sequence[Manifest] = ()  # Those that cover a DaemonSet's pods.
    neighbours: Sequence[Manifest] = ()  # Other pods that those budgets cover.
    definition: Manifest | None = None  # A custom resource's CRD.
    operators: Sequence[Manifest] | None = None  # A Subscription's ClusterServiceVersion; None if it cannot be read.
    storage_classes: Sequence[Manifest] = ()
