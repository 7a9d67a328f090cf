"""Findings about one volume: an attach or a detach that does not finish, or two nodes that need it at once."""

from collections.abc import Collection, Iterator, Sequence

from planner.doctor.components import attacher_logs, kubectl
from planner.doctor.finding import STUCK_AFTER, Cause, Diagnosis, distinct, with_noun
from planner.doctor.progress import is_attached, is_waiting, waiting_since
from planner.doctor.snapshot import (
    StorageState,
    VolumeUse,
    attacher_of,
    attachment_node,
    driver_of_volume,
    namespaced_name,
    volume_of,
)
from planner.health.csi import pending_attachment_of
from planner.kube.objects import Manifest, dig, entries, is_deleting, name_of

_KEEP_FINALIZER = (
    "Do not remove the finalizer: Kubernetes would take the disk for detached while the storage system does not."
)


def pending_attachment_findings(snapshot: StorageState, without_attacher: Collection[str]) -> Iterator[Diagnosis]:
    """Yields a finding for each VolumeAttachment that reports an error, or is taking too long to attach or detach.

    It skips the drivers in `without_attacher`, whose attacher is down, because that has a finding of its own.
    """
    for attachment in snapshot.attachments or ():
        driver, node, volume = attacher_of(attachment), attachment_node(attachment), volume_of(attachment)
        pending = pending_attachment_of(attachment, snapshot.now)
        if pending is None or driver in without_attacher:
            continue
        detaching = is_deleting(attachment)
        error = dig(attachment, "status", "detachError" if detaching else "attachError", "message")
        if not error and snapshot.now - pending.since <= STUCK_AFTER:
            continue
        if not detaching and snapshot.is_down(node):
            continue
        cause, step = (_detach_advice if detaching else _attach_advice)(
            attachment, error, attacher_logs(snapshot, driver)
        )
        took = snapshot.ago(attachment["metadata"].get("deletionTimestamp" if detaching else "creationTimestamp"))
        finalizers = dig(attachment, "metadata", "finalizers", default=[])
        waiting = distinct(
            namespaced_name(use.pod)
            for use in snapshot.users_of(volume)
            if is_waiting(use.pod) and (detaching or use.node == node)
        )
        finalizer_state = (
            f"is held by {with_noun('finalizer', finalizers)}" if finalizers else "has not been taken up by an attacher"
        )
        yield Diagnosis(
            cause=cause,
            driver=driver,
            summary=f"volume {snapshot.label(volume)} has been {'detaching from' if detaching else 'attaching to'}"
            f" node {node} for {took}" + (f": {error}" if error else ", with no error reported"),
            evidence=(
                f"VolumeAttachment {name_of(attachment)} "
                f"{finalizer_state if detaching or not finalizers else 'is not attached'}",
                *(f"pod {pod} is waiting" for pod in waiting),
            ),
            next_step=step,
            volumes=(volume,),
            nodes=(node,),
            pods=waiting,
        )


def _attach_advice(attachment: Manifest, error: str | None, logs: str) -> tuple[Cause, str]:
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


def _detach_advice(attachment: Manifest, error: str | None, logs: str) -> tuple[Cause, str]:
    if error:
        return Cause.DETACH_ERROR, (
            f"Put right what the error names; {logs} has more. The attacher retries by itself. {_KEEP_FINALIZER}"
        )
    finalizers = dig(attachment, "metadata", "finalizers", default=[])
    if finalizers and not any(name.startswith("external-attacher/") for name in finalizers):
        return Cause.DETACH_STUCK, (
            "The attacher no longer holds it. Find the controller that owns "
            f"{with_noun('finalizer', finalizers)} and get"
            " it running, so that it can finish its own clean-up."
        )
    return Cause.DETACH_STUCK, f"Read {logs}, and check the disk's state in the storage system. {_KEEP_FINALIZER}"


def multi_attach_findings(snapshot: StorageState) -> Iterator[Diagnosis]:
    """Yields a finding for each single-node volume that is attached to two nodes, or is needed on a second one."""
    for name, volume in snapshot.volumes.items():
        attached = distinct(attachment_node(each) for each in snapshot.attachments_of(name) if is_attached(each))
        attached_nodes = [node for node in attached if not snapshot.is_down(node)]
        if is_shared(volume) or not attached_nodes:
            continue
        users = snapshot.users_of(name)
        waiting = [use for use in users if is_waiting(use.pod) and use.node not in attached]
        occupants = [use for use in users if use.node in attached_nodes]
        if len(attached_nodes) > 1:
            summary = f"allows one node, but is attached to {with_noun('node', attached_nodes)}"
            step = (
                "Two writers can corrupt it. Check in the storage system which nodes really have the disk, and stop the"
                " pods on all but one by scaling their workloads down."
            )
        elif waiting and (advice := _multi_attach_advice(snapshot, volume, attached_nodes[0], occupants, waiting)):
            wanted = with_noun("node", (use.node for use in waiting))
            summary, step = f"is wanted on {wanted}, but allows one node and is attached to {attached_nodes[0]}", advice
        else:
            continue
        yield Diagnosis(
            cause=Cause.TWO_NODES,
            driver=driver_of_volume(volume),
            summary=f"volume {snapshot.label(name)} {summary}",
            evidence=(
                *(
                    f"pod {namespaced_name(use.pod)} {'is terminating' if is_deleting(use.pod) else 'holds it'} "
                    f"on {use.node}"
                    for use in occupants
                ),
                *(f"pod {namespaced_name(use.pod)} is waiting on {use.node}" for use in waiting),
            ),
            next_step=step,
            volumes=(name,),
            nodes=distinct([*attached_nodes, *(use.node for use in waiting)]),
            pods=distinct(namespaced_name(use.pod) for use in (*occupants, *waiting)),
        )


def is_shared(volume: Manifest) -> bool:
    """Whether the PersistentVolume's access modes allow several nodes at once."""
    return bool({"ReadWriteMany", "ReadOnlyMany"}.intersection(dig(volume, "spec", "accessModes", default=[])))


def _multi_attach_advice(
    snapshot: StorageState, volume: Manifest, node: str, occupants: Sequence[VolumeUse], waiting: Sequence[VolumeUse]
) -> str | None:
    """Returns the next step, or None while the volume is moving to its new node in the ordinary way.

    `occupants` are the pods that use the volume on `node`, where it is attached, and `waiting` those on other nodes.
    """
    if staying := [use.pod for use in occupants if not is_deleting(use.pod)]:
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
    if overdue := [
        use.pod for use in occupants if snapshot.age(use.pod["metadata"]["deletionTimestamp"]) > STUCK_AFTER
    ]:
        return (
            f"Find out why the old pod does not end: `{kubectl('describe pod', overdue[0])}`, and the kubelet's log on"
            f" {node}. Do not force-delete it: it may still be writing."
        )
    if occupants or not _has_waited(snapshot, waiting):
        return None
    if waiting[0].pod["metadata"]["namespace"] not in snapshot.listed_namespaces:
        return f"Find the pod that uses the claim on {node}; it has to end before the volume can move."
    unique = f"kubernetes.io/csi/{driver_of_volume(volume)}^{dig(volume, 'spec', 'csi', 'volumeHandle')}"
    if unique in dig(snapshot.nodes.get(node), "status", "volumesInUse", default=[]):
        return (
            f"No pod on {node} uses it, but the kubelet there still has it mounted. Look for the unmount error in the"
            " logs of that kubelet and of the node plugin. Do not detach a disk that is mounted."
        )
    return f"No pod on {node} uses it. If no detach begins within a minute, read kube-controller-manager's log."


def missing_attachment_findings(snapshot: StorageState) -> Iterator[Diagnosis]:
    """Yields a finding for each pod that waits for a volume which has no VolumeAttachment on the pod's node."""
    for use in snapshot.uses if snapshot.attachments is not None else ():
        if use.volume not in snapshot.volumes or not snapshot.needs_attaching(use.driver) or not is_waiting(use.pod):
            continue
        elsewhere = snapshot.attachments_of(use.volume) and not is_shared(snapshot.volumes[use.volume])
        if elsewhere or snapshot.attachment_for(use) or snapshot.is_down(use.node) or not _has_waited(snapshot, [use]):
            continue
        yield Diagnosis(
            cause=Cause.ATTACH_STUCK,
            driver=use.driver,
            summary=f"pod {namespaced_name(use.pod)} has waited {snapshot.ago(waiting_since(use.pod))} on node "
            f"{use.node},"
            f" and volume {snapshot.label(use.volume)} has no VolumeAttachment there",
            next_step="kube-controller-manager creates VolumeAttachments: check that it is running, and read its log.",
            volumes=(use.volume,),
            nodes=(use.node,),
            pods=(namespaced_name(use.pod),),
        )


def _has_waited(snapshot: StorageState, uses: Sequence[VolumeUse]) -> bool:
    return any(snapshot.age(waiting_since(use.pod)) > STUCK_AFTER for use in uses)


def _deployment_of(pod: Manifest) -> str | None:
    """Returns the pod's Deployment as namespace/name, worked out from the name of its ReplicaSet, or None."""
    suffix = f"-{dig(pod, 'metadata', 'labels', 'pod-template-hash')}"
    for owner in entries(pod, "metadata", "ownerReferences"):
        if owner["kind"] == "ReplicaSet" and owner["name"].endswith(suffix):
            return f"{pod['metadata']['namespace']}/{owner['name'].removesuffix(suffix)}"
    return None
