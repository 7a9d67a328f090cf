"""Helm hooks: objects that are run at a point in a release's life, and are not part of it."""

from collections.abc import Iterable
from dataclasses import dataclass

from planner.kube.objects import Manifest, annotations_of, name_of

# Helm documents this order for hooks of equal weight, though its code goes by name. By kind, a Job finds its account.
_KINDS_FIRST = (
    "PriorityClass",
    "Namespace",
    "NetworkPolicy",
    "ServiceAccount",
    "Secret",
    "ConfigMap",
    "StorageClass",
    "PersistentVolume",
    "PersistentVolumeClaim",
    "CustomResourceDefinition",
    "ClusterRole",
    "ClusterRoleBinding",
    "Role",
    "RoleBinding",
    "Service",
)


@dataclass(frozen=True, slots=True)
class Hook:
    events: frozenset[str]  # Such as pre-install, post-upgrade or test.
    weight: int
    delete_policies: frozenset[str]


def hook_of(manifest: Manifest) -> Hook | None:
    annotations = annotations_of(manifest)
    # Helm 2's crd-install marked an ordinary CRD.
    events = _words(annotations.get("helm.sh/hook", "")) - {"crd-install"}
    if not events:
        return None
    policies = _words(annotations.get("helm.sh/hook-delete-policy", "")) or frozenset({"before-hook-creation"})
    return Hook(events, whole_number(annotations.get("helm.sh/hook-weight", "")), policies)


def hooks_for(event: str, objects: Iterable[Manifest]) -> list[Manifest]:
    """The hooks of one event, in the order that they run."""
    due = [(hook, manifest) for manifest in objects if (hook := hook_of(manifest)) and event in hook.events]
    due.sort(key=lambda pair: (pair[0].weight, _kind_rank(pair[1]["kind"]), name_of(pair[1])))
    return [manifest for _, manifest in due]


def whole_number(text: str) -> int:
    """Helm and Argo CD both read a weight or wave that is no integer as 0."""
    try:
        return int(text)
    except ValueError:
        return 0


def _kind_rank(kind: str) -> int:
    return _KINDS_FIRST.index(kind) if kind in _KINDS_FIRST else len(_KINDS_FIRST)


def _words(text: str) -> frozenset[str]:
    return frozenset(word.strip().lower() for word in text.split(",") if word.strip())
