"""Helm's and Argo CD's hooks: objects that run at an event, such as an upgrade, and are not in the inventory."""

from collections.abc import Iterable
from dataclasses import dataclass

from planner.kube.objects import Manifest, Ref, annotations_of, name_of
from planner.kube.retention import runs_once, why_holds_data
from planner.kube.scope import is_built_in

HELM_HOOK = "helm.sh/hook"
ARGOCD_HOOK = "argocd.argoproj.io/hook"
SYNC_WAVE = "argocd.argoproj.io/sync-wave"

# An event is a moment and an operation, such as pre-upgrade. Helm has only the moments `pre` and `post`.
MOMENTS = ("pre", "during", "post", "failed")
_SYNCS = ("install", "upgrade", "rollback")  # To Argo CD, each of these is a sync.
ARGOCD_EVENTS: dict[str, tuple[str, ...]] = {
    "PreSync": tuple(f"pre-{sync}" for sync in _SYNCS),
    "Sync": tuple(f"during-{sync}" for sync in _SYNCS),
    "PostSync": tuple(f"post-{sync}" for sync in _SYNCS),
    "SyncFail": tuple(f"failed-{sync}" for sync in _SYNCS),
    "PreDelete": ("pre-delete",),
    "PostDelete": ("post-delete",),
    "Skip": (),
}
_ARGOCD_POLICIES = {
    "BeforeHookCreation": "before-hook-creation",
    "HookFailed": "hook-failed",
    "HookSucceeded": "hook-succeeded",
}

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
    events: frozenset[str]  # Such as pre-install, post-upgrade or test. Empty for one that never runs.
    weight: int  # Helm's weight, or Argo CD's sync wave.
    delete_policies: frozenset[str]  # Those that it names, in Helm's words.
    is_argocd: bool = False


def hook_of(manifest: Manifest) -> Hook | None:
    """Returns what the object's hook annotations say, or None if it is not a hook.

    Where both tools' annotations are given, Helm's count: the others only make up for events that Argo CD lacks.
    """
    annotations = annotations_of(manifest)
    if HELM_HOOK not in annotations and ARGOCD_HOOK not in annotations:
        return None
    policies = frozenset(words(annotations.get("helm.sh/hook-delete-policy", "").lower()))
    weight = annotations.get("helm.sh/hook-weight", "")
    # Helm 2 put `crd-install` on ordinary CRDs, so that event does not make an object a hook.
    if events := frozenset(words(annotations.get(HELM_HOOK, "").lower())) - {"crd-install"}:
        return Hook(events, whole_number(weight), policies)
    if not (types := words(annotations.get(ARGOCD_HOOK, ""))):
        return None
    # Argo CD reads Helm's weight and delete policy on its own hooks too.
    named = words(annotations.get("argocd.argoproj.io/hook-delete-policy", ""))
    return Hook(
        frozenset(event for name in types for event in ARGOCD_EVENTS.get(name, ())),
        whole_number(annotations.get(SYNC_WAVE, weight)),
        policies | {_ARGOCD_POLICIES[name] for name in named if name in _ARGOCD_POLICIES},
        is_argocd=True,
    )


def runs_on_install(hook: Hook) -> bool:
    """Whether a first install that succeeds runs the hook."""
    return not hook.events.isdisjoint(("pre-install", "during-install", "post-install"))


def runs_on_upgrade(hook: Hook) -> bool:
    return not hook.events.isdisjoint(("pre-upgrade", "during-upgrade", "post-upgrade"))


def asks_to_be_recreated(manifest: Manifest, live: Manifest) -> bool:
    """Whether a hook that exists already must end up as if it were new.

    Under Argo CD, lasting objects such as a ServiceAccount or a database are often hooks only so as to come first.
    Deleting those would disturb running pods, so it happens only where their policy asks for it.
    """
    hook, ref = hook_of(manifest), Ref.of(manifest)
    if hook is None or why_holds_data(live):
        return False
    is_lasting = hook.is_argocd and is_built_in(ref.group) and not runs_once(ref)
    return not is_lasting or "before-hook-creation" in hook.delete_policies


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


def words(text: str) -> list[str]:
    """Returns the items of an annotation that is a list with commas."""
    return [word.strip() for word in text.split(",") if word.strip()]
