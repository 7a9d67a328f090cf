"""Copies a namespace out of one sandbox, and brings it to life in another."""

import base64
import gzip
import re

from planner.sandbox.behaviour import Behaviour
from tests.released.api import Api, thing
from tests.support.waiting import eventually

RBAC = "rbac.authorization.k8s.io/v1"
CLUSTER_KINDS = [(RBAC, "ClusterRole"), (RBAC, "ClusterRoleBinding"), ("storage.k8s.io/v1", "CSIDriver")]
# In the order of creation. Pods and revisions come before their owners, whose controllers then adopt them.
KINDS = [
    ("v1", "ServiceAccount"),
    (RBAC, "Role"),
    (RBAC, "RoleBinding"),
    ("v1", "ConfigMap"),
    ("v1", "Secret"),
    ("coordination.k8s.io/v1", "Lease"),
    ("policy/v1", "PodDisruptionBudget"),
    ("v1", "Pod"),
    ("apps/v1", "ControllerRevision"),
    ("apps/v1", "ReplicaSet"),
    ("apps/v1", "DaemonSet"),
    ("apps/v1", "Deployment"),
    ("batch/v1", "Job"),
]
_DEPENDENTS = ("Pod", "ControllerRevision", "ReplicaSet")
_IN_EVERY_NAMESPACE = {("ServiceAccount", "default"), ("ConfigMap", "kube-root-ca.crt")}
_ASSIGNED = ("uid", "resourceVersion", "creationTimestamp", "generation", "managedFields", "ownerReferences")
_UID = re.compile("[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def dump(sandbox, namespace):
    """Returns the namespace's objects, the cluster-scoped ones of any release, and the pods that cannot pull."""
    api = Api(sandbox)
    eventually(lambda: _is_settled(api, namespace))
    objects = [api.get(thing("v1", "Namespace", namespace))]
    for kind in CLUSTER_KINDS:
        objects += api.list(*kind, labelSelector="applyset.kubernetes.io/part-of")
    objects += [each for each in _contents(api, namespace) if not _is_a_jobs_pod(each)]
    unready = [each["metadata"]["name"] for each in objects if each["kind"] == "Pod" and not is_ready(each)]
    for each in objects:
        each.pop("status", None)
        if each["kind"] in _DEPENDENTS:
            del each["metadata"]["managedFields"]
    return {"namespace": namespace, "unpullable": unready, "objects": objects}


def load(sandbox, fixture):
    """Creates what `dump` returned, and waits until the controllers have taken it up."""
    api, namespace = Api(sandbox), fixture["namespace"]
    home, *objects = fixture["objects"]
    if not api.get(home):
        api.create(_as_new(home))
    eventually(lambda: api.get(thing("v1", "ServiceAccount", "default", namespace)), interval=0.01)

    first_owner = next(index for index, each in enumerate(objects) if each["kind"] == "ControllerRevision")
    for each in objects[:first_owner]:
        if each["metadata"]["name"] in fixture["unpullable"]:
            image, node = each["spec"]["containers"][0]["image"], each["spec"]["nodeName"]
            sandbox.behave(Behaviour(pullable=False), image, node=node, namespace=namespace)
        api.create(_as_new(each))
    # A controller that has not seen these pods yet would start others.
    eventually(lambda: all(map(_has_come_to_rest, api.list("v1", "Pod", namespace))), interval=0.02)
    for each in objects[first_owner:]:
        api.create(_as_new(each))
    eventually(lambda: _is_settled(api, namespace), interval=0.02)

    uids = {each["metadata"]["uid"]: api.get(each)["metadata"]["uid"] for each in fixture["objects"]}
    for each in (each for each in fixture["objects"] if each["kind"] not in _DEPENDENTS):
        if changes := _with_new_uids(each, uids):
            api.patch(each, changes)
        # On its own, since the server gives the fields that a request changes to that request's manager.
        managers = each["metadata"].get("managedFields")
        loaded = api.patch(each, {"metadata": {"managedFields": managers or [{}]}})  # One empty entry clears them.
        assert loaded["metadata"].get("managedFields") == managers
    expected = {each["metadata"]["name"] for each in objects if each["kind"] == "Pod"}
    assert {pod["metadata"]["name"] for pod in pods(api, namespace)} == expected


def empty(sandbox, namespace):
    """Deletes everything in the namespace. Deleting the namespace itself would keep its name taken for seconds."""
    api = Api(sandbox)

    def is_empty():
        left = dict.fromkeys((each["apiVersion"], each["kind"]) for each in reversed(_contents(api, namespace)))
        for kind in left:
            api.delete_all(*kind, namespace)
        return not left

    eventually(is_empty, interval=0.02)


def pods(api, namespace):
    """Returns the workloads' pods that are not being deleted."""
    found = api.list("v1", "Pod", namespace)
    return [pod for pod in found if not _is_a_jobs_pod(pod) and "deletionTimestamp" not in pod["metadata"]]


def is_ready(pod):
    return any((each["type"], each["status"]) == ("Ready", "True") for each in pod["status"].get("conditions", ()))


def _contents(api, namespace):
    found = (each for kind in KINDS for each in api.list(*kind, namespace))
    return [each for each in found if (each["kind"], each["metadata"]["name"]) not in _IN_EVERY_NAMESPACE]


def _is_a_jobs_pod(manifest):
    return manifest["kind"] == "Pod" and "job-name" in manifest["metadata"].get("labels", {})


def _has_come_to_rest(pod):
    states = [container["state"] for container in pod["status"].get("containerStatuses", ())]
    cannot_pull = any("Pull" in state.get("waiting", {}).get("reason", "") for state in states)
    is_at_rest = is_ready(pod) or cannot_pull or pod["status"]["phase"] in ("Succeeded", "Failed")
    return is_at_rest and "deletionTimestamp" not in pod["metadata"]


def _is_settled(api, namespace):
    """Returns whether every pod is at rest and has its owner, and every workload's status says so."""
    live = api.list("v1", "Pod", namespace)
    dependents = live + [each for kind in _DEPENDENTS[1:] for each in api.list("apps/v1", kind, namespace)]
    workloads = [each for kind in ("DaemonSet", "Deployment") for each in api.list("apps/v1", kind, namespace)]
    statuses = [each["status"] for each in workloads]
    wanted = sum(status.get("desiredNumberScheduled", status.get("replicas", 0)) for status in statuses)
    ready = sum(status.get("numberReady", status.get("readyReplicas", 0)) for status in statuses)
    running = [pod for pod in live if not _is_a_jobs_pod(pod)]
    return (
        all(map(_has_come_to_rest, live))
        and all("ownerReferences" in each["metadata"] for each in dependents)
        and all(each["status"].get("observedGeneration") == each["metadata"]["generation"] for each in workloads)
        and (wanted, ready) == (len(running), sum(map(is_ready, running)))
        and all("Failed" in str(job["status"].get("conditions")) for job in api.list("batch/v1", "Job", namespace))
    )


def _as_new(manifest):
    new = {**manifest, "metadata": {key: value for key, value in manifest["metadata"].items() if key not in _ASSIGNED}}
    if new["kind"] == "Job":  # The server makes a Job's selector from its UID, and refuses any other.
        template = new["spec"]["template"]
        labels = {key: value for key, value in template["metadata"]["labels"].items() if "controller-uid" not in key}
        new["spec"] = {**new["spec"], "selector": None, "template": {**template, "metadata": {"labels": labels}}}
    return new


def _with_new_uids(manifest, uids):
    """Returns a patch that swaps the UIDs in a record, a revision or a hook's annotation, and no other byte."""

    def swapped(text):
        return _UID.sub(lambda match: uids.get(match[0], match[0]), text)

    def repacked(value):
        text = gzip.decompress(base64.b64decode(value)).decode()
        return value if swapped(text) == text else base64.b64encode(gzip.compress(swapped(text).encode())).decode()

    annotations = manifest["metadata"].get("annotations", {})
    patch = {}
    if changed := {key: swapped(value) for key, value in annotations.items() if swapped(value) != value}:
        patch["metadata"] = {"annotations": changed}
    if manifest["metadata"]["name"].startswith("planner.release."):
        for section in manifest.keys() & {"data", "binaryData"}:
            patch[section] = {key: repacked(value) for key, value in manifest[section].items()}
    return patch
