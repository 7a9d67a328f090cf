"""Causes that lie with one volume: an attach or detach that does not finish, or two nodes that want it."""

from collections.abc import Collection, Iterator, Sequence

from planner.doctor.components import attacher_logs, kubectl
from planner.doctor.finding import PATIENCE, Cause, Finding, distinct, some
from planner.doctor.progress import is_attached, is_waiting, waiting_since
from planner.doctor.snapshot import Use, VolumeSnapshot, attacher_of, driver_of_volume, key_of, target_of, volume_of
from planner.health.csi import pending_attachment_of
from planner.kube.objects import Manifest, dig, entries, is_deleting, name_of

_KEEP_FINALIZER = (
    "Do not remove the finalizer: Kubernetes would take the disk for detached while the storage system does not."
)


def transfer_findings(snapshot: VolumeSnapshot, without_attacher: Collection[str]) -> Iterator[Finding]:
    for attachment in snapshot.attachments or ():
        driver, node, volume = attacher_of(attachment), target_of(attachment), volume_of(attachment)
        transfer = pending_attachment_of(attachment, snapshot.now)
        if transfer is None or driver in without_attacher:
            continue
        leaving = is_deleting(attachment)
        error = dig(attachment, "status", "detachError" if leaving else "attachError", "message")
        if not error and snapshot.now - transfer.since <= PATIENCE:
            continue
        if not leaving and snapshot.is_down(node):
            continue
        cause, step = (_detaching if leaving else _attaching)(attachment, error, attacher_logs(snapshot, driver))
        took = snapshot.ago(attachment["metadata"].get("deletionTimestamp" if leaving else "creationTimestamp"))
        finalizers = dig(attachment, "metadata", "finalizers", default=[])
        waiting = distinct(
            key_of(use.pod)
            for use in snapshot.users_of(volume)
            if is_waiting(use.pod) and (leaving or use.node == node)
        )
        held = f"is held by {some('finalizer', finalizers)}" if finalizers else "has not been taken up by an attacher"
        yield Finding(
            cause=cause,
            driver=driver,
            summary=f"volume {snapshot.label(volume)} has been {'detaching from' if leaving else 'attaching to'}"
            f" node {node} for {took}" + (f": {error}" if error else ", with no error reported"),
            evidence=(
                f"VolumeAttachment {name_of(attachment)} {held if leaving or not finalizers else 'is not attached'}",
                *(f"pod {pod} is waiting" for pod in waiting),
            ),
            next_step=step,
            volumes=(volume,),
            nodes=(node,),
            pods=waiting,
        )


def _attaching(attachment: Manifest, error: str | None, logs: str) -> tuple[Cause, str]:
    if error:
        return Cause.ATTACH_ERROR, (
            f"Put right what the error names, in the storage system or the driver's credentials; {logs} has more."
            " The attacher retries by itself, so leave the VolumeAttachment as it is."
        )
    if not attachment["metadata"].get("finalizers"):
        return Cause.ATTACH_STUCK, (
            f"Check that an attacher for {attacher_of(attachment)} is running, and read {logs}. A driver that has no"
            " attacher needs a CSIDriver with attachRequired: false."
        )
    return Cause.ATTACH_STUCK, f"Read {logs}, and look for an unfinished operation on the disk in the storage system."


def _detaching(attachment: Manifest, error: str | None, logs: str) -> tuple[Cause, str]:
    if error:
        return Cause.DETACH_ERROR, (
            f"Put right what the error names; {logs} has more. The attacher retries by itself. {_KEEP_FINALIZER}"
        )
    finalizers = dig(attachment, "metadata", "finalizers", default=[])
    if finalizers and not any(name.startswith("external-attacher/") for name in finalizers):
        return Cause.DETACH_STUCK, (
            f"The attacher no longer holds it. Find the controller that owns {some('finalizer', finalizers)} and get"
            " it running, so that it can finish its own clean-up."
        )
    return Cause.DETACH_STUCK, f"Read {logs}, and check the disk's state in the storage system. {_KEEP_FINALIZER}"


def contention_findings(snapshot: VolumeSnapshot) -> Iterator[Finding]:
    for name, volume in snapshot.volumes.items():
        attached = distinct(target_of(each) for each in snapshot.attachments_of(name) if is_attached(each))
        holders = [node for node in attached if not snapshot.is_down(node)]
        if is_shared(volume) or not holders:
            continue
        users = snapshot.users_of(name)
        waiting = [use for use in users if is_waiting(use.pod) and use.node not in attached]
        holding = [use for use in users if use.node in holders]
        if len(holders) > 1:
            summary = f"allows one node, but is attached to {some('node', holders)}"
            step = (
                "Two writers can corrupt it. Check in the storage system which nodes really have the disk, and stop the"
                " pods on all but one by scaling their workloads down."
            )
        elif waiting and (advice := _handover(snapshot, volume, holders[0], holding, waiting)):
            wanted = some("node", (use.node for use in waiting))
            summary, step = f"is wanted on {wanted}, but allows one node and is attached to {holders[0]}", advice
        else:
            continue
        yield Finding(
            cause=Cause.TWO_NODES,
            driver=driver_of_volume(volume),
            summary=f"volume {snapshot.label(name)} {summary}",
            evidence=(
                *(
                    f"pod {key_of(use.pod)} {'is terminating' if is_deleting(use.pod) else 'holds it'} on {use.node}"
                    for use in holding
                ),
                *(f"pod {key_of(use.pod)} is waiting on {use.node}" for use in waiting),
            ),
            next_step=step,
            volumes=(name,),
            nodes=distinct([*holders, *(use.node for use in waiting)]),
            pods=distinct(key_of(use.pod) for use in (*holding, *waiting)),
        )


def is_shared(volume: Manifest) -> bool:
    return bool({"ReadWriteMany", "ReadOnlyMany"}.intersection(dig(volume, "spec", "accessModes", default=[])))


def _handover(
    snapshot: VolumeSnapshot, volume: Manifest, node: str, holding: Sequence[Use], waiting: Sequence[Use]
) -> str | None:
    """The next step, or None while the volume is moving to its new node in the ordinary way."""
    if staying := [use.pod for use in holding if not is_deleting(use.pod)]:
        if _deployment_of(staying[0]) and _deployment_of(staying[0]) == _deployment_of(waiting[0].pod):
            return (
                f"Both pods belong to Deployment {_deployment_of(staying[0])}. Give it one replica and the strategy"
                " Recreate, so that the old pod stops before the new one starts; for more replicas use a StatefulSet,"
                " which gives each its own claim."
            )
        return (
            "Decide which pod should have it and scale the other's workload down, or keep both on one node. To share"
            " data across nodes, use a ReadWriteMany volume."
        )
    # A pod's deletionTimestamp is the end of its grace period.
    if overdue := [use.pod for use in holding if snapshot.age(use.pod["metadata"]["deletionTimestamp"]) > PATIENCE]:
        return (
            f"Find out why the old pod does not end: `{kubectl('describe pod', overdue[0])}`, and the kubelet's log on"
            f" {node}. Do not force-delete it: it may still be writing."
        )
    if holding or not _has_waited(snapshot, waiting):
        return None
    if waiting[0].pod["metadata"]["namespace"] not in snapshot.whole_namespaces:
        return f"Find the pod that uses the claim on {node}; it has to end before the volume can move."
    unique = f"kubernetes.io/csi/{driver_of_volume(volume)}^{dig(volume, 'spec', 'csi', 'volumeHandle')}"
    if unique in dig(snapshot.nodes.get(node), "status", "volumesInUse", default=[]):
        return (
            f"No pod on {node} uses it, but the kubelet there still has it mounted. Look for the unmount error in the"
            " logs of that kubelet and of the node plugin. Do not detach a disk that is mounted."
        )
    return f"No pod on {node} uses it. If no detach begins within a minute, read kube-controller-manager's log."


def unrequested_findings(snapshot: VolumeSnapshot) -> Iterator[Finding]:
    """Pods that wait for an attachment which nobody has asked for."""
    for use in snapshot.uses if snapshot.attachments is not None else ():
        if use.volume not in snapshot.volumes or not snapshot.needs_attaching(use.driver) or not is_waiting(use.pod):
            continue
        elsewhere = snapshot.attachments_of(use.volume) and not is_shared(snapshot.volumes[use.volume])
        if elsewhere or snapshot.attachment_for(use) or snapshot.is_down(use.node) or not _has_waited(snapshot, [use]):
            continue
        yield Finding(
            cause=Cause.ATTACH_STUCK,
            driver=use.driver,
            summary=f"pod {key_of(use.pod)} has waited {snapshot.ago(waiting_since(use.pod))} on node {use.node},"
            f" and volume {snapshot.label(use.volume)} has no VolumeAttachment there",
            next_step="kube-controller-manager creates VolumeAttachments: check that it is running, and read its log.",
            volumes=(use.volume,),
            nodes=(use.node,),
            pods=(key_of(use.pod),),
        )


def _has_waited(snapshot: VolumeSnapshot, uses: Sequence[Use]) -> bool:
    return any(snapshot.age(waiting_since(use.pod)) > PATIENCE for use in uses)


def _deployment_of(pod: Manifest) -> str | None:
    suffix = f"-{dig(pod, 'metadata', 'labels', 'pod-template-hash')}"
    for owner in entries(pod, "metadata", "ownerReferences"):
        if owner["kind"] == "ReplicaSet" and owner["name"].endswith(suffix):
            return f"{pod['metadata']['namespace']}/{owner['name'].removesuffix(suffix)}"
    return None
