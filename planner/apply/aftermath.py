"""What follows a gate that fails: a halt, or the way back to the earlier state."""

from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import replace

from planner.apply import writing
from planner.apply.context import Context
from planner.apply.failure import GateError, evidence
from planner.apply.journal import Journal
from planner.apply.restore import adopted_in_vain, claims_at_risk, restoring_plan
from planner.apply.result import Result
from planner.apply.runner import Runner
from planner.health.verdict import Health
from planner.kube.objects import Ref
from planner.plan.plan import Plan
from planner.release.record import Operation, Outcome
from planner.survey.status import Patience, recorded_status
from planner.wording import counted, listed


def after_failure(
    context: Context, journal: Journal, runner: Runner, error: GateError, on_restoring: Callable[[str], None]
) -> Result:
    plan, details = context.plan, tuple(evidence(context.cluster, error, context.plan.release.rules.secret_env))
    for hook in error.afterwards:
        with suppress(GateError):
            writing.delete(context, hook)

    def halt(why: str) -> Result:
        journal.stop(Outcome.HALTED, str(error), unwritten=runner.unwritten)
        advice = "Mend the cause and run the same command again"
        return Result(Health.FAILED, f"{error}. Halted, {why}. {advice}", details, is_unfinished=True)

    if not (error.is_own and plan.may_restore):
        return halt(_why_halted(plan, error))
    applied = journal.applied_objects()
    back = restoring_plan(context.cluster, plan, journal.record, journal.before, applied, error.ref)
    if owners := claims_at_risk(back):
        runner.abandon(error)
        return halt(f"since restoring would delete PersistentVolumeClaims of {_named(owners)}")

    on_restoring(f"{error}; restoring the earlier state")
    if shortfall := _restore(replace(context, plan=back, is_restoring=True), journal, applied):
        journal.stop(Outcome.HALTED, str(error), unwritten=runner.unwritten + 1)
        return Result(Health.FAILED, f"{error}. {shortfall}", details, is_unfinished=True)
    journal.restored(str(error), back.kept, applied)
    status = recorded_status(context.cluster, journal.record, Patience())
    version = f" ({journal.record.version})" if journal.record.version else ""
    health = " and healthy" if status.state is Health.READY else f", but {status.message}"
    kept = f"; kept {_named(back.kept)}" if back.kept else ""
    message = f"{error}. The earlier state{version} is restored{health}{kept}"
    return Result(Health.FAILED, message, details, is_unfinished=True, health=status.state)


def _restore(context: Context, journal: Journal, applied: Collection[Ref]) -> str | None:
    """Runs the way back, and says how it fell short if it did."""
    back = context.plan
    journal.grow(back.members)
    restorer = Runner(context, journal, attempt="")
    try:
        restorer.run(back.phases)
        if not restorer.refusals:
            strangers = adopted_in_vain(journal.record, journal.before, applied)
            for earlier in strangers.values():
                writing.hand_back(context, earlier)
            gone = {*restorer.deleted, *(journal.record.members.keys() - back.members.keys()), *strangers}
            # What the applied revision has and the cluster lacks stays in the inventory, so that it is missed.
            journal.note(restorer.written, gone.difference(applied))
            return None
        first, *others = restorer.refusals
        more = f" (and {counted(len(others), 'other object')})" if others else ""
        shortfall = f"The earlier state is restored except for {first}{more}. Mend that, and apply the earlier input"
    except GateError as second:
        reasons = "; ".join(map(str, (second, *restorer.refusals[:1])))
        shortfall = f"Restoring the earlier state did not bring it back to health: {reasons}"
    journal.note(restorer.written, restorer.deleted)
    return shortfall


def _why_halted(plan: Plan, error: GateError) -> str:
    if not error.is_own:
        return "since the earlier state would not cure this"
    if plan.snapshot.operation is Operation.INSTALL:
        return "since a first install has no earlier state"
    return "since this upgrade is one-way" if plan.release.one_way else "and nothing is restored"


def _named(refs: Iterable[Ref]) -> str:
    return listed([str(ref) for ref in refs])
