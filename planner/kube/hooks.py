"""Helm hooks: objects that run at an event, such as an upgrade, and are not in the release's inventory."""

from collections.abc import Iterable
from dataclasses import dataclass

from planner.kube.objects import Manifest, annotations_of, name_of

# Hooks of equal weight run in this order of kinds, so that a Job's ServiceAccount exists before the Job does. Helm's
# documentation gives this order, though its code sorts by name.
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
    """Returns what the object's hook annotations say, or None if it is not a hook."""
    annotations = annotations_of(manifest)
    # Helm 2 put `crd-install` on ordinary CRDs, so that event does not make an object a hook.
    events = _words(annotations.get("helm.sh/hook", "")) - {"crd-install"}
    if not events:
        return None
    policies = _words(annotations.get("helm.sh/hook-delete-policy", "")) or frozenset({"before-hook-creation"})
    return Hook(events, whole_number(annotations.get("helm.sh/hook-weight", "")), policies)


def hooks_for(event: str, objects: Iterable[Manifest]) -> list[Manifest]:
    """Returns the hooks of one event, in the order in which they run."""
    due = [(hook, manifest) for manifest in objects if (hook := hook_of(manifest)) and event in hook.events]
    due.sort(key=lambda pair: (pair[0].weight, _kind_rank(pair[1]["kind"]), name_of(pair[1])))
    return [manifest for _, manifest in due]


def whole_number(text: str) -> int:
    """Returns a hook weight or a sync wave as a number. Helm and Argo CD both read anything but an integer as 0."""
    try:
        return int(text)
    except ValueError:
        return 0


def _kind_rank(kind: str) -> int:
    return _KINDS_FIRST.index(kind) if kind in _KINDS_FIRST else len(_KINDS_FIRST)


def _words(text: str) -> frozenset[str]:
    return frozenset(word.strip().lower() for word in text.split(",") if word.strip())
