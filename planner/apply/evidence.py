"""The events and log lines that show why a step failed."""

import re
from collections.abc import Collection, Iterator

from planner.cluster.client import Cluster
from planner.cluster.errors import ClusterError
from planner.health.pods import container_fault, container_statuses
from planner.kube.masking import HIDDEN, secret_values
from planner.kube.objects import Address, Manifest, Ref, dig, entries, is_secret, name_of
from planner.kube.pods import configuration_read, containers
from planner.rollout.failure import StepError

_EVENTS = 5
_LOG_LINES = 10
_SETTING = re.compile(r"""[:=][ \t]*["']?([^\s"',{}]{6,})""")


def evidence(cluster: Cluster, error: StepError, secret_env: Collection[str]) -> list[str]:
    """Returns the failed pod's last events and log lines, or the object's own events if no pod is to blame."""
    pod = error.symptom.pod if error.symptom else None
    brief = cluster.with_policy(retry_timeout=1)
    return [*_events(brief, Ref.of(pod) if pod else error.ref), *(_logs(brief, pod, secret_env) if pod else ())]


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


def _logs(cluster: Cluster, pod: Manifest, secret_env: Collection[str]) -> Iterator[str]:
    statuses = container_statuses(pod)
    faulty = [status for status in statuses if container_fault(status, cluster.now())]
    for status in (faulty or [status for status in statuses if not status.get("ready")])[:1]:
        is_waiting = dig(status, "state", "waiting") is not None
        if is_waiting and not dig(status, "lastState", "terminated"):
            return  # It has never run.
        try:
            secrets = _secrets_of(cluster, pod, secret_env)  # If they cannot be read, the log is not shown.
            text = cluster.logs(
                Ref.of(pod).namespace, name_of(pod), status["name"], previous=is_waiting, lines=_LOG_LINES
            )
        except ClusterError as error:
            yield f"the log of {status['name']} is not available: {error.problem}"
            return
        for value in sorted(secrets, key=len, reverse=True):
            text = text.replace(value, HIDDEN)
        yield from (f"log of {status['name']}: {line[:500]}" for line in text.splitlines())


def _secrets_of(cluster: Cluster, pod: Manifest, secret_env: Collection[str]) -> set[str]:
    """Returns what the pod might log: its Secrets' values, and each setting in a Secret that holds a whole file."""
    whole = cluster.get(Address.of(pod)) or pod
    variables = [variable for container in containers(whole) for variable in entries(container, "env")]
    values = {variable.get("value", "") for variable in variables if variable["name"] in secret_env}
    for ref in filter(is_secret, configuration_read(whole)):
        if secret := cluster.get(Address("v1", *ref[1:])):
            values |= secret_values(secret)
    return {value for value in values if value} | {part for value in values for part in _SETTING.findall(value)}
