"""Runs a release's plans on its clusters in order, and ends with the one event that may be Ready or Failed."""

from collections.abc import Sequence
from dataclasses import replace

from planner.engine.approval import Approval, refuse_blocked
from planner.engine.command import ClusterPlan
from planner.engine.cr_status import StatusWriter
from planner.engine.execute import execute
from planner.engine.result import Result
from planner.engine.run import Runtime
from planner.errors import PlannerError
from planner.events import Emit, Event, EventType
from planner.health.verdict import Health, worst_of
from planner.reasons import Reason


def run_plans(plans: Sequence[ClusterPlan], runtime: Runtime, approval: Approval | None = None) -> Result:
    """Raises if any cluster's plan is blocked or not the approved one, before it writes to the first."""
    status = StatusWriter(plans[0], runtime.emit)
    result = run_in_order(plans, replace(runtime, emit=status.listen), approval)
    status.finish(result)
    runtime.emit(result_event(result))
    return result


def run_in_order(plans: Sequence[ClusterPlan], runtime: Runtime, approval: Approval | None = None) -> Result:
    def verify(planned: ClusterPlan) -> None:
        if approval:
            approval.verify(planned)
        refuse_blocked(planned)

    for planned in plans:
        verify(planned)
    results: list[Result] = []
    for planned in plans:
        emit = _on_cluster(runtime.emit, planned.target)
        if len(plans) > 1:
            emit(Event(EventType.NOTE, Reason.CLUSTER_STARTED, f"cluster {_name(planned)}"))
        try:
            results.append(execute(planned, replace(runtime, emit=emit), verify))
        except PlannerError as error:
            if not results:
                raise
            results.append(Result(Health.FAILED, error.reason, str(error)))  # An earlier cluster has been written to.
        if not results[-1].is_success or results[-1].reason is Reason.PAUSED:
            break
    return results[0] if len(plans) == 1 else _combined(plans, results)


def result_event(result: Result) -> Event:
    return Event(
        EventType.RESULT, result.reason, result.message, state=result.state, cause=result.cause, details=result.details
    )


def _name(planned: ClusterPlan) -> str:
    return planned.target or planned.cluster.name


def _on_cluster(emit: Emit, target: str | None) -> Emit:
    return lambda event: emit(replace(event, cluster=target))


def _combined(plans: Sequence[ClusterPlan], results: Sequence[Result]) -> Result:
    parts = [f"{_name(planned)}: {result.message}" for planned, result in zip(plans, results, strict=False)]
    parts += [f"{_name(planned)}: not begun" for planned in plans[len(results) :]]
    # Only the last cluster can have failed or paused. Among successes, one with work left or done says the most.
    order = (Reason.NOTHING_TO_CHANGE, Reason.APPLIED, Reason.NODES_LEFT)
    telling = max(results, key=lambda result: order.index(result.reason) if result.reason in order else len(order))
    health = worst_of([result.health or result.state for result in results])
    return replace(
        telling, state=worst_of([result.state for result in results]), message="; ".join(parts), health=health
    )
