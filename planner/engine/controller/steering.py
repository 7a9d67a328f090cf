"""`planner rollout`: follows a NodeRollout, or steers it through its status, since a commit may be held up."""

from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import replace

from planner.cluster.client import Cluster, Query
from planner.cluster.errors import Forbidden
from planner.cluster.informer_cache import InformerCache
from planner.cluster.lock import current_holder
from planner.cluster.reads import ListCache, name_query
from planner.cluster.related import RelatedObjectsReader, read_current_revision
from planner.engine.controller.attempt import counts
from planner.engine.controller.manifests import LEASE
from planner.engine.controller.memory import Memory
from planner.engine.controller.report import Report, command, failure_report, pause_report, ready_report
from planner.engine.controller.run import require_crd
from planner.engine.controller.stored import StoredRollout, SupersededError
from planner.engine.run import Runtime
from planner.errors import PlannerError
from planner.events import Event, EventType
from planner.health.canary import Trial
from planner.health.daemonset import node_states
from planner.health.verdict import Health
from planner.kube.node_rollout import API_VERSION, CONTROLLER_ACCOUNT, KIND, daemonset_of
from planner.kube.objects import Address, Manifest, Ref, name_of, uid_of
from planner.reasons import Reason, known_reason
from planner.wording import listed

_UNSEEN = Report(Health.PROGRESSING, Reason.GATE_WAITING, "the controller has not seen this spec yet")
_NARRATED = {
    Reason.CHECKING_VOLUME: EventType.CHECK,
    Reason.STORAGE_PROVED: EventType.CHECK,
    Reason.DRAINING: EventType.NODES,
    Reason.REPLACING_BROKEN_PODS: EventType.NODES,
    Reason.REPLACING_CANARY: EventType.NODES,
    Reason.REPLACING_PODS: EventType.NODES,
    Reason.NODE_CORDONED: EventType.WARNING,
    Reason.NODE_UNHEALTHY: EventType.WARNING,
    Reason.STORAGE_BROKEN_BEFORE: EventType.WARNING,
    Reason.VOLUME_STUCK: EventType.WARNING,
    Reason.WORKLOAD_NOT_BACK: EventType.WARNING,
}


def find_rollout(cluster: Cluster, name: str, namespace: str | None) -> Manifest:
    require_crd(cluster)
    namespace = namespace or cluster.default_namespace
    if found := cluster.get(Address(API_VERSION, KIND, namespace, name)):
        return found
    others = []
    with suppress(Forbidden):
        others = [f"{name_of(each)} -n {Ref.of(each).namespace}" for each in cluster.list(API_VERSION, KIND)]
    remedy = f"name one of these: {listed(others)}" if others else "check the name and the namespace"
    raise PlannerError(f"there is no {KIND} {name} in namespace {namespace}", remedy=remedy, reason=Reason.MISSING)


def follow(cluster: Cluster, rollout: Manifest, runtime: Runtime, *, waits: bool) -> Report:
    """Emits its progress until it is Ready, Stalled or paused, and returns that. The last event is the result."""
    ref = Ref.of(rollout)
    _warn_if_unattended(cluster, runtime)
    own = name_query(Address.of(rollout))
    events = Query("v1", "Event", ref.namespace, fields=f"involvedObject.uid={uid_of(rollout)}")
    report = _present(cluster, rollout)
    with closing(InformerCache(cluster)) as cache:
        told = set(map(name_of, cache.items(events) or ())) if waits else set()
        while waits and report.state is Health.PROGRESSING and report.reason != Reason.PAUSED:
            runtime.emit(
                Event(EventType.WAITING, known_reason(report.reason), report.message, ref, progress=report.progress)
            )
            runtime.checkpoint()
            cache.wait()
            for event in sorted((e for e in cache.items(events) or () if name_of(e) not in told), key=name_of):
                told.add(name_of(event))
                if (reason := known_reason(event.get("reason", ""))) in _NARRATED:
                    runtime.emit(Event(_NARRATED[reason], reason, event.get("message", ""), ref))
            cached = cache.items(own)
            if not cached or cached[0] is not rollout:
                rollout = cached[0] if cached else find_rollout(cluster, ref.name, ref.namespace)
                report = _present(cluster, rollout)
    runtime.emit(result_of(ref, report))
    return report


def result_of(ref: Ref, report: Report) -> Event:
    return Event(
        EventType.RESULT, known_reason(report.reason), report.message, ref, report.state, progress=report.progress
    )


def _present(cluster: Cluster, rollout: Manifest) -> Report:
    """A verdict on an earlier template does not count. The controller may be down, or a moment behind."""
    report = Report.of(rollout) or _UNSEEN
    is_verdict = report.state is Health.READY or report.reason == Reason.PAUSED or Memory.of(rollout).failure
    if is_verdict and (daemonset := cluster.get(Address("apps/v1", *daemonset_of(rollout)[1:]))):
        with suppress(Forbidden):
            if read_current_revision(ListCache(cluster), daemonset) != Memory.of(rollout).revision:
                return replace(_UNSEEN, message="the controller has not seen this template yet")
    return report


def _warn_if_unattended(cluster: Cluster, runtime: Runtime) -> None:
    with suppress(Forbidden):
        if current_holder(cluster, LEASE) is None:
            message = f"no controller is running; see its Deployment in namespace {CONTROLLER_ACCOUNT.namespace}"
            runtime.emit(Event(EventType.WARNING, Reason.NO_CONTROLLER, message))


# Takes the NodeRollout, its memory for the live template and the DaemonSet. Returns what to store.
Steer = Callable[[Cluster, StoredRollout, Memory, Manifest], tuple[Report, Memory]]


def steer(cluster: Cluster, name: str, namespace: str | None, how: Steer, runtime: Runtime) -> None:
    """It works while the controller is down too, so that an abort can always end a sync's wait."""
    while True:
        stored = StoredRollout(cluster, find_rollout(cluster, name, namespace))
        ref = daemonset_of(stored.manifest)
        daemonset = cluster.get(Address("apps/v1", *ref[1:]))
        revision = read_current_revision(ListCache(cluster), daemonset) if daemonset else None
        if daemonset is None or revision is None:
            problem = f"the revision of {ref} cannot be read" if daemonset else f"there is no {ref}"
            remedy = "try again in a moment, with the right to list controllerrevisions" if daemonset else None
            raise PlannerError(problem, remedy=remedy, reason=Reason.DAEMONSET_MISSING)
        report, memory = how(cluster, stored, stored.memory.for_revision(revision), daemonset)
        with suppress(SupersededError):
            stored.write(report, memory)
            _warn_if_unattended(cluster, runtime)
            runtime.emit(result_of(stored.ref, report))
            return


def pause(_cluster: Cluster, stored: StoredRollout, memory: Memory, daemonset: Manifest) -> tuple[Report, Memory]:
    _refuse_if_halted(stored.ref, memory)
    memory = memory.paused()
    if not memory.is_complete:
        return pause_report(stored.ref, memory, counts(daemonset)), memory
    return _at_rest(stored, memory, daemonset), memory


def resume(_cluster: Cluster, stored: StoredRollout, memory: Memory, daemonset: Manifest) -> tuple[Report, Memory]:
    _refuse_if_halted(stored.ref, memory)
    if stored.report and stored.report.reason != Reason.PAUSED and memory == stored.memory:
        return _at_rest(stored, memory.resumed(), daemonset), memory.resumed()
    return Report(Health.PROGRESSING, Reason.GATE_WAITING, "resumed", counts(daemonset)), memory.resumed()


def abort(_cluster: Cluster, stored: StoredRollout, memory: Memory, daemonset: Manifest) -> tuple[Report, Memory]:
    if memory.is_complete and (stored.report or _UNSEEN).state is Health.PROGRESSING:  # It waits, and rolls nothing.
        return Report(Health.FAILED, Reason.ABORTED, "its wait was aborted with `planner rollout abort`"), memory
    if memory.is_complete:
        raise PlannerError(
            f"{stored.ref} has reached every node, so there is nothing to abort",
            remedy="revert the change in Git",
            reason=Reason.NOTHING_TO_CHANGE,
        )
    memory = memory if memory.is_halted else memory.aborted()
    assert memory.failure
    return failure_report(stored.ref, memory.failure, counts(daemonset)), memory


def retry(cluster: Cluster, stored: StoredRollout, memory: Memory, daemonset: Manifest) -> tuple[Report, Memory]:
    """It also deletes the new pods that failed, since they may have started before their cause was mended."""
    if memory.failure is None or not memory.is_halted:
        raise PlannerError(
            f"{stored.ref} has not halted, so there is nothing to retry",
            remedy=f"see `{command('status', stored.ref)}`",
            reason=Reason.NOTHING_TO_CHANGE,
        )
    related = RelatedObjectsReader(cluster, ListCache(cluster), [daemonset], shipped=()).read(daemonset)
    has_failed_check = memory.failure.reason == Reason.VOLUME_CHECK_FAILED
    suspects = {canary.node for canary in memory.canaries if has_failed_check and canary.trial is Trial.OPEN}
    for state in node_states(daemonset, related, memory.revision):
        is_broken = not state.available and state.symptom is not None and state.symptom.is_error
        if state.pod and state.updated and state.alive and (is_broken or state.name in suspects):
            cluster.delete(Address.of(state.pod), uid=uid_of(state.pod))
    return Report(Health.PROGRESSING, Reason.GATE_WAITING, "trying again", counts(daemonset)), memory.retried()


def _at_rest(stored: StoredRollout, memory: Memory, daemonset: Manifest) -> Report:
    """Returns the present report. Only the controller may call it Ready, but a Ready one shows whether it is paused."""
    report = stored.report or _UNSEEN
    return (
        ready_report(stored.ref, memory, report.progress or counts(daemonset))
        if report.state is Health.READY
        else report
    )


def _refuse_if_halted(ref: Ref, memory: Memory) -> None:
    if memory.failure and memory.is_halted:
        raise PlannerError(
            f"{ref} has halted: {memory.failure.message}",
            remedy=f"revert or mend the change in Git, or run `{command('retry', ref)}`",
            reason=Reason.HALTED,
        )
