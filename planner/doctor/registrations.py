"""Findings about stale registrations. A plugin that is killed does not deregister, so its CSINode entry stays."""

from collections.abc import Iterator

from planner.doctor.components import plugin_is_in_transition, plugin_logs, plugin_pods, plugin_troubles
from planner.doctor.finding import STUCK_AFTER, Cause, Diagnosis, distinct, with_noun
from planner.doctor.snapshot import StorageState, attacher_of, attachment_node, namespaced_name, volume_of
from planner.doctor.unmounts import terminating_pods
from planner.health.csi import registered_drivers
from planner.health.pods import pod_symptom
from planner.health.related import RelatedObjects
from planner.kube.objects import Manifest, dig
from planner.kube.placement import Fit, daemon_fit, node_of


def unserved_nodes(snapshot: StorageState, driver: str) -> list[str]:
    """Returns the nodes whose CSINode lists the driver, and on which none of its plugin's pods works.

    There are none if its plugin was not found, since a driver need not run as a DaemonSet.
    """
    plugins = snapshot.plugins.get(driver)
    served = {node_of(pod) for plugin in plugins or () for pod in plugin.pods if not _is_broken(pod, snapshot.now)}
    listing = (name for name, found in snapshot.csi_nodes.items() if driver in registered_drivers(found or {}))
    return sorted(set(listing) - served) if plugins else []


def stale_registration_findings(snapshot: StorageState) -> Iterator[Diagnosis]:
    """Yields one finding for each driver that has a stale registration, on however many nodes."""
    for driver in snapshot.plugins:
        if nodes := [node for node in unserved_nodes(snapshot, driver) if _is_stale(snapshot, driver, node)]:
            yield _finding(snapshot, driver, nodes)


def _is_broken(pod: Manifest, now: float) -> bool:
    symptom = pod_symptom(pod, RelatedObjects(now=now))
    return symptom is not None and (symptom.is_error or now - symptom.since > STUCK_AFTER)


def _is_stale(snapshot: StorageState, driver: str, name: str) -> bool:
    node = snapshot.nodes.get(name)
    if node is None or snapshot.is_down(name) or plugin_is_in_transition(snapshot, driver, name):
        return False
    # Many drivers have a second DaemonSet, as for Windows, and that one may not have been recognised.
    others = (dig(each, "spec", "template", "spec") for each in snapshot.unknown_plugins)
    return bool(plugin_pods(snapshot, driver, name)) or all(daemon_fit(spec, node) is Fit.UNWANTED for spec in others)


def _finding(snapshot: StorageState, driver: str, nodes: list[str]) -> Diagnosis:
    affected = set(nodes)
    uses = [use for use in snapshot.uses if use.driver == driver and use.node in affected]
    attached = (a for a in snapshot.attachments or () if attacher_of(a) == driver and attachment_node(a) in affected)
    if with_pod := next((node for node in nodes if plugin_pods(snapshot, driver, node)), None):
        step = f"Get the node plugin working: start with {plugin_logs(snapshot, driver, with_pod)}."
    else:
        step = (
            "Get the node plugin running there: check its DaemonSet's events, selector and tolerations. If the node is"
            " meant to do without the driver, keep its volumes' users away, since the scheduler goes by the CSINode."
        )
    return Diagnosis(
        cause=Cause.STALE_REGISTRATION,
        driver=driver,
        summary=f"{driver} is still registered on {with_noun('node', nodes)}, but no plugin works there, so its volumes"
        " cannot be mounted or unmounted",
        evidence=(
            *terminating_pods(snapshot, uses),
            *(trouble for node in nodes for trouble in plugin_troubles(snapshot, driver, node)),
        ),
        next_step=f"{step} The kubelet retries by itself once a plugin answers.",
        volumes=distinct([*map(volume_of, attached), *(use.volume for use in uses)]),
        nodes=tuple(nodes),
        pods=distinct(namespaced_name(use.pod) for use in uses),
    )
