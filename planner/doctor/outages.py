"""Causes that hold up many volumes at once: a node, a node plugin or an attacher. Each is one finding."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from planner.doctor.components import (
    attacher_troubles,
    has_leader,
    kubectl,
    plugin_is_settling,
    plugin_pods,
    plugin_troubles,
    renewal_of,
)
from planner.doctor.finding import PATIENCE, Cause, Finding, distinct, some
from planner.doctor.progress import is_waiting
from planner.doctor.snapshot import Use, VolumeSnapshot, attacher_of, key_of, target_of, volume_of
from planner.health.csi import pending_attachment_of
from planner.kube.conditions import conditions, explain
from planner.kube.objects import Manifest, dig, entries

_OUT_OF_SERVICE = "node.kubernetes.io/out-of-service"


@dataclass
class Site:
    """What one driver has to serve on one node."""

    driver: str
    node: str
    attachments: list[Manifest] = field(default_factory=list)
    uses: list[Use] = field(default_factory=list)


def sites(snapshot: VolumeSnapshot) -> list[Site]:
    attachments, uses = defaultdict(list), defaultdict(list)
    for attachment in snapshot.attachments or ():
        attachments[attacher_of(attachment), target_of(attachment)].append(attachment)
    for use in snapshot.uses:
        # A claim's provisioner need not be a CSI driver, so the volume itself must have been seen.
        if use.driver and use.node and (use.volume in snapshot.volumes or not use.claim):
            uses[use.driver, use.node].append(use)
    return [Site(*key, attachments[key], uses[key]) for key in sorted({*attachments, *uses})]


def node_findings(snapshot: VolumeSnapshot) -> Iterator[Finding]:
    for site in sites(snapshot):
        if snapshot.is_down(site.node):
            if site.attachments:
                yield _node_down(snapshot, site)
        elif snapshot.lacks_driver(site.node, site.driver) and not plugin_is_settling(snapshot, site.driver, site.node):
            yield _not_registered(snapshot, site)


def attacher_findings(snapshot: VolumeSnapshot) -> Iterator[Finding]:
    for driver in distinct(map(attacher_of, snapshot.attachments or ())):
        if has_leader(snapshot, driver):
            continue
        transfers = {
            volume_of(each): transfer
            for each in snapshot.attachments or ()
            if attacher_of(each) == driver and (transfer := pending_attachment_of(each, snapshot.now))
        }
        troubles = attacher_troubles(snapshot, driver)
        lapsed = [
            f"Lease {key_of(lease)} was last renewed {snapshot.ago(renewal_of(lease))} ago"
            for lease in snapshot.leases.get(driver, ())
        ]
        # A lapsed Lease alone may be left over from a time when the attacher held elections.
        if not troubles and not (lapsed and any(snapshot.now - each.since > PATIENCE for each in transfers.values())):
            continue
        held = f"{some('volume', transfers)} cannot" if transfers else "no volume can"
        yield Finding(
            cause=Cause.ATTACHER_DOWN,
            driver=driver,
            summary=f"the attacher of {driver} is down, so {held} attach or detach",
            evidence=(*troubles, *lapsed, *(transfer.description for transfer in transfers.values())),
            next_step=f"Get the attacher running: {_attacher_hint(snapshot, driver)}. It then finishes what is waiting"
            " by itself, and attached volumes keep working meanwhile. Leave the VolumeAttachments as they are.",
            volumes=distinct(transfers),
            pods=distinct(
                key_of(use.pod) for volume in transfers for use in snapshot.users_of(volume) if is_waiting(use.pod)
            ),
        )


def _attacher_hint(snapshot: VolumeSnapshot, driver: str) -> str:
    for workload in snapshot.attachers.get(driver, ()):
        subject = workload.pods[0] if workload.pods else workload.manifest
        return f"start with `{kubectl('describe ' + subject['kind'].lower(), subject)}`"
    return f"look at the driver's controller pods in namespace {snapshot.leases[driver][0]['metadata']['namespace']}"


def _node_down(snapshot: VolumeSnapshot, site: Site) -> Finding:
    node = snapshot.nodes[site.node]
    volumes = distinct(map(volume_of, site.attachments))
    users = [use for volume in volumes for use in snapshot.users_of(volume)]
    stranded = [use for use in users if use.node == site.node]
    blocked = [use for use in users if use.node != site.node and is_waiting(use.pod)]
    ready = conditions(node or {}).get("Ready", {})
    state = "is gone" if node is None else "is NotReady"
    if since := ready.get("lastTransitionTime"):
        state = f"has been NotReady for {snapshot.ago(since)}"
    held = "attached to" if all(dig(each, "status", "attached") for each in site.attachments) else "assigned to"
    return Finding(
        cause=Cause.NODE_GONE if node is None else Cause.NODE_NOT_READY,
        driver=site.driver,
        summary=f"{some('volume', map(snapshot.label, volumes))} {'is' if len(volumes) == 1 else 'are'} still {held}"
        f" node {site.node}, which {state}",
        evidence=(
            *([f"the node's Ready condition: {explain(ready)}"] if ready else []),
            *(
                transfer.description
                for each in site.attachments
                if (transfer := pending_attachment_of(each, snapshot.now))
            ),
            *distinct(f"pod {key_of(use.pod)} is still assigned to {site.node}" for use in stranded),
            *distinct(f"pod {key_of(use.pod)} is waiting on {use.node}" for use in blocked),
        ),
        next_step=_after_node_loss(site) if node is None else _after_node_failure(site.node, node),
        volumes=volumes,
        nodes=(site.node,),
        pods=distinct(key_of(use.pod) for use in (*stranded, *blocked)),
    )


def _after_node_loss(site: Site) -> str:
    return (
        f"Confirm with the provider or the hardware that the machine behind {site.node} is off or destroyed: deleting"
        " a Node does not stop it writing. Kubernetes then asks for the detach by itself, which can take 6 minutes."
        " If that does not finish, detach the disk with the storage system's own tools and let the attacher retry."
        " Leave the VolumeAttachment and its finalizer alone."
    )


def _after_node_failure(name: str, node: Manifest) -> str:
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


def _not_registered(snapshot: VolumeSnapshot, site: Site) -> Finding:
    volumes = distinct([*map(volume_of, site.attachments), *(use.volume for use in site.uses)])
    needs = some("volume", map(snapshot.label, volumes)) if volumes else "its inline volumes"
    if pods := plugin_pods(snapshot, site.driver, site.node):
        step = f"Read the node plugin's logs, the registrar's above all: `{kubectl('logs', pods[0])} --all-containers`."
    else:
        step = f"Get the driver's node plugin running on {site.node}: check its DaemonSet's selector and tolerations."
    return Finding(
        cause=Cause.NOT_REGISTERED,
        driver=site.driver,
        summary=f"{site.driver} is not registered on node {site.node}, so {needs} cannot be mounted or unmounted there",
        evidence=(
            f"CSINode {site.node} {'does not list it' if snapshot.csi_nodes[site.node] else 'does not exist'}",
            *plugin_troubles(snapshot, site.driver, site.node),
            *(
                transfer.description
                for each in site.attachments
                if (transfer := pending_attachment_of(each, snapshot.now))
            ),
        ),
        next_step=f"{step} The kubelet retries by itself once the driver registers; the workload needs no restart.",
        volumes=volumes,
        nodes=(site.node,),
        pods=distinct(key_of(use.pod) for use in site.uses),
    )
