"""The names and labels by which a release's objects and records are found."""

import base64
import hashlib

from planner.kube.objects import Address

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
