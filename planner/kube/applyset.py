"""The labels by which an ApplySet, Kubernetes' own form of inventory, marks its parent and its members."""

from planner.kube.objects import Manifest, labels_of

PART_OF = "applyset.kubernetes.io/part-of"


SET_ID = "applyset.kubernetes.io/id"


def is_member(manifest: Manifest, applyset: str) -> bool:
    return labels_of(manifest).get(PART_OF) == applyset
