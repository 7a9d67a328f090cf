"""What follows a step that fails: a halt, or a restore of the earlier state."""

from contextlib import suppress
from dataclasses import replace

from planner.apply.evidence import evidence
from planner.apply.runner import Runner
from planner.engine.planning import plan_restore
from planner.engine.result import Result
from planner.engine.run import Run
from planner.engine.status import status_of
from planner.engine.ways_out import after_a_halt
from planner.events import Event, EventType
from planner.health.verdict import Health
from planner.plan.hooks import failure_phase
from planner.plan.plan import Plan
from planner.plan.steps import RunHook
from planner.reasons import Reason
from planner.release.contents import UndoEntries
from planner.release.milestones import RestoreFinished, RestoreStarted
from planner.release.model import Absent, Halted, Open, Restoring
from planner.release.state import transition, why_no_restore
from planner.rollout.failure import StepError
from planner.wording import counted, listed

_WHY_HALTED = {
    Reason.HALTED_OUTSIDE_CAUSE: "since the earlier state would not cure this",
    Reason.HALTED_NO_EARLIER_STATE: "since an unfinished install or uninstall cannot be undone",
    Reason.HALTED_ONE_WAY: "since this upgrade is one-way",
    Reason.HALTED_UNDO_LOG_LOST: "since the Secret with the earlier state has been deleted",
    Reason.HALTED_ON_REQUEST: "and nothing is restored",
}


def remediate(run: Run, failed: Plan, undo: UndoEntries, error: StepError) -> Result:
    details = tuple(evidence(run.context.cluster, error, run.redactor, run.pod_inputs, show_logs=run.show_logs))
    details = (*map(run.redactor.log, error.output), *details)
    _run_failure_hooks(run, failed)
    with suppress(StepError):
        run.runner.delete_hooks()
    checks = run.runner.volume_checks
    result = _halt_or_restore(run, failed, undo, error)
    # A volume that the bad plugin could not unmount goes only once the earlier one is back.
    checks.await_clean_up(is_patient=result.reason is Reason.RESTORED)
    return replace(result, details=(*details, *result.details), cause=error.reason, culprit=error.ref)


def _run_failure_hooks(run: Run, failed: Plan) -> None:
    """Runs Argo CD's SyncFail hooks. One that fails is only reported, since the run has failed already."""
    if not (phase := failure_phase(failed.basis)).steps:
        return
    # Nothing is saved: they are no progress of the change, and run again if it fails again.
    run_id = f"{run.journal.run_id} at {run.context.cluster.now()}"
    runner = Runner(run.context, failed, lambda _milestone: None, run_id)
    try:
        runner.run([phase])
    except StepError as error:
        run.context.emit(Event(EventType.WARNING, error.reason, f"a SyncFail hook failed too: {error}", error.ref))
        with suppress(StepError):
            runner.delete_hooks()


def _halt_or_restore(run: Run, failed: Plan, undo: UndoEntries, error: StepError) -> Result:
    def halt(reason: Reason, why: str) -> Result:
        run.halt(str(error), error.reason)
        is_hook = any(isinstance(step, RunHook) and step.ref == error.ref for step in failed.steps())
        ways = _ways_out(run, error.ref.id if is_hook else None)
        return Result(Health.FAILED, reason, f"{error}. Halted, {why}", ways)

    state = run.journal.state
    assert isinstance(state, Open)
    reason = why_no_restore(state.transaction) if error.is_curable else Reason.HALTED_OUTSIDE_CAUSE
    if reason := reason or (None if failed.settings.restore else Reason.HALTED_ON_REQUEST):
        return halt(reason, _WHY_HALTED[reason])
    restoring = transition(state, RestoreStarted(str(error), error.ref, state.record.inventory))
    assert isinstance(restoring, Restoring)
    plan = plan_restore(run.context.cluster, failed.basis.cluster, restoring, undo, failed.settings)
    if plan.blockers:
        return halt(
            Reason.RESTORE_BLOCKED, f"since a restore is not safe: {listed([b.message for b in plan.blockers], 2)}"
        )
    return finish_restore(run, plan)


def _ways_out(run: Run, hook: str | None) -> tuple[str, ...]:
    state = run.journal.state
    assert isinstance(state, Open)
    return tuple(after_a_halt(run.context.cluster, state, hook))


def finish_restore(run: Run, plan: Plan) -> Result:
    """Runs a restore's plan, whether the failure was this run's or an interrupted one's."""
    state = plan.basis.attempt.state
    assert isinstance(state, Restoring)
    entry = state.record.history_entry(state.transaction.target.number)
    failure = entry.message if entry else f"{state.culprit} failed"
    run.journal.save(RestoreStarted(failure, state.culprit, plan.inventory))
    run.context.emit(Event(EventType.NOTE, Reason.RESTORING, f"{failure}; restoring the earlier state"))

    def result(reason: Reason, outcome: str, health: Health | None = None) -> Result:
        ways = _ways_out(run, None) if isinstance(run.journal.state, Halted) else ()
        return Result(Health.FAILED, reason, f"{failure}. {outcome}", ways, culprit=state.culprit, health=health)

    error = run.carry_out(plan, plan.phases)
    unmet = [*map(str, run.runner.refusals), *(blocker.message for blocker in plan.unmet)]
    if error or unmet:
        run.halt(failure)
    if error:
        problems = "; ".join([str(error), *unmet[:1]])
        return result(Reason.RESTORE_FAILED, f"Restoring the earlier state did not bring it back to health: {problems}")
    if unmet:
        more = f" (and {counted(len(unmet) - 1, 'other problem')})" if unmet[1:] else ""
        outcome = f"The earlier state is restored only in part: {unmet[0]}{more}. Fix that, and apply the earlier input"
        return result(Reason.RESTORE_BLOCKED, outcome)

    retained = sorted({*plan.retained, *run.runner.put_off})
    run.journal.end(RestoreFinished(frozenset(retained)))
    kept = f"; kept {listed([str(ref) for ref in retained])}" if retained else ""
    if isinstance(restored := run.journal.state, Absent):
        return result(Reason.RESTORED, f"The earlier state is restored, and nothing is adopted{kept}")
    status = status_of(run.context.cluster, replace(restored, record=replace(restored.record, failed_attempt=None)))
    version = f" ({status.version})" if status.version else ""
    health = " and healthy" if status.state is Health.READY else f", but {status.message}"
    return result(Reason.RESTORED, f"The earlier state{version} is restored{health}{kept}", status.state)
