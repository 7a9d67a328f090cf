"""Runs one plan on one cluster, from taking the lock to the result."""

from collections import Counter
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace

from planner.cluster.client import Cluster
from planner.cluster.lock import LockLostError
from planner.diff.change import Action
from planner.diff.release_diff import LiveObjects
from planner.engine.authors import author_on
from planner.engine.command import ClusterPlan
from planner.engine.kubernetes_events import note_result
from planner.engine.planning import plan_to_run
from planner.engine.remediation import finish_restore, remediate
from planner.engine.result import Result
from planner.engine.run import Run, Runtime
from planner.engine.status import status_of
from planner.errors import BugWhileWritingError, PlannerError
from planner.events import Event, EventType, redacting
from planner.health.verdict import Health
from planner.kube.objects import namespace_ref, timestamp, uid_of
from planner.plan.plan import Plan
from planner.plan.steps import Apply, Delete, Step
from planner.plan.undo_log import started, undo_entries
from planner.reasons import Reason
from planner.release.journal import Journal
from planner.release.milestones import Confirmed, Finished, PauseReached
from planner.release.model import ReleaseState, adopted_in
from planner.release.names import lock_address
from planner.release.state import states_an_input, transition
from planner.rollout.context import Context
from planner.wording import listed

_AGAIN = "run the same command again to go on"


def execute(planned: ClusterPlan, runtime: Runtime, verify: Callable[[ClusterPlan], None]) -> Result:
    """Plans again under the lock, and runs that plan unless `verify` refuses it.

    It raises only while nothing of the release has been written. From then on, a failure is a result.
    """
    redactor = planned.plan.redactor
    with redactor.errors():
        return redactor.message(_execute(planned, replace(runtime, emit=redacting(runtime.emit, redactor)), verify))


def _execute(planned: ClusterPlan, runtime: Runtime, verify: Callable[[ClusterPlan], None]) -> Result:
    cluster, plan, emit = planned.cluster, planned.plan, runtime.emit
    if plan.is_idle and _is_stored(planned):
        return _idle(cluster, plan, planned.stored.state)
    timeout = plan.settings.timeout
    address = lock_address(plan.release.name, plan.release.namespace)
    lock = runtime.lock(cluster, address, plan.release.name, retry_timeout=timeout)

    def wait(reason: Reason, message: str) -> None:
        runtime.checkpoint()
        emit(Event(EventType.WAITING, reason, message))

    def on_retry(why: str) -> None:
        wait(Reason.RETRYING, f"trying again: {why}")

    def before_write() -> None:
        runtime.checkpoint()
        lock.check()

    def while_waiting() -> None:
        runtime.checkpoint()
        lock.raise_if_lost()

    reader = cluster.with_policy(retry_timeout=timeout, on_retry=on_retry)
    first = _step_on_own_namespace(plan)
    is_new_namespace = False
    if isinstance(first, Apply) and first.live is None:
        is_new_namespace = True
        reader.apply(first.desired)  # The lock lives in it.
        emit(Event(EventType.WROTE, Reason.CREATED, "created", first.ref))
    try:
        lock.acquire(lambda message: wait(Reason.WAITING_FOR_LOCK, message))
        planned = plan_to_run(reader, planned.command, plan.settings, earlier=planned.diff)
        verify(planned)
        redactor = planned.plan.redactor  # The cluster may have changed while the run waited for the lock.
        emit = redacting(emit, redactor)
        writer = cluster.with_policy(retry_timeout=timeout, on_retry=on_retry, before_write=before_write)
        with closing(runtime.cache(reader)) as cache:
            context = Context(cluster=writer, cache=cache, emit=emit, checkpoint=while_waiting, timeout=timeout)
            clean_up = replace(context, cluster=cluster.with_policy(retry_timeout=timeout, before_write=lock.check))
            attempt = planned.plan.basis.attempt
            journal = Journal(writer, planned.stored, attempt.earlier if planned.plan.is_idle else attempt.state)
            run = Run(context, journal, clean_up, redactor, runtime.show_logs)
            result = _guarded(lambda: _run(run, planned, runtime, is_new_namespace))
            result = run.redactor.message(result)
            if not planned.plan.is_idle:
                note_result(cluster.with_policy(retry_timeout=0), journal.state.record, result)
    finally:
        lock.release()
    last = _step_on_own_namespace(planned.plan)
    if isinstance(last, Delete) and result.is_success:  # It goes last of all, since it held the record and the lock.
        try:
            reader.delete(last.address, uid=uid_of(last.live))
        except PlannerError as error:
            message = f"{result.message}, but {last.ref} could not be deleted: {error.problem}"
            return Result(Health.FAILED, Reason.WRITE_REFUSED, message)
        emit(Event(EventType.WROTE, Reason.DELETING, "is being deleted", last.ref))
    return result


def _step_on_own_namespace(plan: Plan) -> Step | None:
    return next((step for step in plan.steps() if step.ref == namespace_ref(plan.release.namespace)), None)


def _confirmed(plan: Plan) -> Confirmed:
    return Confirmed(
        inventory=plan.inventory,
        retained=frozenset(plan.retained),
        pending_prune=plan.pending_prune,
        is_input=states_an_input(plan.basis.intent.kind),
    )


def _is_stored(planned: ClusterPlan) -> bool:
    """Whether the record says already what an idle plan would have it say."""
    state = transition(planned.plan.basis.attempt.earlier, _confirmed(planned.plan))
    stored = planned.stored
    return state == stored.state and not (stored.is_rebuilt or stored.has_unused_undo_log)


def _guarded(run: Callable[[], Result]) -> Result:
    try:
        return run()
    except KeyboardInterrupt:
        return Result(Health.PROGRESSING, Reason.INTERRUPTED, f"interrupted; {_AGAIN}")
    except LockLostError as error:
        return Result(Health.PROGRESSING, error.reason, f"{error.problem}; {error.remedy}")
    except PlannerError as error:
        return Result(Health.FAILED, error.reason, f"stopped: {error.problem}; {_AGAIN}")
    except Exception as bug:
        raise BugWhileWritingError from bug


def _run(run: Run, planned: ClusterPlan, runtime: Runtime, is_new_namespace: bool) -> Result:
    plan, cluster, journal = planned.plan, run.context.cluster, run.journal
    if plan.is_idle:
        if not _is_stored(planned):
            journal.end(_confirmed(plan))
        return _idle(cluster, plan, journal.state)
    if plan.basis.intent.is_restore:
        return finish_restore(run, plan)

    author = author_on(
        cluster, runtime.paths if plan.basis.intent.applies_input else (), run.redactor.text(runtime.note)
    )
    event, entries = replace(started(plan, timestamp(cluster.now())), author=author), undo_entries(plan)
    adopted = {**event.undo.adopted, **adopted_in(plan.basis.attempt.state)}
    journal.start(event, entries, planned.revision and replace(planned.revision, adopted=adopted))
    last = _step_on_own_namespace(plan)
    phases = [
        replace(p, steps=tuple(s for s in p.steps if not (s is last and isinstance(s, Delete)))) for p in plan.phases
    ]
    if error := run.carry_out(plan, [phase for phase in phases if phase.steps]):
        return remediate(run, plan, entries, error)
    result = _finish(run, plan, _summary(plan, run, is_new_namespace))
    run.runner.volume_checks.await_clean_up(is_patient=False)
    doubts = tuple(run.runner.volume_checks.doubts)
    return replace(result, message=f"{result.message}; storage not proved: {'; '.join(doubts)}") if doubts else result


def _finish(run: Run, plan: Plan, summary: str) -> Result:
    remainders = run.runner.remainders
    left = "; ".join(f"{ref} keeps its old pod on {listed(list(each.nodes))}" for ref, each in remainders.items())
    if run.runner.is_paused:
        run.journal.end(PauseReached(left))
        how = "a later run with no --pause-after-canary or --nodes does the rest"
        return Result(Health.PROGRESSING, Reason.PAUSED, f"paused: {left}; {how}")
    run.journal.end(Finished("; ".join(filter(None, (summary, left))), frozenset(run.runner.put_off)))
    if plan.basis.intent.removes_release:
        kept = (
            f"; kept {listed([str(ref) for ref in plan.retained])}, which only kubectl can delete now"
            if plan.retained
            else ""
        )
        return Result(Health.READY, Reason.UNINSTALLED, f"{plan.release.name} is uninstalled{kept}")
    result = _standing(run.context.cluster, run.journal.state, Reason.APPLIED, summary, run.seen)
    if not remainders:
        return result
    how = "a later run that skips no node does the rest"
    if tainted := sorted({node for each in remainders.values() for node in each.tainted}):
        how = (
            f"a NoSchedule taint keeps new pods off {listed(tainted)}: remove it, tolerate it, "
            "or delete the old pod there, and then run `planner apply`"
        )
    message = f"{_title(run.journal.state, summary)}. {left}; {how}"
    return Result(Health.PROGRESSING, Reason.NODES_LEFT, message, health=result.health)


def _summary(plan: Plan, run: Run, is_new_namespace: bool) -> str:
    counts = Counter(change.action for change in plan.changes if change.ref not in run.runner.put_off)
    counts[Action.CREATE] += is_new_namespace  # The namespace came before the lock, and so before this plan.
    return ", ".join(f"{counts[action]} {action.value}d" for action in Action if counts[action]) or "no object changed"


def _idle(cluster: Cluster, plan: Plan, state: ReleaseState) -> Result:
    known = {comparison.ref: comparison.live for comparison in plan.diff.comparisons if comparison.live}
    return _standing(cluster, state, Reason.NOTHING_TO_CHANGE, "nothing to change", known)


def _standing(cluster: Cluster, state: ReleaseState, reason: Reason, summary: str, known: LiveObjects) -> Result:
    """Returns the result of a run that succeeded. Trouble that the run did not cause is not its failure."""
    status = status_of(cluster, state, known=known)
    if status.state is Health.READY:
        return Result(Health.READY, reason, _title(state, summary))
    return Result(
        Health.PROGRESSING, reason, f"{_title(state, summary)}. Not ready: {status.message}", health=status.state
    )


def _title(state: ReleaseState, summary: str) -> str:
    record = state.record
    return f"{' '.join(filter(None, (record.name, record.version)))}, revision {record.revision}: {summary}"
