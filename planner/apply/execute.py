"""One plan on one cluster, from taking the lock to the result."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace

from planner.apply.aftermath import after_failure
from planner.apply.context import Context
from planner.apply.events import Emit, Event, Kind
from planner.apply.failure import GateError
from planner.apply.interrupts import checkpoint
from planner.apply.journal import Journal
from planner.apply.result import Result, stopped_by
from planner.apply.runner import Runner
from planner.cluster.client import Cluster
from planner.cluster.informer_cache import InformerCache
from planner.diff.change import Action
from planner.errors import BugWhileWritingError, PlannerError
from planner.health.verdict import Health
from planner.kube.objects import namespace_ref, uid_of
from planner.plan.plan import Phase, Plan, Step
from planner.release.lock import Lock, LockLostError
from planner.release.record import Operation, Outcome, Record
from planner.survey.proposal import propose
from planner.survey.sites import Site
from planner.survey.status import Found, Patience, recorded_status
from planner.wording import listed


def execute(site: Site, emit: Emit, verify: Callable[[Site], None], on_restoring: Callable[[str], None]) -> Result:
    """Raises only while nothing of the release has been written. `verify` may refuse the plan made under the lock."""
    plan, retry_timeout = site.plan, site.plan.settings.timeout
    if plan.is_idle and plan.snapshot.record:
        return _standing(site.cluster, plan, plan.snapshot.record, "nothing to change")

    def wait_because(message: str) -> None:
        checkpoint()
        emit(Event(Kind.WAITING, message))

    def on_retry(reason: str) -> None:
        wait_because(f"trying again: {reason}")

    def before_write() -> None:
        checkpoint()
        lock.check()

    def while_waiting() -> None:
        checkpoint()
        lock.raise_if_lost()

    reader = site.cluster.with_policy(retry_timeout=retry_timeout, on_retry=on_retry)
    if home := _own_namespace(plan, Action.CREATE):
        reader.apply(home.desired)  # The lock lives in it.
        emit(Event(Kind.WROTE, "created", home.ref))
    lock = Lock(site.cluster, plan.release.name, plan.release.namespace, retry_timeout=retry_timeout)
    try:
        lock.acquire(wait_because)
        plan = propose(reader, site.goal, plan.settings, earlier=plan)
        verify(replace(site, plan=plan))
        if plan.is_idle and plan.snapshot.record:
            return _standing(reader, plan, plan.snapshot.record, "nothing to change")
        writer = site.cluster.with_policy(retry_timeout=retry_timeout, on_retry=on_retry, before_write=before_write)
        with closing(InformerCache(reader)) as watch:
            context = Context(cluster=writer, plan=plan, watch=watch, emit=emit, checkpoint=while_waiting)
            result = _run(context, on_restoring, made_home=home is not None)
    finally:
        lock.release()
    if (home := _own_namespace(plan, Action.DELETE)) and home.live and not result.is_unfinished:
        reader.delete(home.address, uid=uid_of(home.live))  # Last of all: it held the record and the lock.
        emit(Event(Kind.WROTE, "is being deleted", home.ref))
    return result


def _own_namespace(plan: Plan, action: Action) -> Step | None:
    home = namespace_ref(plan.release.namespace)
    return next((step for step in plan.steps() if step.ref == home and step.action is action), None)


def _run(context: Context, on_restoring: Callable[[str], None], *, made_home: bool) -> Result:
    plan = context.plan
    last = _own_namespace(plan, Action.DELETE)
    phases = [
        Phase(phase.name, steps) for phase in plan.phases if (steps := tuple(s for s in phase.steps if s is not last))
    ]
    journal = Journal(context.cluster, plan)
    again = "run the same command again to go on"
    try:
        runner = Runner(context, journal, attempt=journal.begin())
        try:
            runner.run(phases)
        except GateError as error:
            journal.note(runner.written, runner.deleted)
            return replace(after_failure(context, journal, runner, error, on_restoring), culprit=error.ref)
        journal.note(runner.written, runner.deleted)
        return _after_success(context, journal, runner, _summary(plan, made_home=made_home))
    except KeyboardInterrupt:
        return Result(Health.PROGRESSING, f"interrupted; {again}", is_unfinished=True, is_interrupted=True)
    except LockLostError as error:
        return Result(Health.PROGRESSING, f"{error.problem}; {error.remedy}", is_unfinished=True)
    except PlannerError as error:
        return stopped_by(error, f"stopped: {error.problem}; {again}")
    except Exception as bug:
        raise BugWhileWritingError from bug


def _after_success(context: Context, journal: Journal, runner: Runner, summary: str) -> Result:
    plan = context.plan
    if left := runner.left:
        where = "; ".join(f"{ref} keeps its old pod on {listed(nodes)}" for ref, nodes in left.items())
        journal.stop(Outcome.PAUSED, where, unwritten=runner.unwritten)
        how = "a later run with no --pause-after-canary, --nodes or skip-node does the rest"
        if runner.stranded:
            how = (
                f"a NoSchedule taint keeps new pods off {listed(runner.stranded)}: remove it, tolerate it, "
                "or delete the old pod there, and then run this again"
            )
        return Result(Health.PROGRESSING, f"paused: {where}; {how}", is_paused=True)
    journal.applied(summary)
    if plan.snapshot.operation is Operation.UNINSTALL:
        kept = f"; kept {listed([str(ref) for ref in plan.kept])}" if plan.kept else ""
        return Result(Health.READY, f"{plan.release.name} is uninstalled{kept}")
    known = {ref: manifest for ref, manifest in runner.written.items() if ref in journal.record.members}
    return _standing(context.cluster, plan, journal.record, summary, known)


def _summary(plan: Plan, *, made_home: bool) -> str:
    counts = {action: sum(change.action is action for change in plan.changes) for action in Action}
    counts[Action.CREATE] += made_home  # The namespace came before the lock, and so before this plan.
    parts = [f"{count} {action.value}d" for action, count in counts.items() if count]
    return ", ".join(parts) or "no object changed"


def _standing(cluster: Cluster, plan: Plan, record: Record, summary: str, written: Found | None = None) -> Result:
    """The release's state as `status` would give it. Trouble that this run did not cause is not its failure."""
    known = {comparison.ref: comparison.live for comparison in plan.snapshot.comparisons if comparison.live}
    status = recorded_status(cluster, record, Patience(), known | dict(written or {}))
    title = " ".join(filter(None, (record.name, record.version))) + f", revision {record.revision}: {summary}"
    if status.state is Health.READY:
        return Result(Health.READY, title)
    return Result(Health.PROGRESSING, f"{title}. Not ready: {status.message}", health=status.state)
