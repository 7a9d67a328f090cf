"""The writes themselves: apply, replace and delete. Each is safe to repeat after a kill at any point."""

import re
import time
from collections.abc import Callable
from typing import TypeVar

from planner.apply.context import Context, Stopwatch
from planner.apply.events import Event, Kind
from planner.apply.failure import GateError
from planner.cluster.errors import ApiError, Conflict, Forbidden, GroupUnavailable, NotServed, WebhookUnavailable
from planner.cluster.reads import ListCache
from planner.cluster.related import RelatedObjectsReader
from planner.diff.change import Action
from planner.diff.ownership import OwnershipPolicy, plan_migration
from planner.kube.applyset import PART_OF
from planner.kube.objects import Address, Manifest, Ref, dig, is_deleting, labels_of, uid_of
from planner.kube.placement import is_alive, node_of
from planner.kube.pods import is_rolling, is_workload
from planner.plan.checks.dry_run import keeps_its_pods
from planner.plan.plan import Mode, Step
from planner.rollout.strategy import with_on_delete
from planner.wording import duration, listed

T = TypeVar("T")

# A new namespace's default ServiceAccount and quota status come a moment after the namespace.
_NOT_YET = re.compile(r'serviceaccount ".*" not found|status unknown for quota')
_LONGEST_BETWEEN_LOOKS = 10.0  # A look for NotReady nodes lists every node.


def write(context: Context, step: Step) -> Manifest:
    desired = with_on_delete(step.desired) if step.rollout and step.rollout.mode is Mode.NODES else step.desired
    if step.action is Action.REPLACE and step.live:
        delete(context, step.live, orphan=keeps_its_pods(step.live, desired))
    elif step.live and plan_migration(step.live, desired, step.ownership):
        retry_transient(context, step.ref, lambda: _hand_over(context, desired, step.ownership))
    return apply(context, desired)


def apply(context: Context, desired: Manifest) -> Manifest:
    return retry_transient(context, Ref.of(desired), lambda: context.cluster.apply(desired))


def delete(context: Context, live: Manifest, *, orphan: bool = False, is_for_good: bool = False) -> None:
    """By UID, and waits until it is gone. Finalizers are their owners' to remove.

    `is_for_good`: no successor would start beside a pod that a NotReady node may still be running.
    """
    address = Address.of(live)
    propagation = "Orphan" if orphan else "Foreground" if is_workload(address.ref) else "Background"
    retry_transient(
        context, address.ref, lambda: context.cluster.delete(address, uid=uid_of(live), propagation=propagation)
    )
    stopwatch, pause, look_at = Stopwatch(), 0.02, 1.0
    while (left := _still_there(context, address, uid_of(live))) is not None:
        finalizers = [f for f in dig(left, "metadata", "finalizers", default=()) if f != "foregroundDeletion"]
        reason = f"it is held by {', '.join(finalizers)}" if finalizers else "what it contains or runs is stopping"
        if stopwatch.idle > context.plan.settings.timeout:
            raise GateError(address.ref, f"not gone after {duration(context.plan.settings.timeout)}: {reason}")
        dead: list[str] = []
        if is_for_good and not finalizers and stopwatch.idle > look_at:
            dead, look_at = _dead_nodes_holding(context, left), stopwatch.idle + min(look_at, _LONGEST_BETWEEN_LOOKS)
        if dead:
            message = f"not waiting for its pods on {listed(dead)}: NotReady, so they stop only when that is mended"
            context.emit(Event(Kind.WARNING, message, address.ref))
            retry_transient(context, address.ref, lambda: context.cluster.delete(address, uid=uid_of(live)))
        elif stopwatch.idle > 1:
            context.emit(Event(Kind.WAITING, f"being deleted; {reason}", address.ref))
        context.checkpoint()
        time.sleep(pause := min(pause * 2, 1))


def remove_finalizer(context: Context, address: Address, finalizer: str) -> None:
    def attempt() -> None:
        if live := context.cluster.get(address):
            others = [name for name in dig(live, "metadata", "finalizers", default=()) if name != finalizer]
            _patch_metadata(context, live, {"finalizers": others or None})

    retry_transient(context, address.ref, attempt)


def hand_back(context: Context, earlier: Manifest) -> None:
    """Gives an adopted object the mark of the release that it belonged to, or none."""
    address = Address.of(earlier)

    def attempt() -> None:
        if live := _still_there(context, address, uid_of(earlier)):
            _patch_metadata(context, live, {"labels": {PART_OF: labels_of(earlier).get(PART_OF)}})

    retry_transient(context, address.ref, attempt)


def retry_transient(context: Context, ref: Ref, call: Callable[[], T]) -> T:
    """Waits out what passes by itself: a webhook that is starting, a kind that is new, a race with a controller."""
    stopwatch, pause = Stopwatch(), 0.02
    while True:
        try:
            return call()
        except ApiError as error:
            is_passing = isinstance(error, WebhookUnavailable | NotServed | GroupUnavailable | Conflict)
            if not (is_passing or (isinstance(error, Forbidden) and _NOT_YET.search(error.message))):
                raise GateError(ref, f"the server refuses it: {error.message}") from None
            if stopwatch.idle > context.plan.settings.timeout:
                raise GateError(ref, f"not accepted after {duration(stopwatch.idle)}: {error.message}") from None
            if not isinstance(error, Conflict):
                context.emit(Event(Kind.WAITING, f"not accepted yet: {error.message}", ref))
            time.sleep(pause := min(pause * 2, 1))


def _dead_nodes_holding(context: Context, workload: Manifest) -> list[str]:
    """Where its pods are, if all that are left are on nodes whose kubelet will never report them gone."""
    if not is_rolling(Ref.of(workload)):
        return []
    related = RelatedObjectsReader(context.cluster, ListCache(context.cluster), [workload], ()).read(workload)
    nodes, known = {node_of(pod) for pod in related.pods}, related.nodes or {}
    is_stuck = all(map(is_deleting, related.pods)) and all(
        name in known and not is_alive(known[name]) for name in nodes
    )
    return sorted(nodes) if is_stuck else []


def _hand_over(context: Context, desired: Manifest, ownership: OwnershipPolicy) -> None:
    live = context.cluster.get(Address.of(desired))
    if live and (handed := plan_migration(live, desired, ownership)):
        changes = {"managedFields": handed.managed_fields, "ownerReferences": handed.owner_references or None}
        _patch_metadata(context, live, changes)


def _patch_metadata(context: Context, live: Manifest, changes: Manifest) -> None:
    """These lists are replaced whole, so the patch holds only for the version that it was worked out from."""
    version = {"resourceVersion": live["metadata"]["resourceVersion"]}
    context.cluster.patch(Address.of(live), {"metadata": version | changes})


def _still_there(context: Context, address: Address, uid: str) -> Manifest | None:
    try:
        live = context.cluster.get(address)
    except NotServed:
        return None
    return live if live and uid_of(live) == uid else None
