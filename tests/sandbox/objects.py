"""Manifests for the sandbox's own tests, and helpers that wait for their status."""

from planner.kube.objects import Address, dig
from tests.support.waiting import eventually


def pod_spec(image="example.test/app:1", container=None, **spec):
    return {"containers": [{"name": "app", "image": image, **(container or {})}], **spec}


def create(cluster, api_version, kind, namespace, name, **fields):
    metadata = {"name": name, "namespace": namespace} if namespace else {"name": name}
    return cluster.create({"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields})


def create_pod(cluster, namespace, image="example.test/app:1", container=None, *, name="app", **spec):
    return Address.of(create(cluster, "v1", "Pod", namespace, name, spec=pod_spec(image, container, **spec)))


def create_daemonset(cluster, namespace, spec):
    labels = {"app": "agent"}
    body = {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": spec}}
    return Address.of(create(cluster, "apps/v1", "DaemonSet", namespace, "agent", spec=body))


def delete(cluster, address, **options):
    cluster.delete(address, uid=cluster.get(address)["metadata"]["uid"], **options)


def condition(manifest, kind):
    return next((c for c in dig(manifest, "status", "conditions", default=[]) if c["type"] == kind), {})


def is_ready(manifest):
    return condition(manifest, "Ready").get("status") == "True"


def first_container(pod):
    return dig(pod, "status", "containerStatuses", default=[{}])[0]


def waiting_for(reason):
    return lambda pod: dig(first_container(pod), "state", "waiting", "reason") == reason


def once(cluster, address, holds):
    """Waits until the object meets the condition, and returns it as it was then."""
    return eventually(lambda: (found := cluster.get(address)) and holds(found) and found)


def events(cluster, address):
    found = cluster.list("v1", "Event", address.namespace, fields=f"involvedObject.name={address.name}")
    return {(event["reason"], event["message"]) for event in found}
