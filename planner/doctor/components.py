"""A driver's own parts: how to recognise its attacher and its node plugin, and whether they work."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence

from planner.doctor.finding import PATIENCE
from planner.doctor.snapshot import VolumeSnapshot, Workload, key_of
from planner.health.csi import driver_of
from planner.health.pods import container_fault, container_statuses, pod_symptom
from planner.health.related import RelatedObjects
from planner.kube.objects import Manifest, Ref, dig, entries, is_deleting
from planner.kube.placement import Fit, daemon_fit, node_of
from planner.kube.pods import containers

# Every driver ships these, so having one in common says nothing.
_COMMON_SIDECAR = re.compile("registrar|liveness|rbac-proxy")
_CONTAINERS = ("spec", "template", "spec", "containers")


def lease_name(driver: str) -> str:
    """As the external-attacher names its lock."""
    return "external-attacher-leader-" + re.sub("[^a-zA-Z0-9-]", "-", driver)


def has_leader(snapshot: VolumeSnapshot, driver: str) -> bool:
    """With room for a change of leader, and for the holder's clock."""
    return any(
        snapshot.age(renewal_of(lease)) <= dig(lease, "spec", "leaseDurationSeconds", default=0) + PATIENCE
        for lease in snapshot.leases.get(driver, ())
    )


def renewal_of(lease: Manifest) -> object:
    return dig(lease, "spec", "renewTime") or lease["metadata"].get("creationTimestamp")


def plugins_among(daemonsets: Iterable[Manifest], driver: str) -> list[Manifest]:
    return [each for each in daemonsets if driver_of(each, known=[driver], shipped=()) == driver]


def attachers_among(workloads: Iterable[Manifest], driver: str, plugins: Sequence[Manifest]) -> list[Manifest]:
    """Those with an attacher container that name the driver, or run the same program as its node plugin."""
    programs = {image for plugin in plugins for image in _repositories(plugin) if not _COMMON_SIDECAR.search(image)}
    named = re.compile(rf"(?<![\w.-]){re.escape(driver)}(?![\w.-])")
    return [
        workload
        for workload in workloads
        if attacher_container(workload)
        and (programs & _repositories(workload) or named.search(json.dumps(workload["spec"]["template"])))
    ]


def attacher_container(workload: Manifest) -> str | None:
    for container in containers(workload):
        if re.search("(csi|external)-attacher", f"{container['name']} {container.get('image')}"):
            return str(container["name"])
    return None


def attacher_troubles(snapshot: VolumeSnapshot, driver: str) -> list[str]:
    """Why none of the attacher's pods works. Empty if one does, or may in a moment, or none was found."""
    troubles: list[str] = []
    for workload in snapshot.attachers.get(driver, ()):
        if not workload.pods:
            if snapshot.age(workload.manifest["metadata"].get("creationTimestamp")) <= PATIENCE and _wanted(workload):
                return []
            troubles.append(f"{Ref.of(workload.manifest)} {'has no pod' if _wanted(workload) else 'is scaled to 0'}")
        for pod in workload.pods:
            if _attacher_runs(snapshot, pod) or _is_settling(snapshot, pod):
                return []
            troubles.append(_trouble(snapshot, pod))
    return troubles


def attacher_logs(snapshot: VolumeSnapshot, driver: str) -> str:
    """Words that can follow "Read"."""
    for workload in snapshot.attachers.get(driver, ()):
        for pod in workload.pods:
            return f"the attacher's log (`{kubectl('logs', pod)} -c {attacher_container(pod)}`)"
    for lease in snapshot.leases.get(driver, ()):
        if holder := dig(lease, "spec", "holderIdentity"):
            return f"the log of the attacher's leader ({holder}, in namespace {lease['metadata']['namespace']})"
    return "the log of the csi-attacher container in the driver's controller pod"


def plugin_pods(snapshot: VolumeSnapshot, driver: str, node: str) -> list[Manifest]:
    return [pod for plugin in snapshot.plugins.get(driver, ()) for pod in plugin.pods if node_of(pod) == node]


def plugin_is_settling(snapshot: VolumeSnapshot, driver: str, node: str) -> bool:
    return any(_is_settling(snapshot, pod) for pod in plugin_pods(snapshot, driver, node))


def plugin_troubles(snapshot: VolumeSnapshot, driver: str, node: str) -> Iterator[str]:
    pods = plugin_pods(snapshot, driver, node)
    yield from (_trouble(snapshot, pod) for pod in pods)
    for plugin in () if pods else snapshot.plugins.get(driver, ()):
        found = snapshot.nodes.get(node)
        excluded = found and daemon_fit(plugin.manifest["spec"]["template"]["spec"], found) is not Fit.WANTED
        why = ": its node selector, affinity or tolerations leave the node out" if excluded else ""
        yield f"{Ref.of(plugin.manifest)} has no pod on {node}{why}"


def kubectl(verb: str, manifest: Manifest) -> str:
    return f"kubectl -n {manifest['metadata']['namespace']} {verb} {manifest['metadata']['name']}"


def _wanted(workload: Workload) -> int:
    return int(dig(workload.manifest, "spec", "replicas", default=1))


def _attacher_runs(snapshot: VolumeSnapshot, pod: Manifest) -> bool:
    """A broken resizer, snapshotter or provisioner makes the pod unready, but stops no attachment."""
    others = {
        container["name"]
        for container in containers(pod)
        if re.search("(csi|external)-(provisioner|resizer|snapshotter|health)", str(container.get("image")))
    }
    needed = [each for each in dig(pod, "status", "containerStatuses", default=[]) if each["name"] not in others]
    working = all(status.get("ready") and not container_fault(status, snapshot.now) for status in needed)
    return bool(needed) and working and not snapshot.is_down(node_of(pod))


def _is_settling(snapshot: VolumeSnapshot, pod: Manifest) -> bool:
    """Whether it has just come or is just going, as in a rollout, and shows no fault."""
    changed = dig(pod, "metadata", "deletionTimestamp") or pod["metadata"].get("creationTimestamp")
    faulty = not is_deleting(pod) and any(container_fault(status, snapshot.now) for status in container_statuses(pod))
    return snapshot.age(changed) <= PATIENCE and not faulty and not snapshot.is_down(node_of(pod))


def _trouble(snapshot: VolumeSnapshot, pod: Manifest) -> str:
    if snapshot.is_down(node_of(pod)):
        return f"pod {key_of(pod)} is on {node_of(pod)}, which is down"
    symptom = pod_symptom(pod, RelatedObjects(now=snapshot.now))
    return symptom.message if symptom else f"pod {key_of(pod)} is Ready"


def _repositories(workload: Manifest) -> set[str]:
    return {re.sub("(:[^/@]*)?(@.*)?$", "", str(each.get("image"))) for each in entries(workload, *_CONTAINERS)}
