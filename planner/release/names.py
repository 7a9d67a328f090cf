"""The names and labels of what planner stores for a release."""

import base64
import hashlib

from planner.kube.objects import Address

RECORD_PREFIX = "planner.release."
# Labels on a release's Secrets: its ApplySet id, and the number of the revision that the Secret belongs to.
REVISION_OF = "planner.dev/revision-of"
REVISION_NUMBER = "planner.dev/revision"
# The annotation on a pod template that `planner restart` changes.
RESTARTED_AT = "planner.dev/restartedAt"


def record_address(release: str, namespace: str) -> Address:
    return Address("v1", "ConfigMap", namespace, RECORD_PREFIX + release)


def lock_address(release: str, namespace: str) -> Address:
    return Address("coordination.k8s.io/v1", "Lease", namespace, RECORD_PREFIX + release)


def revision_name(release: str, number: int) -> str:
    return f"{RECORD_PREFIX}{release}.v{number}"


def undo_log_prefix(release: str) -> str:
    return f"{RECORD_PREFIX}{release}.undo-"


def set_id(release: str, namespace: str) -> str:
    """Returns the ApplySet id of the record, by the formula in the ApplySet specification."""
    digest = hashlib.sha256(f"{RECORD_PREFIX}{release}.{namespace}.ConfigMap.".encode()).digest()
    return f"applyset-{base64.urlsafe_b64encode(digest).decode().rstrip('=')}-v1"
