"""Starts Helm hooks, and deletes them as their policies ask."""

from planner.apply import writing
from planner.events import Event, EventType
from planner.kube.hooks import hook_of
from planner.kube.objects import Manifest, annotations_of, dig, is_deleting
from planner.kube.retention import stores_data
from planner.plan.steps import RunHook
from planner.reasons import Reason
from planner.rollout.context import Context

_RUN_FOR = "planner.dev/run-for"


def start_hook(context: Context, step: RunHook, run_id: str) -> Manifest:
    """Creates the hook anew, unless an interrupted run of the same transaction has started it."""
    run, live = f"{step.event} of {run_id}", context.cluster.get(step.address)
    has_failed = dig(live, "status", "failed") or dig(live, "status", "phase") == "Failed"
    if live and annotations_of(live).get(_RUN_FOR) == run and not is_deleting(live) and not has_failed:
        return live
    if live and not stores_data(step.ref):
        writing.delete(context, live)
    metadata = {**step.desired["metadata"], "annotations": {**annotations_of(step.desired), _RUN_FOR: run}}
    written = writing.apply(context, {**step.desired, "metadata": metadata})
    context.emit(Event(EventType.WROTE, Reason.HOOK_STARTED, f"created as a {step.event} hook", step.ref))
    return written


def is_deleted_on(policy: str, step: RunHook) -> bool:
    hook = hook_of(step.desired)
    return hook is not None and policy in hook.delete_policies and not stores_data(step.ref)
