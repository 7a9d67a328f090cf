"""The writes themselves. Each is safe to repeat after a kill at any point."""

from planner.clock import Stopwatch
from planner.cluster.errors import Invalid, NotServed
from planner.cluster.reads import ListCache
from planner.cluster.related import RelatedObjectsReader
from planner.diff.compare import merge_patch
from planner.diff.empty_maps import with_maps_emptied
from planner.diff.ownership import OwnershipPolicy, applied_after, managers, plan_migration
from planner.events import Event, EventType
from planner.kube.applyset import PART_OF
from planner.kube.objects import Address, Manifest, Ref, dig, is_deleting, uid_of
from planner.kube.placement import is_alive, node_of
from planner.kube.pods import is_rolling, is_workload
from planner.plan.steps import Disown, RemoveFinalizer, Replace, Write
from planner.reasons import Reason
from planner.rollout.context import Context
from planner.rollout.failure import StepError, retry_transient
from planner.wording import duration, listed

_LONGEST_BETWEEN_LOOKS = 10.0  # A look for NotReady nodes lists every node.
_INTERIM_MANAGER = "planner-interim"


def write(context: Context, step: Write) -> Manifest:
    if isinstance(step, Replace):
        delete(context, step.live, orphan=step.orphans_pods)
    elif step.live:
        if migration := plan_migration(step.live, step.desired, step.ownership):
            retry_transient(context, step.ref, lambda: _migrate_fields(context, step.desired, step.ownership))
        if with_maps_emptied(step.live, step.desired, migration.managed_fields if migration else None):
            retry_transient(context, step.ref, lambda: _empty_maps(context, step.desired))
    return apply(context, step.desired)


def apply(context: Context, desired: Manifest) -> Manifest:
    return retry_transient(context, Ref.of(desired), lambda: context.cluster.apply(desired))


def delete(context: Context, live: Manifest, *, orphan: bool = False, is_for_good: bool = False) -> None:
    """Deletes the object by its UID, and waits until it is gone. Finalizers are left to their owners.

    With `is_for_good`, no successor would start beside a pod that a NotReady node may still be running, so such pods
    are not waited for.
    """
    address, cluster = Address.of(live), context.cluster
    propagation = "Orphan" if orphan else "Foreground" if is_workload(address.ref) else "Background"
    retry_transient(context, address.ref, lambda: cluster.delete(address, uid=uid_of(live), propagation=propagation))
    stopwatch, pause, look_at = Stopwatch(context.clock), 0.02, 1.0
    while (left := _still_there(context, live)) is not None:
        finalizers = [f for f in dig(left, "metadata", "finalizers", default=()) if f != "foregroundDeletion"]
        why = f"it is held by {', '.join(finalizers)}" if finalizers else "what it contains or runs is stopping"
        if stopwatch.elapsed > context.timeout:
            raise StepError(address.ref, Reason.NO_PROGRESS, f"not gone after {duration(context.timeout)}: {why}")
        dead: list[str] = []
        if is_for_good and not finalizers and stopwatch.elapsed > look_at:
            dead, look_at = _dead_nodes_holding(context, left), stopwatch.elapsed + min(look_at, _LONGEST_BETWEEN_LOOKS)
        if dead:
            message = f"not waiting for its pods on {listed(dead)}: NotReady, so they stop only when that is fixed"
            context.emit(Event(EventType.WARNING, Reason.NODE_NOT_READY, message, address.ref))
            retry_transient(context, address.ref, lambda: cluster.delete(address, uid=uid_of(live)))
        elif stopwatch.elapsed > 1:
            context.emit(Event(EventType.WAITING, Reason.DELETING, f"being deleted; {why}", address.ref))
        context.checkpoint()
        context.clock.sleep(pause := min(pause * 2, 1))


def remove_finalizer(context: Context, step: RemoveFinalizer) -> None:
    def attempt() -> None:
        if live := context.cluster.get(step.address):
            others = [name for name in dig(live, "metadata", "finalizers", default=()) if name != step.finalizer]
            _patch_metadata(context, live, {"finalizers": others or None})

    retry_transient(context, step.ref, attempt)


def disown(context: Context, step: Disown) -> None:
    def attempt() -> None:
        if live := _still_there(context, step.live):
            _patch_metadata(context, live, {"labels": {PART_OF: step.owner}})

    retry_transient(context, step.ref, attempt)


def _dead_nodes_holding(context: Context, workload: Manifest) -> list[str]:
    """Returns the nodes of the workload's last pods, if none has a kubelet that will report them gone."""
    if not is_rolling(Ref.of(workload)):
        return []
    related = RelatedObjectsReader(context.cluster, ListCache(context.cluster), [workload], ()).read(workload)
    nodes, known = {node_of(pod) for pod in related.pods}, related.nodes or {}
    is_stuck = all(map(is_deleting, related.pods)) and all(n in known and not is_alive(known[n]) for n in nodes)
    return sorted(nodes) if is_stuck else []


def _migrate_fields(context: Context, desired: Manifest, ownership: OwnershipPolicy) -> None:
    live = context.cluster.get(Address.of(desired))
    if live and (migration := plan_migration(live, desired, ownership)):
        changes = {"managedFields": migration.managed_fields, "ownerReferences": migration.owner_references or None}
        _patch_metadata(context, live, changes)


def _empty_maps(context: Context, desired: Manifest) -> None:
    live = context.cluster.get(Address.of(desired))
    if live and (emptied := with_maps_emptied(live, desired)):
        live = _patch_maps(context, live, emptied, desired)
    # A patch must not own what it has set, or no later apply could remove that.
    if live and (owners := [e for e in managers(live) if e["manager"] != _INTERIM_MANAGER]) != managers(live):
        _patch_metadata(context, live, {"managedFields": owners or [{}]})


def _patch_maps(context: Context, live: Manifest, emptied: Manifest, desired: Manifest) -> Manifest:
    address, version = Address.of(live), {"metadata": {"resourceVersion": live["metadata"]["resourceVersion"]}}
    try:
        return context.cluster.patch(address, merge_patch(live, emptied) | version)
    except Invalid:  # The maps may be empty only together with the rest of the change.
        whole = merge_patch(live, applied_after(emptied, desired, None))
        return context.cluster.patch(address, whole | version, manager=_INTERIM_MANAGER)


def _patch_metadata(context: Context, live: Manifest, changes: Manifest) -> None:
    """A patch replaces lists whole, so it holds only for the version that it was worked out from."""
    version = {"resourceVersion": live["metadata"]["resourceVersion"]}
    context.cluster.patch(Address.of(live), {"metadata": version | changes})


def _still_there(context: Context, earlier: Manifest) -> Manifest | None:
    try:
        live = context.cluster.get(Address.of(earlier))
    except NotServed:
        return None
    return live if live and uid_of(live) == uid_of(earlier) else None
