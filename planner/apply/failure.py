"""A gate that will not pass, and the evidence of why."""

from collections.abc import Iterator

from planner.cluster.client import Cluster
from planner.cluster.errors import ClusterError
from planner.health.pods import container_fault, container_statuses
from planner.health.verdict import Sign
from planner.model import Manifest, Ref, dig, name_of

_EVENTS = 5
_LOG_LINES = 10


class GateError(Exception):
    def __init__(self, ref: Ref, reason: str, sign: Sign | None = None, *, is_own: bool = False) -> None:
        super().__init__(f"{ref}: {reason}")
        self.ref, self.sign = ref, sign
        self.afterwards: Manifest | None = None  # A failed hook, to delete once its log has been read.
        self.is_own = is_own  # The new pods themselves are bad, so the earlier state would cure it.


def evidence(cluster: Cluster, error: GateError) -> list[str]:
    """The pod's last events and log lines; with no pod, the object's own events."""
    pod = error.sign.pod if error.sign else None
    brief = cluster.with_policy(patience=1)
    return [*_events(brief, Ref.of(pod) if pod else error.ref), *(_logs(brief, pod) if pod else ())]


def _events(cluster: Cluster, ref: Ref) -> Iterator[str]:
    fields = f"involvedObject.kind={ref.kind},involvedObject.name={ref.name}"
    try:
        events = cluster.list("v1", "Event", ref.namespace or "default", fields=fields)
    except ClusterError as error:
        yield f"events of {ref.name} are not available: {error.problem}"
        return
    events.sort(key=lambda event: event.get("lastTimestamp") or event.get("eventTime") or "")
    for event in ([event for event in events if event.get("type") == "Warning"] or events)[-_EVENTS:]:
        yield f"event: {event.get('reason')}: {event.get('message')}"


def _logs(cluster: Cluster, pod: Manifest) -> Iterator[str]:
    statuses = container_statuses(pod)
    faulty = [status for status in statuses if container_fault(status, cluster.now())]
    for status in (faulty or [status for status in statuses if not status.get("ready")])[:1]:
        is_waiting = dig(status, "state", "waiting") is not None
        if is_waiting and not dig(status, "lastState", "terminated"):
            return  # It has never run.
        try:
            text = cluster.logs(
                Ref.of(pod).namespace, name_of(pod), status["name"], previous=is_waiting, lines=_LOG_LINES
            )
        except ClusterError as error:
            yield f"the log of {status['name']} is not available: {error.problem}"
            return
        yield from (f"log of {status['name']}: {line[:500]}" for line in text.splitlines())
