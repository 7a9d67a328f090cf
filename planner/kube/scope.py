"""Which kinds are namespaced and which are built in, as far as that can be known without a cluster."""

from collections.abc import Iterable, Mapping

from planner.kube.objects import Manifest, Ref, dig

Scopes = Mapping[tuple[str, str], bool]  # (group, kind) to whether it is namespaced.

CRD = ("apiextensions.k8s.io", "CustomResourceDefinition")

_CLUSTER_SCOPED_GROUPS = {
    "admissionregistration.k8s.io",
    "apiextensions.k8s.io",
    "apiregistration.k8s.io",
    "config.openshift.io",
    "flowcontrol.apiserver.k8s.io",
    "node.k8s.io",
    "scheduling.k8s.io",
}
_CLUSTER_SCOPED_KINDS = {
    "": {"Namespace", "Node", "PersistentVolume"},
    "cert-manager.io": {"ClusterIssuer"},
    "certificates.k8s.io": {"CertificateSigningRequest", "ClusterTrustBundle"},
    "extensions": {"PodSecurityPolicy"},
    "gateway.networking.k8s.io": {"GatewayClass"},
    "groupsnapshot.storage.k8s.io": {"VolumeGroupSnapshotClass", "VolumeGroupSnapshotContent"},
    "networking.k8s.io": {"IngressClass", "IPAddress", "ServiceCIDR"},
    "policy": {"PodSecurityPolicy"},
    "rbac.authorization.k8s.io": {"ClusterRole", "ClusterRoleBinding"},
    "resource.k8s.io": {"DeviceClass", "ResourceSlice"},
    "security.openshift.io": {"SecurityContextConstraints"},
    "snapshot.storage.k8s.io": {"VolumeSnapshotClass", "VolumeSnapshotContent"},
    "storage.k8s.io": {"CSIDriver", "CSINode", "StorageClass", "VolumeAttachment", "VolumeAttributesClass"},
}


def is_crd(ref: Ref) -> bool:
    return (ref.group, ref.kind) == CRD


def is_built_in(group: str) -> bool:
    """Whether the API server itself serves the group, with no CRD or APIService."""
    first = group.removesuffix(".k8s.io")
    return "." not in group or (first != group and first in _BUILT_IN_GROUPS)


_BUILT_IN_GROUPS = {
    "admissionregistration",
    "apiextensions",
    "apiregistration",
    "certificates",
    "coordination",
    "discovery",
    "events",
    "flowcontrol.apiserver",
    "networking",
    "node",
    "rbac.authorization",
    "resource",
    "scheduling",
    "storage",
}


def definitions(objects: Iterable[Manifest]) -> dict[tuple[str, str], Manifest]:
    """Returns the CRDs among the objects, by the group and kind that each defines."""
    return {
        (str(dig(manifest, "spec", "group")), str(dig(manifest, "spec", "names", "kind"))): manifest
        for manifest in objects
        if manifest["kind"] == CRD[1] and is_crd(Ref.of(manifest))
    }


def declared_scopes(objects: Iterable[Manifest]) -> Scopes:
    """Returns the scopes that the CRDs among the objects declare."""
    return {kind: dig(crd, "spec", "scope") != "Cluster" for kind, crd in definitions(objects).items()}


def is_namespaced(ref: Ref, declared: Scopes) -> bool:
    """Whether the object's kind is namespaced. An unknown kind is taken to be.

    This is for use without a cluster. With one, the API server's discovery decides.
    """
    if (ref.group, ref.kind) in declared:
        return declared[ref.group, ref.kind]
    return ref.group not in _CLUSTER_SCOPED_GROUPS and ref.kind not in _CLUSTER_SCOPED_KINDS.get(ref.group, ())


def place(manifest: Manifest, namespace: str, declared: Scopes) -> Manifest:
    """Returns the manifest with `namespace` filled in, if its kind is namespaced and it names none."""
    ref = Ref.of(manifest)
    if ref.namespace or not namespace or not is_namespaced(ref, declared):
        return manifest
    return {**manifest, "metadata": {**manifest["metadata"], "namespace": namespace}}
