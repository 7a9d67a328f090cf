"""`apply --watch`: plans and applies again whenever an input, a fact or an object of the release changes."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace

from planner.cluster.client import Cluster, Query
from planner.cluster.errors import ClusterError
from planner.cluster.reads import members_query, name_query
from planner.diff.change import Change
from planner.engine.approval import BlockedError, refuse_blocked
from planner.engine.command import ClusterPlan
from planner.engine.contests import Contests
from planner.engine.cr_status import StatusWriter
from planner.engine.load import load
from planner.engine.planning import plan_to_run
from planner.engine.result import Result
from planner.engine.rotations import Rotations, outside_secrets
from planner.engine.run import Runtime
from planner.engine.run_plans import result_event, run_in_order
from planner.engine.status import status_of
from planner.engine.triggers import RESYNC, Triggers
from planner.errors import InputError, PlannerError
from planner.events import Event, EventType
from planner.findings import Notice
from planner.health.verdict import Health, worst_of
from planner.kube.objects import Manifest
from planner.reasons import Reason
from planner.redact import Redactor
from planner.release.model import Deployed, Halted
from planner.release.names import set_id
from planner.release.operations import Refusal, Repair
from planner.release.state import decide

_LOOK_AGAIN = 5.0

Planning = Callable[[], AbstractContextManager[list[ClusterPlan]]]


@dataclass(slots=True)
class _FailedInput:
    """An input whose step has failed. It is not tried again while it, and the trouble, stay the same."""

    objects: list[tuple[Manifest, ...]]
    result: Result
    had_symptoms: bool = False


class ReconcileLoop:
    def __init__(self, cluster: Cluster, plan: Planning, triggers: Triggers, runtime: Runtime) -> None:
        self._cluster, self._plan, self._triggers = cluster, plan, triggers
        self._redactor = Redactor()  # That of the last input that could be read. It serves between two plans too.
        self._runtime = replace(runtime, emit=lambda event: runtime.emit(self._redactor.message(event)))
        self._source: ClusterPlan | None = None  # From the last input that could be read.
        self._failed: _FailedInput | None = None
        self._failed_repairs: dict[str | None, tuple[Change, ...]] = {}  # By target cluster.
        self._rotations: dict[str | None, Rotations] = defaultdict(Rotations)  # By target cluster.
        self._contests = Contests()
        self._said: set[tuple[Health, str]] = set()
        self._warned: set[Notice] = set()

    def run(self) -> Result:
        """Returns only if it is interrupted in the middle of a change."""
        back_off = _LOOK_AGAIN
        while (result := self._reconcile()).reason is not Reason.INTERRUPTED:
            # After an error, such as a refused write of the record, no watched object need change. So it is retried.
            is_error = result.state is Health.FAILED and result.culprit is None
            self._triggers.wait(back_off if is_error else _LOOK_AGAIN if result.state is Health.PROGRESSING else RESYNC)
            back_off = min(back_off * 2, RESYNC) if is_error else _LOOK_AGAIN
        return result

    def _reconcile(self) -> Result:
        try:
            try:
                with self._plan() as made:
                    plans = [planned.hiding(self._rotations[planned.target].secrets) for planned in made]
                    self._redactor = plans[0].plan.redactor
                    self._source = replace(plans[0], cluster=self._cluster)
                    self._triggers.follow(_queries(plans[0]))
                    return self._apply_input(plans)
            except InputError as error:
                return self._refuse_input(error, [self._source] if self._source else [])
        except ClusterError as error:
            return self._say(Result(Health.PROGRESSING, error.reason, f"waiting for the cluster: {error}"))
        except PlannerError as error:
            return self._say(Result(Health.FAILED, error.reason, str(error)))

    def _apply_input(self, plans: Sequence[ClusterPlan]) -> Result:
        warnings = [warning for planned in plans for warning in planned.warnings_beside(plans[0])]
        for warning in (warning for warning in warnings if warning not in self._warned):
            self._runtime.emit(Event(EventType.WARNING, warning.reason, warning.message))
        self._warned = set(warnings)
        if restart := self._follow_rotations(plans):
            return restart
        objects = [planned.release.steady_objects for planned in plans]
        if self._failed and self._failed.objects == objects and not _may_go_on(self._failed, plans):
            interrupted = self._repair(plans)
            self._publish_health(plans, self._failed.result)
            return interrupted or self._failed.result
        try:
            for planned in plans:
                refuse_blocked(planned)
        except BlockedError as error:
            is_ours = all(blocker.reason is not Reason.OPERATOR_RUNNING for blocker in error.blockers)
            return self._refuse_input(error, plans if is_ours else [])

        if contest := self._contests.hold_off(plans, self._cluster.clock.monotonic()):
            return self._say(Result(Health.PROGRESSING, Reason.FIELD_CONTESTED, contest))
        status, is_idle = StatusWriter(plans[0], self._runtime.emit), all(planned.plan.is_idle for planned in plans)
        emit = self._emit_warning if is_idle else status.listen
        result = run_in_order(plans, replace(self._runtime, emit=emit))
        if not is_idle and (result.is_success or result.culprit):
            self._said.clear()
            self._failed_repairs.clear()
        status.finish(result, is_news=(result.state, result.message) not in self._said)
        self._failed = _FailedInput(objects, result) if result.culprit else None
        return self._say(result)

    def _follow_rotations(self, plans: Sequence[ClusterPlan]) -> Result | None:
        status = StatusWriter(plans[0], self._runtime.emit)
        for planned in plans:
            if result := self._rotations[planned.target].follow(planned, replace(self._runtime, emit=status.listen)):
                result = replace(result, message=planned.about(f"restarting for a changed Secret: {result.message}"))
                if result.is_success:
                    self._said.clear()
                status.finish(result, is_news=(result.state, result.message) not in self._said)
                return self._say(result)
        return None

    def _refuse_input(self, error: PlannerError, plans: Sequence[ClusterPlan]) -> Result:
        if plans:
            StatusWriter(plans[0], self._runtime.emit).publish(Health.FAILED, str(error))
        result = self._say(Result(Health.FAILED, error.reason, str(error)))
        return self._repair(plans) or result

    def _repair(self, plans: Sequence[ClusterPlan]) -> Result | None:
        """Keeps the last good revision in force while the input cannot be. Returns the result of an interrupted run."""
        for planned in plans:
            command, cluster = replace(planned.command, operation=Repair(), request=None), planned.cluster
            try:
                if not _can_repair(planned):
                    continue
                repair = plan_to_run(cluster, command, planned.plan.settings.for_restore())
                if repair.plan.is_idle or repair.plan.changes == self._failed_repairs.get(planned.target):
                    continue
                result = run_in_order([repair], self._runtime)
            except PlannerError as error:
                message = f"the last good revision cannot be kept in force: {error}"
                self._say(Result(Health.FAILED, error.reason, planned.about(message)), keeps_others=True)
                continue
            self._runtime.emit(
                result_event(replace(result, message=f"kept the last good revision in force: {result.message}"))
            )
            if result.culprit:
                self._failed_repairs[planned.target] = repair.plan.changes
            if result.reason is Reason.INTERRUPTED:
                return result
        return None

    def _publish_health(self, plans: Sequence[ClusterPlan], failure: Result) -> None:
        """Has the vendor's status follow the release's health while an input stays failed."""
        states = [load(planned.cluster, planned.command.name, planned.command.namespace).state for planned in plans]
        statuses = [status_of(planned.cluster, state) for planned, state in zip(plans, states, strict=True)]
        health = worst_of([status.state for status in statuses])
        worst = next(status for status in statuses if status.state is health)
        is_as_it_ended = health is (failure.health or failure.state)
        message = failure.message if is_as_it_ended else f"{worst.message}. Earlier: {failure.message}"
        # Nothing goes on with a change that has halted, so it must not look as if it were still rolling.
        is_halted = any(isinstance(state, Halted) for state in states)
        StatusWriter(plans[0], self._runtime.emit).publish(Health.FAILED if is_halted else health, message)

    def _say(self, result: Result, *, keeps_others: bool = False) -> Result:
        """Emits the result, unless it only repeats the last one."""
        news = (result.state, "" if result.state is Health.READY else result.message)
        if news not in self._said:
            self._said = {news, *(self._said if keeps_others else ())}
            self._runtime.emit(result_event(result))
        return result

    def _emit_warning(self, event: Event) -> None:
        if event.type is EventType.WARNING:
            self._runtime.emit(event)


def _can_repair(planned: ClusterPlan) -> bool:
    """Whether the release has a good revision, and no change but a repair is half done."""
    state = load(planned.cluster, planned.command.name, planned.command.namespace).state
    return not isinstance(decide(state, Repair()), Refusal)


def _may_go_on(failed: _FailedInput, plans: Sequence[ClusterPlan]) -> bool:
    """Whether the trouble that halted the input has passed, so that going on is no mere retry."""
    states = [(planned, planned.plan.basis.attempt.earlier) for planned in plans]
    halted = [
        (planned, state)
        for planned, state in states
        if isinstance(state, Halted) and planned.plan.basis.attempt.is_resumed
    ]
    if not halted:  # It has recovered and been committed, or else it was restored.
        return any(
            isinstance(state, Deployed) and planned.plan.is_idle and state.recovered for planned, state in states
        )
    has_symptoms = any(
        any(comparison.rejection for comparison in planned.plan.diff.comparisons)
        or any(each.has_symptoms for each in status_of(planned.cluster, state).objects)
        for planned, state in halted
    )
    has_passed, failed.had_symptoms = failed.had_symptoms and not has_symptoms, has_symptoms
    # An undo by hand ends the trouble too, and going on would bring it back.
    return has_passed and not any(state.edited for _, state in halted)


def _queries(planned: ClusterPlan) -> Iterator[Query]:
    release, request = planned.release, planned.command.request
    yield from map(
        name_query, (*(request.lookups if request else ()), *(each.address for each in release.prerequisites))
    )
    yield from map(name_query, outside_secrets(planned))
    applyset = set_id(release.name, release.namespace)
    yield from (members_query(entry.address, applyset) for entry in planned.plan.inventory.values())
