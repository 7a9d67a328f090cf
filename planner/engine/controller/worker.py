"""Follows one NodeRollout, on a thread of its own, so that no other waits for it."""

import threading
import traceback
from collections.abc import Callable, Collection
from contextlib import closing, suppress
from dataclasses import dataclass, replace

from planner.clock import Stopwatch
from planner.cluster.client import Cluster, Query
from planner.cluster.informer_cache import InformerCache
from planner.cluster.reads import name_query
from planner.cluster.related import read_current_revision
from planner.engine.controller.attempt import RolloutAttempt, counts
from planner.engine.controller.clean_up import clean_up
from planner.engine.controller.obstacles import Obstacle, ObstacleError, find_obstacle
from planner.engine.controller.report import Report, failure_report
from planner.engine.controller.reporter import Reporter
from planner.engine.controller.settled import Settled
from planner.engine.controller.stored import StoredRollout, SupersededError
from planner.engine.controller.terms import missing_role
from planner.errors import PlannerError
from planner.events import Emit, Event, EventType
from planner.health.verdict import Health
from planner.kube.node_rollout import API_VERSION, KIND, daemonset_of
from planner.kube.objects import Address, Manifest, annotations_of, uid_of
from planner.kube.strategy import is_held
from planner.reasons import Reason
from planner.redact import Redactor
from planner.rollout.context import Context
from planner.rollout.failure import StepError
from planner.rollout.spec import Spec
from planner.rollout.volume_check import delete_checks

_BUSY_LOOK, _IDLE_LOOK = 0.25, 2.0
_TRY_AGAIN = 5.0
# These obstacles take requests to find, so they are not looked for at every turn.
_COSTLY = (Reason.ROLE_MISSING, Reason.DRAIN_NOT_ALLOWED, Reason.DRIVER_UNKNOWN, Reason.BREAKS_MOUNTS)


@dataclass(frozen=True, slots=True, kw_only=True)
class Shared:
    """What all workers have in common."""

    cluster: Cluster
    new_cache: Callable[[], InformerCache]
    emit: Emit
    may_drain: Collection[str]  # Namespaces.


class Worker:
    def __init__(self, shared: Shared, rollout: Manifest) -> None:
        self._shared, self._stopping = shared, threading.Event()
        self._cluster = shared.cluster
        self.stored = StoredRollout(self._cluster, rollout)
        self._reporter = Reporter(self._cluster, self.stored, shared.emit)
        self._settled = Settled(self._cluster, self.stored.ref, shared.new_cache)
        self._cache = shared.new_cache()
        self._attempt_cache: InformerCache | None = None
        self._attempt: RolloutAttempt | None = None
        self._daemonset: Manifest | None = None
        self._basis: object = None  # All that an attempt, a right and an obstacle were worked out from.
        self._has_role = False
        self._needs_clean_up = self.stored.memory.has_begun  # An earlier process may have been killed in a drain.
        self._obstacle: Obstacle | None = None
        self._obstructed, self._last_try = Stopwatch(self._cluster.clock), Stopwatch(self._cluster.clock)
        self._is_deleted = False
        self.thread = threading.Thread(target=self._run, name=str(self.stored.ref), daemon=True)

    def stop(self, *, is_deleted: bool = False) -> None:
        """Unless the NodeRollout is deleted, drains and checks are left as they are, for the next leader."""
        self._is_deleted = is_deleted
        self._stopping.set()
        self._cache.wake()

    def _run(self) -> None:
        while not self._stopping.is_set():
            try:
                self._look()
                (self._attempt_cache or self._cache).wait(_BUSY_LOOK if self._attempt else _IDLE_LOOK)
            except SupersededError:
                self._drop_attempt()
                self._stopping.wait(0.05)
            except Exception as error:
                self._survive(error)
        self._drop_attempt()
        if self._is_deleted:
            with suppress(PlannerError):
                self._clean_up()
        self._cache.close()

    def _look(self) -> None:
        stored, cache, target = self.stored, self._cache, daemonset_of(self.stored.manifest)
        siblings = cache.items(Query(API_VERSION, KIND, target.namespace)) or []
        found = cache.items(name_query(Address("apps/v1", *target[1:])))
        cached = next((each for each in siblings if uid_of(each) == uid_of(stored.manifest)), None)
        if cached is None or not cache.is_fresh:
            return
        stored.follow(cached)
        daemonset = found[0] if found else None
        self._note_changes(daemonset)
        try:
            if obstacle := find_obstacle(stored.manifest, siblings, daemonset):
                raise ObstacleError(obstacle)
            assert daemonset
            if self._obstacle and self._last_try.elapsed < _TRY_AGAIN and self._obstacle.reason in _COSTLY:
                self._report_obstacle(self._obstacle)
                return
            self._last_try.reset()
            self._reconcile(daemonset)
            self._obstacle = None
        except ObstacleError as error:
            self._drop_attempt()
            self._report_obstacle(error.obstacle)

    def _note_changes(self, daemonset: Manifest | None) -> None:
        version = daemonset and (uid_of(daemonset), daemonset["metadata"]["generation"], annotations_of(daemonset))
        self._daemonset = daemonset
        if (basis := (self.stored.generation, version)) != self._basis:
            self._basis, self._has_role, self._obstacle = basis, False, None
            self._reporter.redactor = Redactor([daemonset])
            self._drop_attempt()
        elif self._attempt and self._attempt.memory != self.stored.memory:  # Someone has steered it.
            self._drop_attempt()

    def _reconcile(self, daemonset: Manifest) -> None:
        stored, publish = self.stored, self._reporter.publish
        if self._attempt is None:
            revision = read_current_revision(self._cache, daemonset)
            memory, spec = stored.memory.for_revision(revision) if revision else stored.memory, Spec.of(stored.manifest)
            memory = replace(memory, awaits_promotion=memory.awaits_promotion and spec.pause_after_canary)
            if stored.report is None:  # The new spec may be the very one that mends a stall.
                memory = memory.recovered()
            if revision is None or memory != stored.memory:
                message = (
                    "it has a change to roll" if revision else "the DaemonSet's controller has not seen the change"
                )
                publish(Report(Health.PROGRESSING, Reason.GATE_WAITING, message), memory)
            if revision is None:
                return
            if memory.failure and memory.is_halted:
                progress = stored.report.progress if stored.report else None
                publish(failure_report(stored.ref, memory.failure, progress or counts(daemonset)), memory)
                self._clean_up()
                return
            if not self._has_role and (obstacle := missing_role(self._cluster, daemonset_of(stored.manifest))):
                raise ObstacleError(obstacle)
            self._has_role = True
            if memory.is_complete and (report := self._settled.report(spec, memory, daemonset)):
                publish(report, memory)
                return
            self._begin_attempt(daemonset)
        assert self._attempt
        if not self._attempt.advance(daemonset):
            self._drop_attempt()

    def _begin_attempt(self, daemonset: Manifest) -> None:
        if self.stored.memory.is_held_back:
            self._clean_up()
        elif self._needs_clean_up:
            delete_checks(self._context(self._cache), daemonset_of(self.stored.manifest))
        self._attempt_cache = self._shared.new_cache()
        context = self._context(self._attempt_cache)
        self._attempt = RolloutAttempt(context, self.stored, self._reporter, daemonset, self._shared.may_drain)
        self._needs_clean_up = True

    def _drop_attempt(self) -> None:
        if self._attempt_cache:  # This lets go of the decoded pods and nodes.
            self._attempt_cache.close()
            self._cache.wake()
        self._attempt = self._attempt_cache = None

    def _clean_up(self) -> None:
        # The cordons on a DaemonSet that `apply` holds are that run's.
        if self._needs_clean_up and not (self._daemonset and is_held(self._daemonset)):
            # Once the NodeRollout is deleted, no check will ever pass a canary, so none is waited for.
            memory = replace(self.stored.memory, canaries=()) if self._is_deleted else self.stored.memory
            with closing(self._shared.new_cache()) as cache:
                clean_up(self._context(cache), daemonset_of(self.stored.manifest), memory)
        self._needs_clean_up = False

    def _report_obstacle(self, obstacle: Obstacle) -> None:
        if self._obstacle is None or self._obstacle.reason is not obstacle.reason:
            self._obstructed.reset()
        self._obstacle, shown = obstacle, self.stored.report
        was_stalled = shown and shown.state is Health.FAILED and shown.reason in (obstacle.reason, Reason.ABORTED)
        state = Health.FAILED if was_stalled or self._obstructed.elapsed >= obstacle.patience else Health.PROGRESSING
        self._reporter.publish(Report(state, obstacle.reason, obstacle.message), self.stored.memory)
        if state is Health.FAILED and obstacle.reason not in (Reason.DUPLICATE_ROLLOUT, Reason.ROLE_MISSING):
            self._clean_up()

    def _survive(self, error: Exception) -> None:
        """Says what went wrong, and starts again from the cluster after a while."""
        self._drop_attempt()
        self._has_role = False
        if isinstance(error, PlannerError):
            obstacle = Obstacle(
                error.reason, f"the controller cannot go on: {error}", Spec.of(self.stored.manifest).timeout
            )
        else:  # The exception's own text may quote anything, so it is not shown.
            frame = traceback.extract_tb(error.__traceback__)[-1]
            where = f"{type(error).__name__} in {frame.name}, line {frame.lineno}"
            obstacle = Obstacle(Reason.ERROR, f"a bug in planner ({where}); please report it")
        if not isinstance(error, StepError):  # The attempt has reported that one.
            message = self._reporter.fit(obstacle.message)
            self._shared.emit(Event(EventType.WARNING, obstacle.reason, message, self.stored.ref))
            with suppress(PlannerError, SupersededError):
                self._report_obstacle(obstacle)
        self._stopping.wait(_TRY_AGAIN)

    def _context(self, cache: InformerCache) -> Context:
        timeout = Spec.of(self.stored.manifest).timeout
        return Context(
            cluster=self._cluster, cache=cache, emit=self._reporter.emit, checkpoint=lambda: None, timeout=timeout
        )
