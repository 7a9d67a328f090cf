"""The names and labels by which a release's objects and records are found."""

import base64
import hashlib

from planner.model import Address, Manifest, labels_of

PART_OF = "applyset.kubernetes.io/part-of"
SET_ID = "applyset.kubernetes.io/id"
REVISION_OF = "planner.dev/revision-of"
RECORD_PREFIX = "planner.release."


def record_address(release: str, namespace: str) -> Address:
    return Address("v1", "ConfigMap", namespace, RECORD_PREFIX + release)


def lock_address(release: str, namespace: str) -> Address:
    return Address("coordination.k8s.io/v1", "Lease", namespace, RECORD_PREFIX + release)


def revision_address(release: str, namespace: str, number: int) -> Address:
    return Address("v1", "Secret", namespace, f"{RECORD_PREFIX}{release}.v{number}")


def set_id(release: str, namespace: str) -> str:
    """The ApplySet id of the record, by the specification's formula."""
    digest = hashlib.sha256(f"{RECORD_PREFIX}{release}.{namespace}.ConfigMap.".encode()).digest()
    return f"applyset-{base64.urlsafe_b64encode(digest).decode().rstrip('=')}-v1"


def is_member(manifest: Manifest, applyset: str) -> bool:
    return labels_of(manifest).get(PART_OF) == applyset


def stub(address: Address, **metadata: object) -> Manifest:
    """A manifest that holds only the object's identity and the given metadata."""
    place = {"namespace": address.namespace} if address.namespace else {}
    return {
        "apiVersion": address.api_version,
        "kind": address.kind,
        "metadata": {"name": address.name, **place, **metadata},
    }
