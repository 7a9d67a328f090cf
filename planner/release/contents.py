"""What a release keeps in Secrets, because it may hold Secrets' values: revisions, and the undo log's objects."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from planner.kube.objects import Manifest, Ref
from planner.release.record import Adopted
from planner.render.release import BundleRules


@dataclass(frozen=True, slots=True, kw_only=True)
class Revision:
    """The whole of one input, as it was rendered."""

    bundle: str | None
    version: str | None
    objects: tuple[Manifest, ...]
    rules: BundleRules
    one_way: bool
    adopted: Adopted = field(default_factory=dict)  # A rollback to an earlier revision disowns these.


@dataclass(frozen=True, slots=True)
class EarlierTemplate:
    """A DaemonSet's older pod template, and the nodes that a pause had left on it."""

    template: Manifest
    nodes: frozenset[str]


@dataclass(frozen=True, slots=True, kw_only=True)
class UndoEntry:
    """One object as it was before a transaction's first write."""

    before: Manifest | None  # None if it did not exist.
    was_in_inventory: bool = False
    pod_uids: frozenset[str] = frozenset()  # A workload's pods that were running. A restore never replaces these.
    earlier_templates: tuple[EarlierTemplate, ...] = ()


UndoEntries = Mapping[Ref, UndoEntry]
