"""A CSI driver's components: how to find its attacher and its node plugin, and whether they work."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence

from planner.doctor.finding import STUCK_AFTER
from planner.doctor.snapshot import StorageState, Workload, namespaced_name
from planner.health.csi import driver_of, is_node_plugin
from planner.health.pods import container_fault, container_statuses, pod_symptom
from planner.health.related import RelatedObjects
from planner.kube.objects import Manifest, Ref, dig, entries, is_deleting
from planner.kube.placement import Fit, daemon_fit, node_of
from planner.kube.pods import containers

# Every driver uses these sidecars, so sharing one does not show that two workloads belong to the same driver.
_COMMON_SIDECAR = re.compile("registrar|liveness|rbac-proxy")
_CONTAINERS = ("spec", "template", "spec", "containers")


def lease_name(driver: str) -> str:
    """Returns the name of the Lease by which the driver's external-attacher elects its leader."""
    return "external-attacher-leader-" + re.sub("[^a-zA-Z0-9-]", "-", driver)


def has_leader(snapshot: StorageState, driver: str) -> bool:
    """Whether the attacher's Lease is being renewed. The margin allows for a change of leader, and for clock skew."""
    return any(
        snapshot.age(renewal_of(lease)) <= dig(lease, "spec", "leaseDurationSeconds", default=0) + STUCK_AFTER
        for lease in snapshot.leases.get(driver, ())
    )


def renewal_of(lease: Manifest) -> object:
    """Returns the timestamp of the Lease's last renewal, or else of its creation."""
    return dig(lease, "spec", "renewTime") or lease["metadata"].get("creationTimestamp")


def plugins_among(daemonsets: Iterable[Manifest], driver: str, known: Sequence[str] = ()) -> list[Manifest]:
    """Returns the DaemonSets that are the driver's node plugins, and not those of another `known` driver."""
    return [each for each in daemonsets if driver_of(each, known=(), shipped=[driver, *known]) == driver]


def unknown_plugins_among(daemonsets: Iterable[Manifest], known: Sequence[str]) -> list[Manifest]:
    return [each for each in daemonsets if is_node_plugin(each) and not driver_of(each, known=(), shipped=known)]


def attachers_among(workloads: Iterable[Manifest], driver: str, plugins: Sequence[Manifest]) -> list[Manifest]:
    """Returns the workloads that run the driver's attacher."""
    return workloads_among(filter(attacher_container, workloads), driver, plugins)


def workloads_among(workloads: Iterable[Manifest], driver: str, plugins: Sequence[Manifest]) -> list[Manifest]:
    """Returns the driver's workloads: those that name it, or share an image with its node plugin."""
    programs = {image for plugin in plugins for image in _repositories(plugin) if not _COMMON_SIDECAR.search(image)}
    named = re.compile(rf"(?<![\w.-]){re.escape(driver)}(?![\w.-])")
    return [
        workload
        for workload in workloads
        if programs & _repositories(workload) or named.search(json.dumps(workload["spec"]["template"]))
    ]


def attacher_container(workload: Manifest) -> str | None:
    """Returns the name of the workload's external-attacher container, or None."""
    for container in containers(workload):
        if re.search("(csi|external)-attacher", f"{container['name']} {container.get('image')}"):
            return str(container["name"])
    return None


def attacher_troubles(snapshot: StorageState, driver: str) -> list[str]:
    """Returns the reasons why none of the attacher's pods works.

    There are none if a pod works, if one is starting or stopping, or if no attacher was found.
    """
    troubles: list[str] = []
    for workload in snapshot.attachers.get(driver, ()):
        if not workload.pods:
            if snapshot.age(workload.manifest["metadata"].get("creationTimestamp")) <= STUCK_AFTER and _replicas(
                workload
            ):
                return []
            troubles.append(f"{Ref.of(workload.manifest)} {'has no pod' if _replicas(workload) else 'is scaled to 0'}")
        for pod in workload.pods:
            if _attacher_runs(snapshot, pod) or _is_in_transition(snapshot, pod):
                return []
            troubles.append(_trouble(snapshot, pod))
    return troubles


def attacher_logs(snapshot: StorageState, driver: str) -> str:
    """Returns a phrase that says where the attacher's log is, to follow the word "Read" in a next step."""
    for workload in snapshot.attachers.get(driver, ()):
        for pod in workload.pods:
            return f"the attacher's log (`{kubectl('logs', pod)} -c {attacher_container(pod)}`)"
    for lease in snapshot.leases.get(driver, ()):
        if holder := dig(lease, "spec", "holderIdentity"):
            return f"the log of the attacher's leader ({holder}, in namespace {lease['metadata']['namespace']})"
    return "the log of the csi-attacher container in the driver's controller pod"


def plugin_pods(snapshot: StorageState, driver: str, node: str) -> list[Manifest]:
    return snapshot.plugin_pods_by_node.get((driver, node), [])


def plugin_logs(snapshot: StorageState, driver: str, node: str) -> str:
    """Returns a phrase that says where the log of the driver's node plugin on this node is."""
    for pod in plugin_pods(snapshot, driver, node):
        return f"the node plugin's log (`{kubectl('logs', pod)} --all-containers`)"
    return f"the node plugin's log (find its pod with `kubectl get pods -A --field-selector spec.nodeName={node}`)"


def plugin_is_in_transition(snapshot: StorageState, driver: str, node: str) -> bool:
    """Whether the plugin's pod on the node is starting or stopping, or the node is between two pods of a rollout."""
    if pods := plugin_pods(snapshot, driver, node):
        return any(_is_in_transition(snapshot, pod) for pod in pods)
    return any(
        not _leaves_out(snapshot, plugin, node) and any(_is_in_transition(snapshot, pod) for pod in plugin.pods)
        for plugin in snapshot.plugins.get(driver, ())
    )


def plugin_troubles(snapshot: StorageState, driver: str, node: str) -> Iterator[str]:
    """Yields the state of the node plugin's pods on the node, or says that there is none."""
    pods = plugin_pods(snapshot, driver, node)
    yield from (_trouble(snapshot, pod) for pod in pods)
    for plugin in () if pods else snapshot.plugins.get(driver, ()):
        excluded = _leaves_out(snapshot, plugin, node)
        why = ": its node selector, affinity or tolerations leave the node out" if excluded else ""
        yield f"{Ref.of(plugin.manifest)} has no pod on {node}{why}"


def kubectl(verb: str, manifest: Manifest) -> str:
    """Returns a kubectl command line that runs `verb` on a namespaced object."""
    return f"kubectl -n {manifest['metadata']['namespace']} {verb} {manifest['metadata']['name']}"


def _leaves_out(snapshot: StorageState, plugin: Workload, node: str) -> bool:
    found, pod_spec = snapshot.nodes.get(node), dig(plugin.manifest, "spec", "template", "spec", default={})
    return found is not None and daemon_fit(pod_spec, found) is not Fit.WANTED


def _replicas(workload: Workload) -> int:
    return int(dig(workload.manifest, "spec", "replicas", default=1))


def _attacher_runs(snapshot: StorageState, pod: Manifest) -> bool:
    """Whether the containers that attaching needs are ready, on a node that is up.

    The pod's own readiness would mislead: a broken resizer, snapshotter or provisioner stops no attachment.
    """
    others = {
        container["name"]
        for container in containers(pod)
        if re.search("(csi|external)-(provisioner|resizer|snapshotter|health)", str(container.get("image")))
    }
    needed = [each for each in dig(pod, "status", "containerStatuses", default=[]) if each["name"] not in others]
    working = all(status.get("ready") and not container_fault(status, snapshot.now) for status in needed)
    return bool(needed) and working and not snapshot.is_down(node_of(pod))


def _is_in_transition(snapshot: StorageState, pod: Manifest) -> bool:
    """Whether the pod has only just been created or deleted, as in a rollout, and shows no fault."""
    changed = dig(pod, "metadata", "deletionTimestamp") or pod["metadata"].get("creationTimestamp")
    faulty = not is_deleting(pod) and any(container_fault(status, snapshot.now) for status in container_statuses(pod))
    return snapshot.age(changed) <= STUCK_AFTER and not faulty and not snapshot.is_down(node_of(pod))


def _trouble(snapshot: StorageState, pod: Manifest) -> str:
    if snapshot.is_down(node_of(pod)):
        return f"pod {namespaced_name(pod)} is on {node_of(pod)}, which is down"
    symptom = pod_symptom(pod, RelatedObjects(now=snapshot.now))
    return symptom.message if symptom else f"pod {namespaced_name(pod)} is Ready"


def _repositories(workload: Manifest) -> set[str]:
    """Returns the workload's images without their tags and digests."""
    return {re.sub("(:[^/@]*)?(@.*)?$", "", str(each.get("image"))) for each in entries(workload, *_CONTAINERS)}
