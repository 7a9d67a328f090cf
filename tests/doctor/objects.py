"""Snapshots for the doctor's tests. Ages are in seconds."""

from planner.doctor.snapshot import StorageState
from planner.sandbox.container import timestamp

NOW = 1_800_000_000
DRIVER = "disk.example.test"
MULTI_ATTACH = 'Multi-Attach error for volume "pv" Volume is already exclusively attached to one node'
NO_RELATIONSHIP = (
    'MountVolume.WaitForAttach failed for volume "pv" : no relationship found between node and this object'
)
RUNNING = {"ready": True, "state": {"running": {"startedAt": timestamp(NOW - 900)}}}
CREATING = {"state": {"waiting": {"reason": "ContainerCreating"}}}
CRASHING = {
    "restartCount": 6,
    "state": {"waiting": {"reason": "CrashLoopBackOff"}},
    "lastState": {"terminated": {"exitCode": 14, "startedAt": timestamp(NOW - 60), "finishedAt": timestamp(NOW - 58)}},
}


def metadata(name, age=1000, deleted=None, **more):
    deletion = {} if deleted is None else {"deletionTimestamp": timestamp(NOW - deleted)}
    return {
        "name": name,
        "namespace": "shop",
        "uid": name,
        "creationTimestamp": timestamp(NOW - age),
        **deletion,
        **more,
    }


def attachment(node="a", attached=True, error=None, finalizers=("external-attacher/disk",), **meta):
    errors = {"detachError" if "deleted" in meta else "attachError": {"message": error}} if error else {}
    return {
        "metadata": metadata(f"csi-{node}", finalizers=list(finalizers), **meta),
        "spec": {"attacher": DRIVER, "nodeName": node, "source": {"persistentVolumeName": "pv"}},
        "status": {"attached": attached, **errors},
    }


def pod(name="db", node="a", status=RUNNING, container="app", **meta):
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": metadata(name, **meta),
        "spec": {"nodeName": node, "volumes": volumes, "containers": [{"name": container, "image": container}]},
        "status": {"containerStatuses": [{"name": container, **status}]},
    }


def node(ready=True, taints=()):
    condition = {"type": "Ready", "status": "True" if ready else "Unknown", "lastTransitionTime": timestamp(NOW - 420)}
    spec = {"taints": [{"key": key} for key in taints]}
    return {"metadata": {"name": "node"}, "spec": spec, "status": {"conditions": [condition]}}


def event(reason, message, age=30, count=1, name="db", uid=None):
    return {
        "metadata": metadata("event"),
        "involvedObject": {"name": name, "uid": uid or name},
        "reason": reason,
        "message": message,
        "count": count,
        "lastTimestamp": timestamp(NOW - age),
    }


def lease(age):
    return {"metadata": metadata("lock"), "spec": {"leaseDurationSeconds": 15, "renewTime": timestamp(NOW - age)}}


def snapshot(attachments=(), pods=(), mode="ReadWriteOnce", **changes):
    spec = {"accessModes": [mode], "csi": {"driver": DRIVER}, "claimRef": {"namespace": "shop", "name": "data"}}
    fields = {
        "volumes": {"pv": {"metadata": {"name": "pv"}, "spec": spec, "status": {"phase": "Bound"}}},
        "csi_drivers": {},
        "nodes": {name: node() for name in "ab"},
        "csi_nodes": {name: {"spec": {"drivers": [{"name": DRIVER}]}} for name in "ab"},
        "listed_namespaces": frozenset({"shop"}),
    }
    return StorageState(now=NOW, attachments=attachments, pods=pods, **fields | changes)
