"""The events and log lines that show why a step failed."""

import shlex
from collections.abc import Iterator
from typing import NamedTuple

from planner.cluster.client import Cluster
from planner.cluster.errors import ClusterError
from planner.health.pods import container_fault, container_statuses
from planner.kube.objects import Address, Manifest, Ref, dig, is_secret
from planner.kube.pods import configuration_read
from planner.redact import Redactor
from planner.rollout.failure import StepError

_EVENTS = 5
_LOG_LINES = 10
_LONGEST_LINE = 500


class PodInputs(NamedTuple):
    """What a failed pod was given, and so might repeat: its own spec, its Secrets and its ConfigMaps."""

    objects: tuple[Manifest | None, ...] = ()
    problem: str | None = None  # Why the pod or one of its Secrets could not be read.


def read_pod_inputs(cluster: Cluster, error: StepError) -> PodInputs:
    if not (pod := error.symptom.pod if error.symptom else None):
        return PodInputs()
    brief, problem = cluster.with_policy(retry_timeout=1), None
    try:
        pod = brief.get(Address.of(pod)) or pod
    except ClusterError as refusal:
        problem = refusal.problem
    objects: list[Manifest | None] = [pod]
    for ref in sorted(configuration_read(pod)):
        try:
            objects.append(brief.get(Address("v1", *ref[1:])))
        except ClusterError as refusal:
            problem = refusal.problem if is_secret(ref) else problem
    return PodInputs(tuple(objects), problem)


def evidence(
    cluster: Cluster, error: StepError, redactor: Redactor, inputs: PodInputs, *, show_logs: bool
) -> list[str]:
    """Returns the failed pod's last events and its log, or the object's own events if no pod is to blame.

    Without `show_logs`, a command stands for the log: no rule can find a credential that a pod has cut up or made.
    """
    pod = error.symptom.pod if error.symptom else None
    brief = cluster.with_policy(retry_timeout=1)
    lines = list(_events(brief, Ref.of(pod) if pod else error.ref, redactor))
    if pod and (log := _log_of(pod, cluster.now())):
        if not show_logs:
            lines += [
                f"the log of {log.container} is not shown without --show-logs; unless a restore took the pod, run:"
            ]
            lines += [log.command]
        elif inputs.problem:
            lines += [f"the log of {log.container} is not shown, as it may quote a Secret: {inputs.problem}"]
            lines += [log.command]
        else:
            lines += _log_lines(brief, log, redactor)
    return lines


def _events(cluster: Cluster, ref: Ref, redactor: Redactor) -> Iterator[str]:
    fields = f"involvedObject.kind={ref.kind},involvedObject.name={ref.name}"
    try:
        events = cluster.list("v1", "Event", ref.namespace or "default", fields=fields)
    except ClusterError as error:
        yield f"events of {ref.name} are not available: {error.problem}"
        return
    events.sort(key=lambda event: event.get("lastTimestamp") or event.get("eventTime") or "")
    for event in ([event for event in events if event.get("type") == "Warning"] or events)[-_EVENTS:]:
        yield f"event: {event.get('reason')}: {redactor.log(str(event.get('message')))}"


class _Log(NamedTuple):
    pod: Ref
    container: str
    is_previous: bool

    @property
    def command(self) -> str:
        words = ["kubectl", "logs", "-n", self.pod.namespace, self.pod.name, "-c", self.container]
        return shlex.join(words + ["--previous"] * self.is_previous)


def _log_of(pod: Manifest, now: float) -> _Log | None:
    """Returns the log of the container that is to blame, or None if that has never run."""
    statuses = container_statuses(pod)
    faulty = [status for status in statuses if container_fault(status, now)]
    for status in (faulty or [status for status in statuses if not status.get("ready")])[:1]:
        is_waiting = dig(status, "state", "waiting") is not None
        if not is_waiting or dig(status, "lastState", "terminated"):
            return _Log(Ref.of(pod), status["name"], is_waiting)
    return None


def _log_lines(cluster: Cluster, log: _Log, redactor: Redactor) -> list[str]:
    try:
        text = cluster.logs(log.pod.namespace, log.pod.name, log.container, previous=log.is_previous, lines=_LOG_LINES)
    except ClusterError as error:
        return [f"the log of {log.container} is not available: {error.problem}"]
    return [f"log of {log.container}: {line[:_LONGEST_LINE]}" for line in redactor.log(text).splitlines()]
