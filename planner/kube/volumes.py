"""The one definition of a CSI driver's being in use: by attached, mounted, inline and migrated volumes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from planner.kube.objects import Manifest, Ref, annotations_of, dig, entries, name_of

# The in-tree volume sources whose work the kubelet now hands to a CSI driver.
_MIGRATED = {
    "awsElasticBlockStore": "ebs.csi.aws.com",
    "azureDisk": "disk.csi.azure.com",
    "azureFile": "file.csi.azure.com",
    "cinder": "cinder.csi.openstack.org",
    "gcePersistentDisk": "pd.csi.storage.gke.io",
    "portworxVolume": "pxd.portworx.com",
    "vsphereVolume": "csi.vsphere.vmware.com",
}


def driver_of_source(source: object) -> str | None:
    """Returns the CSI driver that serves a PersistentVolume's spec, or one of a pod's volumes."""
    named = dig(source, "csi", "driver")
    return (
        named if isinstance(named, str) else next((name for key, name in _MIGRATED.items() if dig(source, key)), None)
    )


def claim_name(pod: Manifest, volume: Manifest) -> str | None:
    """Returns the claim behind one of a pod's volumes. That of a generic ephemeral volume is named after both."""
    generic = f"{name_of(pod)}-{volume['name']}" if "ephemeral" in volume else None
    name: str | None = dig(volume, "persistentVolumeClaim", "claimName", default=generic)
    return name


def may_be_inline(driver: str, csi_driver: Manifest | None) -> bool:
    """Whether a pod can use the driver with no PersistentVolume, so that only the pods themselves show its use."""
    return driver in _MIGRATED.values() or "Ephemeral" in dig(csi_driver, "spec", "volumeLifecycleModes", default=())


def volumes_of(driver: str, volumes: Iterable[Manifest]) -> list[Manifest]:
    return [volume for volume in volumes if driver_of_source(volume.get("spec")) == driver]


def may_hold_volumes(pod: Manifest) -> bool:
    """Whether the pod has not finished, or is waiting for its kubelet to finish with it.

    A deleted pod's phase says that it has finished as soon as its containers stop, which is before any unmount.
    """
    is_stopping = bool(dig(pod, "metadata", "deletionGracePeriodSeconds"))
    return is_stopping or dig(pod, "status", "phase") not in ("Succeeded", "Failed")


def pods_using(driver: str, pods: Iterable[Manifest], volumes: Iterable[Manifest]) -> Iterator[Manifest]:
    """Yields the pods that may have mounted one of the driver's volumes."""
    bound = (dig(volume, "spec", "claimRef", default={}) for volume in volumes_of(driver, volumes))
    claims = {(claim.get("namespace"), claim.get("name")) for claim in bound if claim}

    def is_the_drivers(pod: Manifest, volume: Manifest) -> bool:
        claim = dig(pod, "metadata", "namespace"), claim_name(pod, volume)
        return claim in claims or driver_of_source(volume) == driver

    for pod in pods:
        if may_hold_volumes(pod) and any(is_the_drivers(pod, volume) for volume in entries(pod, "spec", "volumes")):
            yield pod


def volumes_used_by(pods: Iterable[Manifest], volumes: Iterable[Manifest]) -> frozenset[str]:
    """Returns the names of those PersistentVolumes whose claim one of the pods has."""
    claims = {
        (dig(pod, "metadata", "namespace"), claim_name(pod, volume))
        for pod in pods
        for volume in entries(pod, "spec", "volumes")
    }
    bound = ((name_of(volume), dig(volume, "spec", "claimRef")) for volume in volumes)
    return frozenset(name for name, claim in bound if claim and (claim.get("namespace"), claim.get("name")) in claims)


def use_by_node(
    driver: str, pods: Iterable[Manifest], volumes: Iterable[Manifest], attachments: Iterable[Manifest]
) -> dict[str, list[str]]:
    """Returns the nodes on which the driver is in use, each with the pods and attachments that use it."""
    found = defaultdict(list)
    for pod in pods_using(driver, pods, volumes):
        if node := dig(pod, "spec", "nodeName"):
            found[node].append(str(Ref.of(pod)))
    for attachment in attachments:
        if attachment["spec"]["attacher"] == driver:
            found[attachment["spec"]["nodeName"]].append(f"VolumeAttachment {name_of(attachment)}")
    return dict(found)


def is_default_class(storage_class: Manifest) -> bool:
    return annotations_of(storage_class).get("storageclass.kubernetes.io/is-default-class") == "true"


def deletes_volumes(storage_class: Manifest) -> bool:
    return bool(storage_class.get("reclaimPolicy", "Delete") == "Delete")
