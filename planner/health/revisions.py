"""Which of a workload's pods come from its present template."""

from typing import Any

from planner.health.related import RelatedObjects
from planner.kube.objects import Manifest, dig, labels_of

REVISION_LABEL = "controller-revision-hash"
REVISION_KINDS = {"DaemonSet": "ControllerRevision", "Deployment": "ReplicaSet"}
_REPLICA_SET_LABEL = "pod-template-hash"


def current_revision(workload: Manifest, related: RelatedObjects) -> str | None:
    """The label value that marks up-to-date pods, or None until the controller has made that revision.

    It is found by comparing templates, because the newest revision in a cache may still be the previous one.
    """
    if workload["kind"] == "StatefulSet":
        return dig(workload, "status", "updateRevision") or None
    wanted = _essence(dig(workload, "spec", "template"))
    matching = [
        revision
        for revision in related.revisions
        if _essence(dig(revision, "data", "spec", "template") or dig(revision, "spec", "template")) == wanted
    ]
    latest = max(matching, key=lambda r: r.get("revision") or dig(r, "spec", "replicas", default=0), default=None)
    return None if latest is None else labels_of(latest).get(_label(workload))


def new_pods(workload: Manifest, related: RelatedObjects) -> list[Manifest]:
    if not related.pods or workload["kind"] not in ("DaemonSet", "Deployment", "StatefulSet"):
        return list(related.pods)
    revision = current_revision(workload, related)
    return [pod for pod in related.pods if revision and labels_of(pod).get(_label(workload)) == revision]


def _label(workload: Manifest) -> str:
    return _REPLICA_SET_LABEL if workload["kind"] == "Deployment" else REVISION_LABEL


def _essence(value: Any) -> Any:
    if isinstance(value, dict):
        skipped = ("$patch", _REPLICA_SET_LABEL)
        return {key: _essence(item) for key, item in value.items() if item is not None and key not in skipped}
    return [_essence(item) for item in value] if isinstance(value, list) else value
