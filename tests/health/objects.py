"""Objects as the API server returns them, with only the fields that health reads."""

from datetime import UTC, datetime

from planner.health.related import RelatedObjects

NOW = 1_700_000_000.0
PULL_ERROR = {"state": {"waiting": {"reason": "ImagePullBackOff", "message": "no such image"}}}
CRASH_LOOP = {
    "state": {"waiting": {"reason": "CrashLoopBackOff"}},
    "lastState": {"terminated": {"exitCode": 1, "reason": "Error"}},
    "restartCount": 2,
}


def ago(seconds):
    return datetime.fromtimestamp(NOW - seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def condition(name, holds=True, since=100, **more):
    return {"type": name, "status": str(holds), "lastTransitionTime": ago(since), **more}


def having(*conditions, **more):
    return {"conditions": list(conditions), **more}


def thing(api_version, kind, spec=None, status=None, **metadata):
    metadata = {"name": "x", "generation": 1, **metadata}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec or {}, "status": status or {}}


def node(name, *, alive=True, taints=(), **labels):
    return thing("v1", "Node", {"taints": list(taints)}, having(condition("Ready", alive)), name=name, labels=labels)


def pod(on="a", revision="new", *, ready=True, since=100, container=None, phase="Running", **metadata):
    """A pod whose container is in a given state is not Ready, unless that state is `running`."""
    container = {"name": "main", "state": {"running": {}}, **(container or {})}
    ready = ready and "running" in container["state"]
    status = having(condition("Ready", ready, since), phase=phase, containerStatuses=[{**container, "ready": ready}])
    labels = {"controller-revision-hash": revision, "pod-template-hash": revision}
    identity = {"name": f"{revision}-{on}", "uid": f"{revision}-{on}", "creationTimestamp": ago(1000)}
    return thing("v1", "Pod", {"nodeName": on}, status, **{**identity, "labels": labels, **metadata})


def template(revision):
    return {"metadata": {"labels": {}}, "spec": {"containers": [{"name": "main", "image": revision}]}}


def workload(kind, spec=None, status=None, **metadata):
    """Its template is that of the revision `new`."""
    status = {"observedGeneration": 1, "updateRevision": "new", **(status or {})}
    return thing("apps/v1", kind, {"template": template("new"), **(spec or {})}, status, **metadata)


def related(*pods, nodes=None, **more):
    revisions = [
        {
            "metadata": {"labels": {"controller-revision-hash": name, "pod-template-hash": name}},
            "data": {"spec": {"template": {"$patch": "replace", **template(name)}}},
            "revision": number,
        }
        # The old one is the latest, as in a cache that lags behind a rollback.
        for number, name in enumerate(("new", "old"), 1)
    ]
    by_name = None if nodes is None else {each["metadata"]["name"]: each for each in nodes}
    return RelatedObjects(now=NOW, pods=pods, nodes=by_name, **{"revisions": revisions, **more})


def outcome(verdict):
    """The state in one word, where `bad` is Progressing with a sign that fails once the grace period is over."""
    return (
        "bad"
        if verdict.state == "Progressing" and any(symptom.is_error for symptom in verdict.symptoms)
        else verdict.state
    )
