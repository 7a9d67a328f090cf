"""Which objects must not be deleted when they leave the input: those that store data, and those annotated to stay."""

from typing import Literal

from planner.kube.data_kinds import DESTROYS_DATA
from planner.kube.objects import Manifest, Ref, annotations_of, dig, entries, labels_of
from planner.kube.scope import CRD

_KINDS_WITH_DATA = {
    CRD,
    ("", "Namespace"),
    ("", "PersistentVolume"),
    ("", "PersistentVolumeClaim"),
    ("groupsnapshot.storage.k8s.io", "VolumeGroupSnapshot"),
    ("groupsnapshot.storage.k8s.io", "VolumeGroupSnapshotContent"),
    ("snapshot.storage.k8s.io", "VolumeSnapshot"),
    ("snapshot.storage.k8s.io", "VolumeSnapshotContent"),
}

# Argo CD has one mark against pruning, and another for when the Application is deleted.
MarkKind = Literal["helm", "flux", "argocd", "argocd-delete"]

_ARGOCD_OPTIONS = "argocd.argoproj.io/sync-options"
_ARGOCD_KEEPING: dict[str, MarkKind] = {
    "Prune=false": "argocd",
    "Prune=confirm": "argocd",
    "Delete=false": "argocd-delete",
    "Delete=confirm": "argocd-delete",
}
_FLUX_PRUNE = "kustomize.toolkit.fluxcd.io/prune"


def stores_data(ref: Ref) -> bool:
    """Whether deleting the object can destroy data: its own, or that of the objects it contains."""
    return (ref.group, ref.kind) in _KINDS_WITH_DATA


def deletes_its_claims(manifest: Manifest | None) -> bool:
    """Whether the object is a StatefulSet whose PersistentVolumeClaims are deleted with it."""
    policy = dig(manifest, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted")
    return policy == "Delete" and bool(dig(manifest, "spec", "volumeClaimTemplates"))


def claims_scaled_away(live: Manifest, wanted: Manifest, replicas: object) -> list[Ref]:
    """Returns the PersistentVolumeClaims that a StatefulSet's controller deletes when it scales to `replicas`."""
    ref, policy = Ref.of(live), dig(wanted, "spec", "persistentVolumeClaimRetentionPolicy", "whenScaled")
    if ref[:2] != ("apps", "StatefulSet") or policy != "Delete":
        return []
    had, staying = _ordinals(live, dig(live, "spec", "replicas", default=1)), _ordinals(wanted, replicas)
    return [
        Ref("", "PersistentVolumeClaim", ref.namespace, f"{dig(template, 'metadata', 'name')}-{ref.name}-{ordinal}")
        for template in entries(wanted, "spec", "volumeClaimTemplates")
        for ordinal in had
        if ordinal not in staying
    ]


def _ordinals(statefulset: Manifest, count: object) -> range:
    start = dig(statefulset, "spec", "ordinals", "start", default=0)
    return range(start, start + count) if isinstance(start, int) and isinstance(count, int) else range(0)


def keep_mark(manifest: Manifest, *, uninstalling: bool = False) -> str | None:
    """Returns the Helm, Argo CD or Flux annotation or label that asks to keep the object, as `key: value`, or None."""
    marks = keep_marks(manifest)
    return next((mark for kind, mark in marks.items() if uninstalling or kind != "argocd-delete"), None)


def keep_marks(manifest: Manifest) -> dict[MarkKind, str]:
    """Returns each of the object's keep marks, as `key: value`, by who reads it."""
    annotations, marks = annotations_of(manifest), dict[MarkKind, str]()
    if annotations.get("helm.sh/resource-policy", "").strip().lower() == "keep":
        marks["helm"] = "helm.sh/resource-policy: keep"
    if "disabled" in (annotations.get(_FLUX_PRUNE, "").lower(), labels_of(manifest).get(_FLUX_PRUNE, "").lower()):
        marks["flux"] = f"{_FLUX_PRUNE}: disabled"
    options = {option.strip() for option in annotations.get(_ARGOCD_OPTIONS, "").split(",")}
    for option, kind in _ARGOCD_KEEPING.items():
        if option in options:
            marks.setdefault(kind, f"{_ARGOCD_OPTIONS}: {option}")
    return marks


def keeps_its_pods(live: object, desired: object) -> bool:
    """Whether a new StatefulSet will take over the old one's pods, if those are orphaned."""
    same_selector = dig(live, "spec", "selector") == dig(desired, "spec", "selector")
    return dig(desired, "kind") == "StatefulSet" and bool(same_selector)


def why_holds_data(manifest: Manifest) -> str | None:
    """Returns why deleting the object could destroy data, as far as the object alone shows it."""
    ref, spec = Ref.of(manifest), manifest.get("spec")
    # Crossplane's managed resources stand for a cloud's databases, disks and buckets.
    is_managed = dig(spec, "forProvider") is not None and dig(spec, "deletionPolicy") != "Orphan"
    if stores_data(ref):
        return "it may hold data"
    if is_managed or ref.kind in DESTROYS_DATA.get(ref.group, "").split():
        return "its controller may destroy data when it is deleted"
    return "its PersistentVolumeClaims would go with it (whenDeleted: Delete)" if deletes_its_claims(manifest) else None


def is_one_way(ref: Ref) -> bool:
    """Whether putting an earlier form of the object back could lose data, or would run earlier work again."""
    return stores_data(ref) or runs_once(ref)


def runs_once(ref: Ref) -> bool:
    return ref[:2] in (("batch", "Job"), ("", "Pod"))
