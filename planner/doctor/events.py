"""Findings from pods' volume events. An event outlives its cause, so each is checked against the present state."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from planner.doctor.components import kubectl, plugin_logs
from planner.doctor.finding import STUCK_AFTER, Cause, Diagnosis, distinct
from planner.doctor.progress import is_attached, is_waiting, last_start, waiting_since
from planner.doctor.snapshot import StorageState, VolumeUse, attachment_node, driver_of_volume, namespaced_name
from planner.health.pod_events import last_seen
from planner.health.pods import container_fault, container_statuses, has_mounted
from planner.kube.conditions import moment
from planner.kube.objects import Manifest, dig, is_deleting, uid_of

_ATTACH = "FailedAttachVolume"
POD_REASONS = (_ATTACH, "FailedMount", "FailedMapVolume")
# A mount error counts as over after this many seconds without a repeat. A kubelet retries about every 2 minutes, but a
# noisy pod's events are throttled to one in 5 minutes.
_STALE_AFTER = 600.0
_QUOTED = re.compile('"([^"]+)"')


def subject_of(event: Manifest) -> str:
    """Returns the object that the event is about, as namespace/name."""
    return f"{event['metadata']['namespace']}/{dig(event, 'involvedObject', 'name')}"


def named_in(event: Manifest) -> list[str]:
    """Returns the quoted names in the event's message, which is where Kubernetes names the volume."""
    return _QUOTED.findall(event.get("message", ""))


def event_findings(snapshot: StorageState, explained: Collection[str]) -> Iterator[Diagnosis]:
    """Yields findings for pods' attach and mount errors, both current and stale.

    The pods in `explained` already have a finding. Their current errors are only its symptoms, and are left out.
    """
    pods = {namespaced_name(pod): pod for pod in snapshot.pods}
    by_pod = defaultdict(list)
    for event in sorted(snapshot.events, key=lambda event: snapshot.age(last_seen(event))):
        if event.get("reason") not in POD_REASONS:
            continue
        pod = pods.get(subject_of(event))
        if pod and dig(event, "involvedObject", "uid") in (None, "", uid_of(pod)):
            by_pod[namespaced_name(pod)].append(event)
        elif pod or event["metadata"]["namespace"] in snapshot.listed_namespaces:
            yield from _deleted_pod_findings(snapshot, event)
    for key, events in by_pod.items():
        if uses := snapshot.uses_of(pods[key]):
            yield from _pod_findings(snapshot, uses, events, explained=key in explained)


def _deleted_pod_findings(snapshot: StorageState, event: Manifest) -> Iterator[Diagnosis]:
    for name in distinct(named_in(event)):
        if name in snapshot.volumes:
            yield _stale_finding(
                snapshot, event, "the pod that it was about is gone", driver_of_volume(snapshot.volumes[name]), [name]
            )


def _pod_findings(
    snapshot: StorageState, uses: Sequence[VolumeUse], events: Sequence[Manifest], *, explained: bool
) -> Iterator[Diagnosis]:
    """Yields one pod's stale events, and its most telling current error or, with none, its failing containers."""
    current, stale = [], []
    for event in events:
        concerned = [use for use in uses if use.volume in named_in(event)]
        if not snapshot.other_volumes.isdisjoint(named_in(event)):
            continue  # It is about another driver's volume.
        concerned = concerned or list(uses)
        if why := _why_stale(snapshot, event, concerned):
            stale.append(_stale_finding(snapshot, event, why, concerned[0].driver, [use.volume for use in concerned]))
        elif event["reason"] != _ATTACH or not _attachments_are_known(snapshot, concerned):
            current.append((event, concerned))
    yield from stale
    if current and not explained:
        # Prefer any other error to the kubelet's time-out, which only says that something else failed.
        yield _error_finding(
            snapshot, *min(current, key=lambda each: "timed out waiting" in each[0].get("message", ""))
        )
    elif stale and not current and not explained:
        yield from _container_findings(snapshot, uses)


def _attachments_are_known(snapshot: StorageState, uses: Sequence[VolumeUse]) -> bool:
    """Whether the volumes and their VolumeAttachments were read. Those say more about an attach than an event does."""
    return snapshot.attachments is not None and all(use.driver and use.volume in snapshot.volumes for use in uses)


def _why_stale(snapshot: StorageState, event: Manifest, uses: Sequence[VolumeUse]) -> str | None:
    """Returns the reason why the event's error is over, or None if it may still be happening."""
    pod, age = uses[0].pod, snapshot.age(last_seen(event))
    if dig(pod, "status", "phase") in ("Succeeded", "Failed"):
        return "the pod has ended"
    if has_mounted(pod):
        # The kubelet remounts some volumes while the pod runs, so an error that repeats after its start can be real.
        repeats = dig(event, "series", "count", default=event.get("count") or 1) > 1
        later = moment(last_seen(event), 0) > (last_start(pod) or snapshot.now) + STUCK_AFTER
        if event["reason"] != _ATTACH and repeats and later:
            return None if age <= _STALE_AFTER else "the pod is running, and the error has stopped"
        return "the pod's volumes were attached and mounted"
    if event["reason"] != _ATTACH:
        return "the kubelet has stopped reporting it" if age > _STALE_AFTER else None
    if all(is_attached(snapshot.attachment_for(use)) for use in uses):
        return f"the volume is now attached to {uses[0].node}"
    elsewhere = any(attachment_node(each) != use.node for use in uses for each in snapshot.attachments_of(use.volume))
    if "Multi-Attach" in event.get("message", "") and _attachments_are_known(snapshot, uses) and not elsewhere:
        return "no other node has the volume now"
    return None


def _stale_finding(snapshot: StorageState, event: Manifest, why: str, driver: str, volumes: Sequence[str]) -> Diagnosis:
    return Diagnosis(
        cause=Cause.STALE_EVENT,
        driver=driver,
        summary=f"{event['reason']} on pod {subject_of(event)}, last seen {snapshot.ago(last_seen(event))} ago,"
        f" is stale: {why}",
        evidence=(event.get("message", ""),),
        next_step="Nothing: the event expires by itself.",
        volumes=distinct(volumes),
        pods=(subject_of(event),),
    )


def _error_finding(snapshot: StorageState, event: Manifest, uses: Sequence[VolumeUse]) -> Diagnosis:
    pod, node, attaching = uses[0].pod, uses[0].node, event["reason"] == _ATTACH
    if attaching:
        step = "This rests on the event alone. Have an administrator check which node the volume is attached to."
    else:
        step = (
            f"Put right what the error names. There is more in {plugin_logs(snapshot, uses[0].driver, node)}, and in"
            " the kubelet's."
            " The kubelet retries by itself."
        )
    waited = [f"the pod has waited {snapshot.ago(waiting_since(pod))}"] if is_waiting(pod) else []
    return Diagnosis(
        cause=Cause.ATTACH_ERROR if attaching else Cause.MOUNT_ERROR,
        driver=uses[0].driver,
        summary=f"pod {namespaced_name(pod)} cannot {'attach' if attaching else 'mount'} a volume on node {node}:"
        f" {event.get('message', '')}",
        evidence=(f"{event['reason']} was last seen {snapshot.ago(last_seen(event))} ago", *waited),
        next_step=step,
        volumes=distinct(use.volume for use in uses),
        nodes=distinct([node]),
        pods=(namespaced_name(pod),),
    )


def _container_findings(snapshot: StorageState, uses: Sequence[VolumeUse]) -> Iterator[Diagnosis]:
    """Yields a finding for each failing container of a pod whose volume errors are all stale."""
    pod = uses[0].pod
    if is_deleting(pod) or snapshot.is_down(uses[0].node) or dig(pod, "status", "phase") == "Succeeded":
        return
    for status in container_statuses(pod):
        started = dig(status, "state", "running", "startedAt")
        unready = started and not status.get("ready") and snapshot.age(started) > STUCK_AFTER
        if not (fault := container_fault(status, snapshot.now) or (unready and "is running but not ready")):
            continue
        logs = f"{kubectl('logs', pod)} -c {status['name']}"
        if dig(status, "state", "terminated") or unready:
            command = logs
        else:
            command = f"{logs} --previous" if dig(status, "lastState", "terminated") else kubectl("describe pod", pod)
        yield Diagnosis(
            cause=Cause.CONTAINER,
            driver=uses[0].driver,
            summary=f"pod {namespaced_name(pod)} has its volumes; the live problem is container "
            f"{status['name']}, which {fault}",
            next_step=f"Read `{command}`. Detaching the volume or restarting the driver will not help.",
            volumes=distinct(use.volume for use in uses),
            nodes=distinct([uses[0].node]),
            pods=(namespaced_name(pod),),
        )
