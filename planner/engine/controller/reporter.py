"""Tells the world about one NodeRollout: in its status, in Kubernetes Events and in the controller's own output."""

from collections import deque
from contextlib import suppress
from dataclasses import replace

from planner.clock import Stopwatch
from planner.cluster.client import Cluster
from planner.cluster.errors import ClusterError
from planner.engine.controller.memory import Memory
from planner.engine.controller.report import Report
from planner.engine.controller.stored import StoredRollout
from planner.engine.kubernetes_events import event_on
from planner.events import Emit, Event, EventType
from planner.health.verdict import Health
from planner.kube.node_rollout import CONTROLLER_ACCOUNT
from planner.reasons import Reason, known_reason
from planner.redact import Redactor
from planner.wording import shortened

# Each write of the status makes Argo CD look at its Application again, so mere progress is written only this often.
_PROGRESS_EVERY = 2.0
_LONGEST_MESSAGE = 1024  # That is the server's limit for an Event.
_ROUTINE = (Reason.GATE_WAITING, Reason.SOAKING)


class Reporter:
    def __init__(self, cluster: Cluster, stored: StoredRollout, emit: Emit) -> None:
        self.redactor = Redactor()
        self._cluster, self._stored, self._emit = cluster, stored, emit
        self._last_write = Stopwatch(cluster.clock)
        self._warnings: deque[str] = deque(maxlen=100)

    def fit(self, message: str) -> str:
        """Returns the message as it may be stored."""
        return shortened(self.redactor.text(message), _LONGEST_MESSAGE)

    def publish(self, report: Report, memory: Memory) -> None:
        stored, earlier = self._stored, self._stored.report
        if (report, memory) == (earlier, stored.memory):
            return
        is_news = earlier is None or _gist(earlier) != _gist(report)
        if not is_news and memory == stored.memory and self._last_write.elapsed < _PROGRESS_EVERY:
            return
        report = replace(report, message=self.fit(report.message))
        stored.write(report, memory)
        self._last_write.reset()
        if is_news and (report.state is not Health.PROGRESSING or report.reason == Reason.PAUSED):
            kind = EventType.NOTE if report.state is Health.PROGRESSING else EventType.RESULT
            reason = known_reason(report.reason)
            self._tell(Event(kind, reason, report.message, stored.ref, report.state, progress=report.progress))

    def remember(self, memory: Memory) -> None:
        """Stores the memory before the rollout acts on it. The status has said by then that a rollout is under way."""
        assert self._stored.report
        self._stored.write(self._stored.report, memory)

    def emit(self, event: Event) -> None:
        """Takes the events of a rollout. What it waits for is in the status."""
        if event.type is EventType.WAITING or event.message in self._warnings:
            return
        if event.type is EventType.WARNING:
            self._warnings.append(event.message)
        self._tell(replace(event, message=self.fit(event.message), ref=self._stored.ref))

    def _tell(self, event: Event) -> None:
        self._emit(event)
        kind = "Warning" if event.type is EventType.WARNING or event.state is Health.FAILED else "Normal"
        told = event_on(self._stored.manifest, kind, event.reason, event.message, self._cluster.now())
        told |= {"source": {"component": CONTROLLER_ACCOUNT.name}, "count": 1}
        with suppress(ClusterError):  # An Event is a courtesy, and no rollout waits for one.
            self._cluster.with_policy(retry_timeout=0).create(told)


def _gist(report: Report) -> tuple[Health, str]:
    return report.state, "" if report.reason in _ROUTINE else report.reason
