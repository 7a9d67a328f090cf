"""Workloads' pod templates: where each kind keeps one, and which ConfigMaps and Secrets its pods read."""

from collections.abc import Iterator

from planner.kube.objects import Manifest, Ref, dig, entries

_TEMPLATE_PATHS = {
    ("", "Pod"): (),
    ("", "ReplicationController"): ("spec", "template"),
    ("apps", "DaemonSet"): ("spec", "template"),
    ("apps", "Deployment"): ("spec", "template"),
    ("apps", "ReplicaSet"): ("spec", "template"),
    ("apps", "StatefulSet"): ("spec", "template"),
    ("batch", "CronJob"): ("spec", "jobTemplate", "spec", "template"),
    ("batch", "Job"): ("spec", "template"),
}


def is_workload(ref: Ref) -> bool:
    """Whether the object is a Pod or has a pod template."""
    return (ref.group, ref.kind) in _TEMPLATE_PATHS


def is_daemonset(ref: Ref) -> bool:
    return (ref.group, ref.kind) == ("apps", "DaemonSet")


def is_rolling(ref: Ref) -> bool:
    """Whether a change of the pod template makes the object's controller replace the running pods."""
    return ref.group == "apps" and ref.kind in ("DaemonSet", "Deployment", "StatefulSet")


def template_path(ref: Ref) -> tuple[str, ...] | None:
    return _TEMPLATE_PATHS.get((ref.group, ref.kind))


def pod_template(manifest: Manifest) -> Manifest | None:
    """Returns the part of a workload that has its pods' `metadata` and `spec`. For a Pod, that is the Pod itself."""
    path = template_path(Ref.of(manifest))
    template = None if path is None else dig(manifest, *path)
    return template if isinstance(template, dict) else None


def containers(manifest: Manifest) -> list[Manifest]:
    """Returns a workload's init containers, and then its other containers."""
    template = pod_template(manifest)
    return entries(template, "spec", "initContainers") + entries(template, "spec", "containers")


def configuration_read(manifest: Manifest, *, optional: bool = True) -> set[Ref]:
    """Returns the ConfigMaps and Secrets that a workload's pods mount or take env vars from.

    With `optional=False`, it leaves out those that a pod can start without.
    """
    namespace = Ref.of(manifest).namespace
    return {
        Ref("", kind, namespace, name)
        for kind, source in _sources(manifest)
        if isinstance(name := dig(source, "name") or dig(source, "secretName"), str)
        and (optional or not dig(source, "optional"))
    }


def _sources(manifest: Manifest) -> Iterator[tuple[str, object]]:
    for volume in entries(pod_template(manifest), "spec", "volumes"):
        for source in (volume, *entries(volume, "projected", "sources")):
            yield "ConfigMap", dig(source, "configMap")
            yield "Secret", dig(source, "secret")
    for container in containers(manifest):
        for source in entries(container, "envFrom"):
            yield "ConfigMap", dig(source, "configMapRef")
            yield "Secret", dig(source, "secretRef")
        for variable in entries(container, "env"):
            yield "ConfigMap", dig(variable, "valueFrom", "configMapKeyRef")
            yield "Secret", dig(variable, "valueFrom", "secretKeyRef")
