"""Which of a pod's volume errors still hold. Events outlive their causes, so each is checked against the present."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from planner.doctor.components import kubectl
from planner.doctor.finding import PATIENCE, Cause, Finding, distinct
from planner.doctor.progress import has_mounted, is_attached, is_waiting, last_start, waiting_since
from planner.doctor.snapshot import Use, VolumeSnapshot, driver_of_volume, key_of, target_of
from planner.health.pods import container_fault, container_statuses
from planner.kube.conditions import moment
from planner.kube.objects import Manifest, dig, is_deleting, uid_of

_ATTACH = "FailedAttachVolume"
POD_REASONS = (_ATTACH, "FailedMount", "FailedMapVolume")
# A kubelet retries a mount about every 2 minutes, but a noisy pod's events are throttled to one in 5.
_SILENCE = 600.0
_QUOTED = re.compile('"([^"]+)"')


def last_seen(event: Manifest) -> object:
    stamps = (dig(event, "series", "lastObservedTime"), event.get("lastTimestamp"), event.get("eventTime"))
    return next(filter(None, stamps), event["metadata"].get("creationTimestamp"))


def subject_of(event: Manifest) -> str:
    return f"{event['metadata']['namespace']}/{dig(event, 'involvedObject', 'name')}"


def named_in(event: Manifest) -> list[str]:
    return _QUOTED.findall(event.get("message", ""))


def event_findings(snapshot: VolumeSnapshot, explained: Collection[str]) -> Iterator[Finding]:
    """For the pods in `explained` a live cause is known, and their current errors are its symptoms."""
    pods = {key_of(pod): pod for pod in snapshot.pods}
    by_pod = defaultdict(list)
    for event in sorted(snapshot.events, key=lambda event: snapshot.age(last_seen(event))):
        if event.get("reason") not in POD_REASONS:
            continue
        pod = pods.get(subject_of(event))
        if pod and dig(event, "involvedObject", "uid") in (None, "", uid_of(pod)):
            by_pod[key_of(pod)].append(event)
        elif pod or event["metadata"]["namespace"] in snapshot.whole_namespaces:
            yield from _of_a_former_pod(snapshot, event)
    for key, events in by_pod.items():
        if uses := snapshot.uses_of(pods[key]):
            yield from _of_a_pod(snapshot, uses, events, explained=key in explained)


def _of_a_former_pod(snapshot: VolumeSnapshot, event: Manifest) -> Iterator[Finding]:
    for name in distinct(named_in(event)):
        if name in snapshot.volumes:
            yield _stale(
                snapshot, event, "the pod that it was about is gone", driver_of_volume(snapshot.volumes[name]), [name]
            )


def _of_a_pod(
    snapshot: VolumeSnapshot, uses: Sequence[Use], events: Sequence[Manifest], *, explained: bool
) -> Iterator[Finding]:
    current, stale = [], []
    for event in events:
        meant = [use for use in uses if use.volume in named_in(event)]
        if not snapshot.other_volumes.isdisjoint(named_in(event)):
            continue  # It is about another driver's volume.
        meant = meant or list(uses)
        if why := _why_stale(snapshot, event, meant):
            stale.append(_stale(snapshot, event, why, meant[0].driver, [use.volume for use in meant]))
        elif event["reason"] != _ATTACH or not _attachments_tell(snapshot, meant):
            current.append((event, meant))
    yield from stale
    if current and not explained:
        # The kubelet's time-out only repeats that something else failed.
        yield _failing(snapshot, *min(current, key=lambda each: "timed out waiting" in each[0].get("message", "")))
    elif stale and not current:
        yield from _container_findings(snapshot, uses)


def _attachments_tell(snapshot: VolumeSnapshot, uses: Sequence[Use]) -> bool:
    """Whether the attach is judged from its own objects, which say more than an event."""
    return snapshot.attachments is not None and all(use.driver and use.volume in snapshot.volumes for use in uses)


def _why_stale(snapshot: VolumeSnapshot, event: Manifest, uses: Sequence[Use]) -> str | None:
    pod, age = uses[0].pod, snapshot.age(last_seen(event))
    if dig(pod, "status", "phase") in ("Succeeded", "Failed"):
        return "the pod has ended"
    if has_mounted(pod):
        # Some volumes are mounted again under a running pod, and that can fail.
        repeats = dig(event, "series", "count", default=event.get("count") or 1) > 1
        later = moment(last_seen(event), 0) > (last_start(pod) or snapshot.now) + PATIENCE
        if event["reason"] != _ATTACH and repeats and later:
            return None if age <= _SILENCE else "the pod is running, and the error has stopped"
        return "the pod's volumes were attached and mounted"
    if event["reason"] != _ATTACH:
        return "the kubelet has stopped reporting it" if age > _SILENCE else None
    if all(is_attached(snapshot.attachment_for(use)) for use in uses):
        return f"the volume is now attached to {uses[0].node}"
    elsewhere = any(target_of(each) != use.node for use in uses for each in snapshot.attachments_of(use.volume))
    if "Multi-Attach" in event.get("message", "") and _attachments_tell(snapshot, uses) and not elsewhere:
        return "no other node has the volume now"
    return None


def _stale(snapshot: VolumeSnapshot, event: Manifest, why: str, driver: str, volumes: Sequence[str]) -> Finding:
    return Finding(
        cause=Cause.STALE_EVENT,
        driver=driver,
        summary=f"{event['reason']} on pod {subject_of(event)}, last seen {snapshot.ago(last_seen(event))} ago,"
        f" is stale: {why}",
        evidence=(event.get("message", ""),),
        next_step="Nothing: the event expires by itself.",
        volumes=distinct(volumes),
        pods=(subject_of(event),),
    )


def _failing(snapshot: VolumeSnapshot, event: Manifest, uses: Sequence[Use]) -> Finding:
    pod, node, attaching = uses[0].pod, uses[0].node, event["reason"] == _ATTACH
    if attaching:
        step = "This rests on the event alone. Have an administrator check which node the volume is attached to."
    else:
        step = (
            f"Put right what the error names; the logs of the kubelet and the node plugin on {node} have more."
            " The kubelet retries by itself."
        )
    waited = [f"the pod has waited {snapshot.ago(waiting_since(pod))}"] if is_waiting(pod) else []
    return Finding(
        cause=Cause.ATTACH_ERROR if attaching else Cause.MOUNT_ERROR,
        driver=uses[0].driver,
        summary=f"pod {key_of(pod)} cannot {'attach' if attaching else 'mount'} a volume on node {node}:"
        f" {event.get('message', '')}",
        evidence=(f"{event['reason']} was last seen {snapshot.ago(last_seen(event))} ago", *waited),
        next_step=step,
        volumes=distinct(use.volume for use in uses),
        nodes=distinct([node]),
        pods=(key_of(pod),),
    )


def _container_findings(snapshot: VolumeSnapshot, uses: Sequence[Use]) -> Iterator[Finding]:
    """What is really wrong with a pod whose events blame its volumes."""
    pod = uses[0].pod
    if is_deleting(pod) or snapshot.is_down(uses[0].node) or dig(pod, "status", "phase") == "Succeeded":
        return
    for status in container_statuses(pod):
        started = dig(status, "state", "running", "startedAt")
        unready = started and not status.get("ready") and snapshot.age(started) > PATIENCE
        if not (fault := container_fault(status, snapshot.now) or (unready and "is running but not ready")):
            continue
        logs = f"{kubectl('logs', pod)} -c {status['name']}"
        if dig(status, "state", "terminated") or unready:
            command = logs
        else:
            command = f"{logs} --previous" if dig(status, "lastState", "terminated") else kubectl("describe pod", pod)
        yield Finding(
            cause=Cause.CONTAINER,
            driver=uses[0].driver,
            summary=f"pod {key_of(pod)} has its volumes; the live problem is container {status['name']}, which {fault}",
            next_step=f"Read `{command}`. Detaching the volume or restarting the driver will not help.",
            volumes=distinct(use.volume for use in uses),
            nodes=distinct([uses[0].node]),
            pods=(key_of(pod),),
        )
