"""Runs a route's hops, each as a revision with its own gates. Only the end of the whole run may be Ready."""

import shlex
from collections.abc import Sequence
from dataclasses import replace

from planner.engine.approval import Approval
from planner.engine.command import ClusterPlan
from planner.engine.cr_status import StatusWriter
from planner.engine.result import Result
from planner.engine.route import Route
from planner.engine.run import Runtime
from planner.engine.run_plans import result_event, run_in_order
from planner.errors import PlannerError
from planner.events import Event, EventType
from planner.health.verdict import Health
from planner.plan.hops import needs_work_first
from planner.reasons import Reason

_DONE = (Reason.APPLIED, Reason.NOTHING_TO_CHANGE)


def run_route(route: Route, first: Sequence[ClusterPlan], runtime: Runtime, approval: Approval | None) -> Result:
    """`first` are the first hop's plans. Each later hop is planned when its turn comes."""
    status, versions = StatusWriter(first[0], runtime.emit), route.versions

    def run(index: int, plans: Sequence[ClusterPlan]) -> Result:
        runtime.emit(
            Event(EventType.NOTE, Reason.HOP_STARTED, f"hop {index + 1} of {len(versions)}: {versions[index]}")
        )
        return run_in_order(plans, replace(runtime, emit=status.listen), None if index else approval)

    result = run(0, first)
    for index in range(1, len(versions)):
        if result.reason not in _DONE:
            result = replace(result, message=f"{result.message}; {versions[-1]} has not been reached")
            break
        runtime.emit(Event(EventType.NOTE, Reason.HOP_FINISHED, result.message))
        reached = f"{first[0].release.name} is at {versions[index - 1]}"
        try:
            runtime.checkpoint()
            with route.plan(index) as plans:
                if pause := _pause(plans, f"{reached}, and paused before {versions[index]}"):
                    result = replace(pause, health=result.health or result.state)
                    break
                status = StatusWriter(plans[0], runtime.emit)
                result = run(index, plans)
        except (PlannerError, KeyboardInterrupt) as error:  # Nothing of this hop has been written.
            result = _stopped(error, f"{reached}, and the hop to {versions[index]} has not begun", result)
            break
    status.finish(result)
    runtime.emit(result_event(result))
    return result


def _stopped(error: PlannerError | KeyboardInterrupt, lead: str, before: Result) -> Result:
    reason, why = (error.reason, str(error)) if isinstance(error, PlannerError) else (Reason.INTERRUPTED, "interrupted")
    message = f"{lead}; the same command goes on from there: {why}"
    return Result(Health.PROGRESSING, reason, message, health=before.health or before.state)


def _pause(plans: Sequence[ClusterPlan], lead: str) -> Result | None:
    """A waiver that was given before the run came here cannot say that the work has been done since."""
    found = [each for it in plans for each in (*it.plan.blockers, *it.plan.accepted) if needs_work_first(each)]
    if not (blockers := list(dict.fromkeys(found))):
        return None
    flags = " ".join(dict.fromkeys(f"--accept {shlex.quote(str(each.id))}" for each in blockers))
    work = " ".join(each.message.rstrip(".") + "." for each in blockers)
    return Result(Health.PROGRESSING, Reason.PAUSED, f"{lead}: {work} Then run the same command with {flags}")
