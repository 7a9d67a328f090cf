"""Kubernetes' own versions, and the APIs that they have removed. A version is its minor number: 29 for 1.29."""

import re
from typing import NamedTuple

from planner.kube.objects import Address

OLDEST, NEWEST = 29, 34  # Those that planner supports.


class Removal(NamedTuple):
    version: int  # The first one that does not serve the API.
    successor: str | None


# By apiVersion, or by apiVersion and kind where its kinds went different ways.
REMOVED = {
    "admissionregistration.k8s.io/v1beta1 MutatingWebhookConfiguration": Removal(22, "admissionregistration.k8s.io/v1"),
    "admissionregistration.k8s.io/v1beta1 ValidatingWebhookConfiguration": Removal(
        22, "admissionregistration.k8s.io/v1"
    ),
    "apiextensions.k8s.io/v1beta1": Removal(22, "apiextensions.k8s.io/v1"),
    "apiregistration.k8s.io/v1beta1": Removal(22, "apiregistration.k8s.io/v1"),
    "apps/v1beta1": Removal(16, "apps/v1"),
    "apps/v1beta2": Removal(16, "apps/v1"),
    "autoscaling/v2beta1": Removal(25, "autoscaling/v2"),
    "autoscaling/v2beta2": Removal(26, "autoscaling/v2"),
    "batch/v1beta1": Removal(25, "batch/v1"),
    "certificates.k8s.io/v1beta1 CertificateSigningRequest": Removal(22, "certificates.k8s.io/v1"),
    "coordination.k8s.io/v1beta1 Lease": Removal(22, "coordination.k8s.io/v1"),
    "discovery.k8s.io/v1beta1": Removal(25, "discovery.k8s.io/v1"),
    "events.k8s.io/v1beta1": Removal(25, "events.k8s.io/v1"),
    "extensions/v1beta1": Removal(16, "apps/v1"),
    "extensions/v1beta1 Ingress": Removal(22, "networking.k8s.io/v1"),
    "extensions/v1beta1 NetworkPolicy": Removal(16, "networking.k8s.io/v1"),
    "extensions/v1beta1 PodSecurityPolicy": Removal(16, None),
    "flowcontrol.apiserver.k8s.io/v1beta1": Removal(26, "flowcontrol.apiserver.k8s.io/v1"),
    "flowcontrol.apiserver.k8s.io/v1beta2": Removal(29, "flowcontrol.apiserver.k8s.io/v1"),
    "flowcontrol.apiserver.k8s.io/v1beta3": Removal(32, "flowcontrol.apiserver.k8s.io/v1"),
    "networking.k8s.io/v1beta1 Ingress": Removal(22, "networking.k8s.io/v1"),
    "networking.k8s.io/v1beta1 IngressClass": Removal(22, "networking.k8s.io/v1"),
    "node.k8s.io/v1beta1": Removal(25, "node.k8s.io/v1"),
    "policy/v1beta1": Removal(25, "policy/v1"),
    "policy/v1beta1 PodSecurityPolicy": Removal(25, None),
    "rbac.authorization.k8s.io/v1beta1": Removal(22, "rbac.authorization.k8s.io/v1"),
    "scheduling.k8s.io/v1beta1 PriorityClass": Removal(22, "scheduling.k8s.io/v1"),
    "storage.k8s.io/v1beta1 CSIDriver": Removal(22, "storage.k8s.io/v1"),
    "storage.k8s.io/v1beta1 CSINode": Removal(22, "storage.k8s.io/v1"),
    "storage.k8s.io/v1beta1 CSIStorageCapacity": Removal(27, "storage.k8s.io/v1"),
    "storage.k8s.io/v1beta1 StorageClass": Removal(22, "storage.k8s.io/v1"),
    "storage.k8s.io/v1beta1 VolumeAttachment": Removal(22, "storage.k8s.io/v1"),
}


def minor_of(version: str | None) -> int | None:
    """Returns 29 for `v1.29.3-gke.1`, and None for anything that is no version of Kubernetes."""
    match = re.match(r"v?1\.(\d{1,4})\b", version or "", re.ASCII)
    return int(match[1]) if match else None


def version_number(version: str) -> str | None:
    """Returns `1.29.3` for `v1.29.3-gke.1` and `1.29` for `1.29+`, or None if the text starts with no version."""
    match = re.match(r"v?([0-9]+\.[0-9]+(\.[0-9]+)?)", version)
    return match[1] if match else None


def removal_of(address: Address) -> Removal | None:
    return REMOVED.get(f"{address.api_version} {address.kind}") or REMOVED.get(address.api_version)
