"""The doctor's view of a cluster: the objects that were read, and how they refer to each other."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from planner.health.csi import registered_drivers
from planner.kube.conditions import moment
from planner.kube.objects import Manifest, annotations_of, dig, entries, name_of
from planner.kube.placement import is_alive, node_of
from planner.kube.volumes import claim_name, driver_of_source, may_hold_volumes
from planner.wording import duration


class VolumeUse(NamedTuple):
    """One pod's use of a claim or of an inline CSI volume. A field that does not apply, or is not known, is empty."""

    pod: Manifest
    claim: str  # As namespace/name.
    volume: str
    driver: str

    @property
    def node(self) -> str:
        return str(dig(self.pod, "spec", "nodeName", default=""))


class Workload(NamedTuple):
    manifest: Manifest
    pods: Sequence[Manifest]


@dataclass(frozen=True, kw_only=True)
class StorageState:
    """A cluster's volumes and the objects around them, at one moment.

    What was not read is None or a missing key. That means unknown, so no finding may rest on its absence.
    """

    now: float
    only_drivers: frozenset[str] | None = None
    only_namespace: str = ""
    volumes: Mapping[str, Manifest] = field(default_factory=dict)
    other_volumes: frozenset[str] = frozenset()  # The names of volumes outside the drivers or namespace asked for.
    attachments: Sequence[Manifest] | None = None
    csi_drivers: Mapping[str, Manifest] | None = None
    nodes: Mapping[str, Manifest | None] = field(default_factory=dict)  # None for one that is gone.
    csi_nodes: Mapping[str, Manifest | None] = field(default_factory=dict)
    claims: Mapping[str, Manifest] = field(default_factory=dict)  # By namespace/name.
    pods: Sequence[Manifest] = ()
    listed_namespaces: frozenset[str] = frozenset()  # The namespaces for which `pods` has every pod.
    events: Sequence[Manifest] = ()
    leases: Mapping[str, Sequence[Manifest]] = field(default_factory=dict)  # This and the next two are by driver.
    attachers: Mapping[str, Sequence[Workload]] = field(default_factory=dict)
    plugins: Mapping[str, Sequence[Workload]] = field(default_factory=dict)
    unknown_plugins: Sequence[Manifest] = ()  # The node plugins whose driver is not known.
    all_plugins: Sequence[Manifest] = ()  # Read only for a whole cluster, as are their NodeRollouts.
    node_rollouts: Sequence[Manifest] | None = ()
    unchecked: tuple[str, ...] = ()  # A warning for each kind that RBAC refused to list.
    # The Secrets that the errors may quote, and the objects that name those.
    credentials: Sequence[Manifest] = field(default=(), repr=False)
    unread: str = ""  # Why some of those Secrets may be missing.

    def covers(self, driver: str) -> bool:
        """Whether the driver is one of those that were asked about."""
        return self.only_drivers is None or driver in self.only_drivers

    def age(self, timestamp: object) -> float:
        return max(self.now - moment(timestamp, self.now), 0)

    def ago(self, timestamp: object) -> str:
        return duration(round(self.age(timestamp)))

    def is_down(self, node: str) -> bool:
        """Whether the node is known to be gone or NotReady."""
        return node in self.nodes and not is_alive(self.nodes[node] or {})

    def lacks_driver(self, node: str, driver: str) -> bool:
        """Whether the driver is known not to be registered on the node."""
        return node in self.csi_nodes and driver not in registered_drivers(self.csi_nodes[node] or {})

    def needs_attaching(self, driver: str) -> bool:
        """Whether the driver's volumes are known to need attaching. They do if it has no CSIDriver object."""
        known = self.csi_drivers
        return bool(driver and known is not None and dig(known.get(driver), "spec", "attachRequired", default=True))

    def attachments_of(self, volume: str) -> Sequence[Manifest]:
        return self._attachments_by_volume.get(volume, ())

    def attachment_for(self, use: VolumeUse) -> Manifest | None:
        return next((each for each in self.attachments_of(use.volume) if attachment_node(each) == use.node), None)

    def users_of(self, volume: str) -> Sequence[VolumeUse]:
        return self._uses_by_volume.get(volume, ())

    def label(self, volume: str) -> str:
        """Returns the volume's name for a message, with its claim if it has one."""
        claim = claim_of(self.volumes.get(volume))
        return f"{volume} (claim {claim})" if claim else volume

    @cached_property
    def known_drivers(self) -> tuple[str, ...]:
        """The drivers that a CSIDriver, a CSINode or a volume names."""
        registered = (driver for found in self.csi_nodes.values() for driver in registered_drivers(found or {}))
        return tuple(
            sorted({*(self.csi_drivers or ()), *registered, *map(driver_of_volume, self.volumes.values())} - {""})
        )

    @cached_property
    def plugin_pods_by_node(self) -> dict[tuple[str, str], list[Manifest]]:
        """The node plugins' pods, by driver and node."""
        found = defaultdict(list)
        for driver, plugins in self.plugins.items():
            for pod in (pod for plugin in plugins for pod in plugin.pods):
                found[driver, node_of(pod)].append(pod)
        return found

    @cached_property
    def uses(self) -> list[VolumeUse]:
        """The volume uses of all pods that may hold their volumes."""
        return [use for pod in filter(may_hold_volumes, self.pods) for use in self.uses_of(pod)]

    def uses_of(self, pod: Manifest) -> list[VolumeUse]:
        return [
            use for use in self._all_uses_of(pod) if self.covers(use.driver) and use.volume not in self.other_volumes
        ]

    def _all_uses_of(self, pod: Manifest) -> Iterator[VolumeUse]:
        for source in entries(pod, "spec", "volumes"):
            if name := claim_name(pod, source):
                claim = f"{pod['metadata']['namespace']}/{name}"
                found = self.claims.get(claim)
                volume = dig(found, "spec", "volumeName") or self._volume_by_claim.get(claim, "")
                driver = driver_of_volume(self.volumes[volume]) if volume in self.volumes else provisioner_of(found)
                yield VolumeUse(pod, claim, volume, driver)
            elif inline := driver_of_source(source):
                yield VolumeUse(pod, "", "", inline)

    @cached_property
    def _volume_by_claim(self) -> dict[str, str]:
        # Only Bound volumes count: a Released one still names its old claim, and a new claim may have that name.
        bound = (volume for volume in self.volumes.values() if dig(volume, "status", "phase") == "Bound")
        return {claim_of(volume): name_of(volume) for volume in bound}

    @cached_property
    def _attachments_by_volume(self) -> dict[str, list[Manifest]]:
        found = defaultdict(list)
        for attachment in self.attachments or ():
            found[volume_of(attachment)].append(attachment)
        return found

    @cached_property
    def _uses_by_volume(self) -> dict[str, list[VolumeUse]]:
        found = defaultdict(list)
        for use in self.uses:
            found[use.volume].append(use)
        return found


def namespaced_name(manifest: Manifest) -> str:
    return f"{manifest['metadata']['namespace']}/{name_of(manifest)}"


def claim_of(volume: Manifest | None) -> str:
    """Returns the PersistentVolume's claim as namespace/name, or ""."""
    claim = dig(volume, "spec", "claimRef")
    return f"{claim.get('namespace')}/{claim.get('name')}" if claim else ""


def driver_of_volume(volume: Manifest) -> str:
    return driver_of_source(volume.get("spec")) or ""


def provisioner_of(claim: Manifest | None) -> str:
    return annotations_of(claim).get("volume.kubernetes.io/storage-provisioner", "")


def volume_of(attachment: Manifest) -> str:
    """Returns the name of the attachment's PersistentVolume or, for an inline volume, the attachment's own name."""
    return str(dig(attachment, "spec", "source", "persistentVolumeName", default=name_of(attachment)))


def attachment_node(attachment: Manifest) -> str:
    return str(attachment["spec"]["nodeName"])


def attacher_of(attachment: Manifest) -> str:
    return str(attachment["spec"]["attacher"])
