"""The labels that tie an ApplySet's objects to its parent. An ApplySet is Kubernetes' own form of inventory."""

from planner.kube.objects import FIELD_MANAGER, Manifest, entries, labels_of

PART_OF = "applyset.kubernetes.io/part-of"  # On each member, with the ApplySet's id as its value.
SET_ID = "applyset.kubernetes.io/id"  # On the parent.


def is_member(manifest: Manifest, applyset: str) -> bool:
    return labels_of(manifest).get(PART_OF) == applyset


def is_applier(entry: Manifest, manager: str = FIELD_MANAGER) -> bool:
    """Whether this entry of managedFields is that manager's server-side apply of the object itself."""
    return entry.get("manager") == manager and entry.get("operation") == "Apply" and not entry.get("subresource")


def is_applied_by_planner(live: Manifest) -> bool:
    """Whether planner has applied this very object. A label proves less, since controllers copy labels."""
    return any(map(is_applier, entries(live, "metadata", "managedFields")))
