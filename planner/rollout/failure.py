"""A step that will not succeed, and the waiting that comes before that verdict."""

import re
from collections.abc import Callable
from typing import TypeVar

from planner.clock import Clock, Stopwatch
from planner.cluster.errors import ApiError, Conflict, Forbidden, GroupUnavailable, NotServed, WebhookUnavailable
from planner.events import Event, EventType
from planner.health.verdict import Health, Symptom, Verdict
from planner.kube.objects import Ref
from planner.reasons import Reason
from planner.rollout.context import Context
from planner.wording import duration

T = TypeVar("T")

# A new namespace gets its default ServiceAccount and its quota's status a moment after it is created.
_NOT_YET = re.compile(r'serviceaccount ".*" not found|status unknown for quota')


class StepError(Exception):
    """A write was refused, or a gate will not pass."""

    def __init__(
        self, ref: Ref, reason: Reason, message: str, symptom: Symptom | None = None, *, is_curable: bool = False
    ) -> None:
        super().__init__(f"{ref}: {message}")
        self.ref, self.reason, self.symptom = ref, reason, symptom
        self.is_curable = is_curable  # The new pods themselves are bad, so the earlier ones would work.
        self.output: tuple[str, ...] = ()  # A command's last lines. They are shown, and never stored.


class Deadline:
    """Fails a wait that has made no progress for too long."""

    def __init__(self, clock: Clock, timeout: float) -> None:
        self._stopwatch, self._timeout, self._best = Stopwatch(clock), timeout, -1
        self.advice = ""  # Ends the message, if the wait fails.

    @property
    def is_near(self) -> bool:
        return self._stopwatch.elapsed > self._timeout * 0.9

    def extend(self) -> None:
        self._stopwatch.reset()

    def check(self, ref: Ref, verdict: Verdict) -> None:
        if verdict.state is Health.READY or verdict.progress > self._best:
            self._best = max(self._best, verdict.progress)
            self.extend()
        elif self._stopwatch.elapsed > self._timeout:
            own = next((symptom for symptom in verdict.symptoms if symptom.is_from_workload), None)
            advice = f". {self.advice}" if self.advice else ""
            message = f"no progress for {duration(self._timeout)}: {verdict.message}{advice}"
            symptom = own or next(iter(verdict.symptoms), None)
            raise StepError(ref, Reason.NO_PROGRESS, message, symptom, is_curable=own is not None)


def retry_transient(context: Context, ref: Ref, write: Callable[[], T]) -> T:
    """Returns the result of a write, after waiting out a webhook that is starting, a new kind or a conflict."""
    stopwatch, pause = Stopwatch(context.clock), 0.02
    while True:
        try:
            return write()
        except ApiError as error:
            is_transient = isinstance(error, WebhookUnavailable | NotServed | GroupUnavailable | Conflict)
            if not (is_transient or (isinstance(error, Forbidden) and _NOT_YET.search(error.message))):
                raise StepError(ref, Reason.WRITE_REFUSED, f"the server refuses it: {error.message}") from None
            if stopwatch.elapsed > context.timeout:
                message = f"not accepted after {duration(stopwatch.elapsed)}: {error.message}"
                raise StepError(ref, Reason.WRITE_REFUSED, message) from None
            if not isinstance(error, Conflict):
                context.emit(Event(EventType.WAITING, Reason.RETRYING, f"not accepted yet: {error.message}", ref))
            context.clock.sleep(pause := min(pause * 2, 1))
