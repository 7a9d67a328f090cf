"""The fields that the API server lets no update change. This table is used only where no dry run can be."""

from planner.kube.objects import Manifest, Ref, dig, entries

_RBAC = "rbac.authorization.k8s.io"
_STORAGE = "storage.k8s.io"
_IMMUTABLE = {
    ("", "PersistentVolume"): "spec.csi.driver spec.csi.volumeHandle spec.csi.volumeAttributes spec.volumeMode",
    (
        "",
        "PersistentVolumeClaim",
    ): "spec.accessModes spec.dataSource spec.selector spec.storageClassName spec.volumeMode",
    ("", "Secret"): "type",
    ("", "Service"): "spec.clusterIP",
    ("apiextensions.k8s.io", "CustomResourceDefinition"): "spec.names.kind spec.scope",
    ("apps", "DaemonSet"): "spec.selector",
    ("apps", "Deployment"): "spec.selector",
    ("apps", "ReplicaSet"): "spec.selector",
    ("apps", "StatefulSet"): "spec.podManagementPolicy spec.selector spec.serviceName spec.volumeClaimTemplates",
    ("batch", "Job"): "spec.completionMode spec.completions spec.podFailurePolicy spec.template",
    ("networking.k8s.io", "IngressClass"): "spec.controller",
    ("node.k8s.io", "RuntimeClass"): "handler",
    (_RBAC, "ClusterRoleBinding"): "roleRef",
    (_RBAC, "RoleBinding"): "roleRef",
    ("scheduling.k8s.io", "PriorityClass"): "preemptionPolicy value",
    (_STORAGE, "CSIDriver"): "spec.attachRequired spec.volumeLifecycleModes",
    (_STORAGE, "StorageClass"): "parameters provisioner reclaimPolicy volumeBindingMode",
    (_STORAGE, "VolumeAttributesClass"): "driverName parameters",
}
_IMMUTABLE_WHEN_FLAGGED = ("binaryData", "data", "immutable")  # In a ConfigMap or Secret with `immutable: true`.
_CHANGEABLE_IN_A_POD = ("activeDeadlineSeconds", "schedulingGates", "tolerations")


def immutable_changes(before: Manifest, after: Manifest) -> tuple[str, ...]:
    """Returns the paths of the immutable fields that differ.

    Both objects must have the same defaults filled in, or a default counts as a change.
    """
    ref = Ref.of(after)
    paths = _IMMUTABLE.get((ref.group, ref.kind), "").split()
    if not ref.group and before.get("immutable") is True:
        paths += _IMMUTABLE_WHEN_FLAGGED
    if ref[:2] == ("", "Pod"):
        return ("spec",) if _immutable_part(before) != _immutable_part(after) else ()
    if ref.kind == "Service" and not dig(after, "spec", "clusterIP"):
        return ()  # A Service that names no cluster IP keeps the one that it has.
    return tuple(path for path in paths if dig(before, *path.split(".")) != dig(after, *path.split(".")))


def _immutable_part(pod: Manifest) -> Manifest:
    spec = pod["spec"] if isinstance(pod.get("spec"), dict) else {}
    imageless = {key: [each | {"image": ""} for each in entries(spec, key)] for key in ("containers", "initContainers")}
    return spec | imageless | dict.fromkeys(_CHANGEABLE_IN_A_POD)
