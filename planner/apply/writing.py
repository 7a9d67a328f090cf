"""The writes themselves: apply, replace and delete. Each is safe to repeat after a kill at any point."""

import re
import time
from collections.abc import Callable
from typing import TypeVar

from planner.apply.context import Context, Stopwatch
from planner.apply.events import Event, Kind
from planner.apply.failure import GateError
from planner.cluster.errors import ApiError, Conflict, Forbidden, GroupUnavailable, NotServed, WebhookUnavailable
from planner.diff.change import Action
from planner.diff.ownership import Claim, handover
from planner.health.verdict import duration
from planner.model import Address, Manifest, Ref, dig, uid_of
from planner.plan.checks.acceptance import keeps_its_pods
from planner.plan.holding import held
from planner.plan.plan import Mode, Step
from planner.render.pods import is_workload

T = TypeVar("T")

# A new namespace's default ServiceAccount and quota status come a moment after the namespace.
_NOT_YET = re.compile(r'serviceaccount ".*" not found|status unknown for quota')


def write(context: Context, step: Step) -> Manifest:
    desired = held(step.desired) if step.rollout and step.rollout.mode is Mode.NODES else step.desired
    if step.action is Action.REPLACE and step.live:
        delete(context, step.live, orphan=keeps_its_pods(step.live, desired))
    elif step.live and handover(step.live, desired, step.claim):
        patiently(context, step.ref, lambda: _hand_over(context, desired, step.claim))
    return apply(context, desired)


def apply(context: Context, desired: Manifest) -> Manifest:
    return patiently(context, Ref.of(desired), lambda: context.cluster.apply(desired))


def delete(context: Context, live: Manifest, *, orphan: bool = False) -> None:
    """By UID, and waits until it is gone. Finalizers are their owners' to remove."""
    address = Address.of(live)
    propagation = "Orphan" if orphan else "Foreground" if is_workload(address.ref) else "Background"
    patiently(context, address.ref, lambda: context.cluster.delete(address, uid=uid_of(live), propagation=propagation))
    stopwatch, pause = Stopwatch(), 0.02
    while (left := _still_there(context, address, uid_of(live))) is not None:
        finalizers = [f for f in dig(left, "metadata", "finalizers", default=()) if f != "foregroundDeletion"]
        reason = f"it is held by {', '.join(finalizers)}" if finalizers else "what it contains or runs is stopping"
        if stopwatch.idle > context.plan.settings.timeout:
            raise GateError(address.ref, f"not gone after {duration(context.plan.settings.timeout)}: {reason}")
        if stopwatch.idle > 1:
            context.emit(Event(Kind.WAITING, f"being deleted; {reason}", address.ref))
        context.checkpoint()
        time.sleep(pause := min(pause * 2, 1))


def remove_finalizer(context: Context, address: Address, finalizer: str) -> None:
    def attempt() -> None:
        if live := context.cluster.get(address):
            others = [name for name in dig(live, "metadata", "finalizers", default=()) if name != finalizer]
            _patch_metadata(context, live, {"finalizers": others or None})

    patiently(context, address.ref, attempt)


def patiently(context: Context, ref: Ref, call: Callable[[], T]) -> T:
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


def _hand_over(context: Context, desired: Manifest, claim: Claim) -> None:
    live = context.cluster.get(Address.of(desired))
    if live and (handed := handover(live, desired, claim)):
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
