"""The labels that tie an ApplySet's objects to its parent. An ApplySet is Kubernetes' own form of inventory."""

from planner.kube.objects import Manifest, labels_of

PART_OF = "applyset.kubernetes.io/part-of"  # On each member, with the ApplySet's id as its value.
SET_ID = "applyset.kubernetes.io/id"  # On the parent.


def is_member(manifest: Manifest, applyset: str) -> bool:
    return labels_of(manifest).get(PART_OF) == applyset
