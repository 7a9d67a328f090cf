"""Compares the cluster with an undo log: what must change for the objects to be as they were before a transaction."""

from dataclasses import replace

from planner.cluster.client import Cluster
from planner.cluster.reads import find_live, served_address
from planner.diff import fieldsets
from planner.diff.change import Action, Change, Comparison
from planner.diff.compare import PendingDependencies, compare
from planner.diff.live import autoscaled_by, read_autoscalers
from planner.diff.normalize import REPLICAS, normalised
from planner.diff.ownership import OwnershipPolicy, fields_of, managers, our_fields, owned_part, previous_managers
from planner.diff.release_diff import Borrowed, ReleaseDiff
from planner.findings import Blocker
from planner.kube.applyset import PART_OF, is_member
from planner.kube.hooks import hook_of
from planner.kube.objects import FIELD_MANAGER, Address, Manifest, Ref, is_deleting, labels_of, uid_of
from planner.kube.pods import is_daemonset, is_rolling
from planner.kube.retention import is_one_way
from planner.kube.strategy import with_original_strategy
from planner.reasons import Reason
from planner.release.contents import UndoEntries
from planner.release.model import Restoring, revisions_in_play
from planner.release.names import set_id
from planner.render.release import RenderedRelease


def diff_undo(cluster: Cluster, state: Restoring, undo: UndoEntries) -> ReleaseDiff:
    """Returns the changes that undo the transaction. They never revert a CRD, touch data, or run a Job again."""
    record, adopted = state.record, state.transaction.undo.adopted
    applyset = set_id(record.name, record.namespace)
    # The DaemonSets that were not touched are read too, since the checks must know which node plugins stay.
    addresses = {ref: entry.address for ref, entry in record.inventory.items() if ref in undo or is_daemonset(ref)}
    addresses |= {ref: Address.of(entry.before) for ref, entry in undo.items() if entry.before}
    live = find_live(cluster, [served_address(cluster, address) for address in addresses.values()], applyset)
    autoscaled = autoscaled_by(read_autoscalers(cluster, live))
    pending = PendingDependencies(secret_env=frozenset().union(*(i.rules.secret_env for i in revisions_in_play(state))))

    def back_to(before: Manifest, now: Manifest | None) -> Comparison:
        ownership = OwnershipPolicy(released=(REPLICAS,) if now and Ref.of(now) in autoscaled else ())
        comparison = compare(cluster, _as_it_was(before, now or before, ownership, applyset), now, ownership, pending)
        # If the failed change has only finished a paused rollout, the DaemonSet is the same, but its pods are not.
        if comparison.change is None and undo[comparison.ref].earlier_templates:
            return replace(comparison, change=Change(action=Action.UPDATE, address=Address.of(before)))
        return comparison

    pairs, unchanged, created, to_disown, blockers = [], [], [], [], []
    untouched = [ref for ref in record.inventory if ref not in undo and not live.get(ref)]
    for ref, now in ((ref, live.get(ref)) for ref in addresses):
        entry, is_ours = undo.get(ref), now is not None and ref in record.inventory and is_member(now, applyset)
        if entry is None:
            unchanged += [Comparison(desired=now, live=now, predicted=now)] if now else []
        elif now and is_ours and entry.before is None and ref in adopted:
            message = f"{ref} took over pods that were running before it existed, and deleting it would stop them"
            blockers.append(Blocker(Reason.TOOK_OVER_PODS, message, subject=ref))
        # If someone had deleted a ConfigMap or the like, and the transaction brought it back, the old pods need it too.
        elif (
            now
            and is_ours
            and entry.before is None
            and (not entry.was_in_inventory or is_rolling(ref) or ref == state.culprit)
        ):
            created.append(now)
        elif entry.before and _is_restorable(ref, entry.before, now, applyset, is_ours=is_ours):
            pairs.append((entry.before, now))
        elif entry.was_in_inventory or is_ours:
            untouched.append(ref)
        if now and is_ours and entry and entry.before and ref in adopted:
            to_disown.append(Borrowed(now, adopted[ref]))
    comparisons = cluster.map(lambda pair: back_to(*pair), pairs)
    target = state.transaction.target
    release = RenderedRelease(
        name=record.name,
        namespace=record.namespace,
        objects=tuple(comparison.desired for comparison in comparisons),
        bundle=target.bundle,
        version=record.version,
        rules=target.rules,
    )
    return ReleaseDiff(
        release=release,
        comparisons=[*comparisons, *unchanged],
        prune_candidates=created,
        to_disown=to_disown,
        untouched=untouched,
        findings=blockers,
    )


def _is_restorable(ref: Ref, before: Manifest, now: Manifest | None, applyset: str, *, is_ours: bool) -> bool:
    if is_one_way(ref):
        return False
    if now is None:  # An unfinished run may have pruned what the earlier pods need.
        return is_member(before, applyset)
    was_disowned = is_member(before, applyset) and uid_of(now) == uid_of(before) and PART_OF not in labels_of(now)
    return (is_ours or was_disowned or hook_of(now) is not None) and not is_deleting(now)


def _as_it_was(before: Manifest, now: Manifest, ownership: OwnershipPolicy, applyset: str) -> Manifest:
    """Returns a manifest with each field that planner owns now or owned then, at its earlier value.

    So a hotfix that the transaction overwrote comes back, and the fields of other managers stay as they are.
    """
    installers = set() if is_member(before, applyset) else previous_managers(before, before)
    then = [e for e in managers(before) if e["manager"] in (FIELD_MANAGER, *installers) and not e.get("subresource")]
    fields = fieldsets.union([our_fields(now), fields_of(then)])
    # An owner that has been deleted since would take the object with it.
    for path in (("metadata", "ownerReferences"), ("metadata", "finalizers"), *ownership.released):
        fields = fieldsets.without(fields, *path)
    # Owning a null, such as an empty projected volume's sources, would make the next apply drop the whole parent.
    desired = with_original_strategy(normalised(owned_part(before, fields)))
    if is_member(before, applyset) or not hook_of(now):
        desired["metadata"]["labels"] = labels_of(desired) | {PART_OF: applyset}
    return desired
