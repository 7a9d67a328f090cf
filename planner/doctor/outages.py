"""Findings about what blocks many volumes at once: a node, a node plugin or an attacher that is down.

Each outage is one finding, however many volumes it affects.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from planner.doctor.components import (
    attacher_troubles,
    has_leader,
    kubectl,
    plugin_is_in_transition,
    plugin_pods,
    plugin_troubles,
    renewal_of,
)
from planner.doctor.finding import STUCK_AFTER, Cause, Diagnosis, distinct, with_noun
from planner.doctor.progress import is_waiting
from planner.doctor.snapshot import StorageState, VolumeUse, attacher_of, attachment_node, namespaced_name, volume_of
from planner.doctor.unmounts import NO_FORCE, terminating_pods, unmounting_for
from planner.health.csi import pending_attachment_of
from planner.kube.conditions import conditions, explain
from planner.kube.objects import Manifest, dig, entries

_OUT_OF_SERVICE = "node.kubernetes.io/out-of-service"


@dataclass
class NodeVolumes:
    """One driver's VolumeAttachments on one node, and the pods there that use its volumes."""

    driver: str
    node: str
    attachments: list[Manifest] = field(default_factory=list)
    uses: list[VolumeUse] = field(default_factory=list)


def volumes_by_node(snapshot: StorageState) -> list[NodeVolumes]:
    """Returns the snapshot's VolumeAttachments and volume uses, grouped by driver and node."""
    attachments, uses = defaultdict(list), defaultdict(list)
    for attachment in snapshot.attachments or ():
        attachments[attacher_of(attachment), attachment_node(attachment)].append(attachment)
    for use in snapshot.uses:
        # Without its PersistentVolume, a claim's driver is only its provisioner, which may not be a CSI driver.
        if use.driver and use.node and (use.volume in snapshot.volumes or not use.claim):
            uses[use.driver, use.node].append(use)
    return [NodeVolumes(*key, attachments[key], uses[key]) for key in sorted({*attachments, *uses})]


def node_findings(snapshot: StorageState) -> Iterator[Diagnosis]:
    """Yields a finding for each driver with volumes on a node that is down, or where it is not registered."""
    for on_node in volumes_by_node(snapshot):
        if snapshot.is_down(on_node.node):
            if on_node.attachments:
                yield _node_down(snapshot, on_node)
        elif snapshot.lacks_driver(on_node.node, on_node.driver) and not plugin_is_in_transition(
            snapshot, on_node.driver, on_node.node
        ):
            yield _not_registered(snapshot, on_node)


def attacher_findings(snapshot: StorageState) -> Iterator[Diagnosis]:
    """Yields a finding for each driver whose attacher is down."""
    for driver in distinct(map(attacher_of, snapshot.attachments or ())):
        if has_leader(snapshot, driver):
            continue
        pending_by_volume = {
            volume_of(each): pending
            for each in snapshot.attachments or ()
            if attacher_of(each) == driver and (pending := pending_attachment_of(each, snapshot.now))
        }
        troubles = attacher_troubles(snapshot, driver)
        expired_leases = [
            f"Lease {namespaced_name(lease)} was last renewed {snapshot.ago(renewal_of(lease))} ago"
            for lease in snapshot.leases.get(driver, ())
        ]
        # An expired Lease alone proves nothing: it may be left from before leader election was turned off.
        if not troubles and not (
            expired_leases and any(snapshot.now - each.since > STUCK_AFTER for each in pending_by_volume.values())
        ):
            continue
        subject = f"{with_noun('volume', pending_by_volume)} cannot" if pending_by_volume else "no volume can"
        yield Diagnosis(
            cause=Cause.ATTACHER_DOWN,
            driver=driver,
            summary=f"the attacher of {driver} is down, so {subject} attach or detach",
            evidence=(*troubles, *expired_leases, *(pending.description for pending in pending_by_volume.values())),
            next_step=f"Get the attacher running: {_attacher_hint(snapshot, driver)}. It then finishes what is waiting"
            " by itself, and attached volumes keep working meanwhile. Leave the VolumeAttachments as they are.",
            volumes=distinct(pending_by_volume),
            pods=distinct(
                namespaced_name(use.pod)
                for volume in pending_by_volume
                for use in snapshot.users_of(volume)
                if is_waiting(use.pod)
            ),
        )


def _attacher_hint(snapshot: StorageState, driver: str) -> str:
    for workload in snapshot.attachers.get(driver, ()):
        subject = workload.pods[0] if workload.pods else workload.manifest
        return f"start with `{kubectl('describe ' + subject['kind'].lower(), subject)}`"
    return f"look at the driver's controller pods in namespace {snapshot.leases[driver][0]['metadata']['namespace']}"


def _node_down(snapshot: StorageState, on_node: NodeVolumes) -> Diagnosis:
    node = snapshot.nodes[on_node.node]
    volumes = distinct(map(volume_of, on_node.attachments))
    users = [use for volume in volumes for use in snapshot.users_of(volume)]
    still_assigned = [use for use in users if use.node == on_node.node]
    blocked = [use for use in users if use.node != on_node.node and is_waiting(use.pod)]
    ready = conditions(node or {}).get("Ready", {})
    state = "is gone" if node is None else "is NotReady"
    if since := ready.get("lastTransitionTime"):
        state = f"has been NotReady for {snapshot.ago(since)}"
    relation = "attached to" if all(dig(each, "status", "attached") for each in on_node.attachments) else "assigned to"
    return Diagnosis(
        cause=Cause.NODE_GONE if node is None else Cause.NODE_NOT_READY,
        driver=on_node.driver,
        summary=f"{with_noun('volume', map(snapshot.label, volumes))} {'is' if len(volumes) == 1 else 'are'} "
        f"still {relation}"
        f" node {on_node.node}, which {state}",
        evidence=(
            *([f"the node's Ready condition: {explain(ready)}"] if ready else []),
            *(
                pending.description
                for each in on_node.attachments
                if (pending := pending_attachment_of(each, snapshot.now))
            ),
            *distinct(f"pod {namespaced_name(use.pod)} is still assigned to {on_node.node}" for use in still_assigned),
            *distinct(f"pod {namespaced_name(use.pod)} is waiting on {use.node}" for use in blocked),
        ),
        next_step=_node_gone_advice(on_node) if node is None else _node_not_ready_advice(on_node.node, node),
        volumes=volumes,
        nodes=(on_node.node,),
        pods=distinct(namespaced_name(use.pod) for use in (*still_assigned, *blocked)),
    )


def _node_gone_advice(on_node: NodeVolumes) -> str:
    return (
        f"Confirm with the provider or the hardware that the machine behind {on_node.node} is off or destroyed: "
        "deleting"
        " a Node does not stop it writing. Kubernetes then asks for the detach by itself, which can take 6 minutes."
        " If that does not finish, detach the disk with the storage system's own tools and let the attacher retry."
        " Leave the VolumeAttachment and its finalizer alone."
    )


def _node_not_ready_advice(name: str, node: Manifest) -> str:
    if any(taint.get("key") == _OUT_OF_SERVICE for taint in entries(node, "spec", "taints")):
        return (
            f"{name} is marked out of service, so keep the machine off. Kubernetes deletes its pods and detaches their"
            " volumes, unless a pod tolerates that taint or the detach fails. Remove the taint only when the pods have"
            " moved and the machine is repaired."
        )
    return (
        f"Bring {name} back if you can: its volumes then recover by themselves. If you cannot, first confirm that the"
        " machine is powered off, not restarting or merely cut off. Only then run"
        f" `kubectl taint node {name} {_OUT_OF_SERVICE}=nodeshutdown:NoExecute`, which deletes its pods and detaches"
        " their volumes; on a machine that still writes, that corrupts data. Remove the taint once the pods have moved"
        " and the machine is repaired."
    )


def _not_registered(snapshot: StorageState, on_node: NodeVolumes) -> Diagnosis:
    volumes = distinct([*map(volume_of, on_node.attachments), *(use.volume for use in on_node.uses)])
    needs = with_noun("volume", map(snapshot.label, volumes)) if volumes else "its inline volumes"
    if pods := plugin_pods(snapshot, on_node.driver, on_node.node):
        step = f"Read the node plugin's logs, the registrar's above all: `{kubectl('logs', pods[0])} --all-containers`."
    elif snapshot.plugins.get(on_node.driver) == []:
        step = "No DaemonSet of the driver was found. If it has been removed, install it again."
    else:
        step = (
            f"Get the driver's node plugin running on {on_node.node}: check its DaemonSet's selector and tolerations."
        )
    ending = [namespaced_name(use.pod) for use in on_node.uses if unmounting_for(use.pod, snapshot.now) is not None]
    held = f", and {with_noun('pod', ending)} cannot end" if ending else ""
    return Diagnosis(
        cause=Cause.NOT_REGISTERED,
        driver=on_node.driver,
        summary=f"{on_node.driver} is not registered on node {on_node.node}, so {needs} cannot be mounted or "
        f"unmounted there{held}",
        evidence=(
            f"CSINode {on_node.node} {'does not list it' if snapshot.csi_nodes[on_node.node] else 'does not exist'}",
            *terminating_pods(snapshot, on_node.uses),
            *plugin_troubles(snapshot, on_node.driver, on_node.node),
            *(
                pending.description
                for each in on_node.attachments
                if (pending := pending_attachment_of(each, snapshot.now))
            ),
        ),
        next_step=f"{step} The kubelet retries by itself once the driver registers; the workload needs no restart."
        + f" {NO_FORCE}" * bool(ending),
        volumes=volumes,
        nodes=(on_node.node,),
        pods=distinct(namespaced_name(use.pod) for use in on_node.uses),
    )
