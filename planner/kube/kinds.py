"""The kinds that Kubernetes itself serves, for finding a misspelt one without a cluster."""

import difflib

_KINDS = {
    "": """ConfigMap Endpoints Event LimitRange Namespace Node PersistentVolume PersistentVolumeClaim Pod PodTemplate
        ReplicationController ResourceQuota Secret Service ServiceAccount""",
    "admissionregistration.k8s.io": """MutatingAdmissionPolicy MutatingAdmissionPolicyBinding
        MutatingWebhookConfiguration ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding
        ValidatingWebhookConfiguration""",
    "apiextensions.k8s.io": "CustomResourceDefinition",
    "apiregistration.k8s.io": "APIService",
    "apps": "ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet",
    "autoscaling": "HorizontalPodAutoscaler",
    "batch": "CronJob Job",
    "certificates.k8s.io": "CertificateSigningRequest ClusterTrustBundle PodCertificateRequest",
    "coordination.k8s.io": "Lease LeaseCandidate",
    "discovery.k8s.io": "EndpointSlice",
    "flowcontrol.apiserver.k8s.io": "FlowSchema PriorityLevelConfiguration",
    "networking.k8s.io": "IPAddress Ingress IngressClass NetworkPolicy ServiceCIDR",
    "node.k8s.io": "RuntimeClass",
    "policy": "PodDisruptionBudget PodSecurityPolicy",
    "rbac.authorization.k8s.io": "ClusterRole ClusterRoleBinding Role RoleBinding",
    "resource.k8s.io": "DeviceClass DeviceTaintRule ResourceClaim ResourceClaimTemplate ResourceSlice",
    "scheduling.k8s.io": "PriorityClass",
    "storage.k8s.io": "CSIDriver CSINode CSIStorageCapacity StorageClass VolumeAttachment VolumeAttributesClass",
}
_BY_GROUP = {group: {kind.lower(): kind for kind in kinds.split()} for group, kinds in _KINDS.items()}
# About one letter in ten. A kind that a later Kubernetes adds differs from these by a word at least.
_LEAST_LIKENESS = 0.9


def meant_kind(group: str, kind: str) -> str:
    """Returns the built-in kind that `kind` is but for its case, a plural or a slip of the keys, or else `kind`."""
    known, typed = _BY_GROUP.get(group), kind.lower()
    if not known:
        return kind
    if meant := known.get(typed) or known.get(typed.removesuffix("s")):
        return meant
    close = difflib.get_close_matches(typed[:100], known, n=1, cutoff=_LEAST_LIKENESS)
    return known[close[0]] if close and abs(len(close[0]) - len(typed)) < 3 else kind
