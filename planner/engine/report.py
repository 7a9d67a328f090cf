"""What a report for a ticket says of the cluster and its releases. It has no Secret, no ConfigMap's data and no log."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from planner.cluster.client import Cluster, Query
from planner.cluster.reads import look_up_configuration, try_list
from planner.diff.ownership import LAST_APPLIED
from planner.engine.health import read_members
from planner.engine.releases import list_installed
from planner.engine.status import Status, redacted_history
from planner.kube.objects import Manifest, Ref, annotations_of, dig, is_configuration, labels_of, name_of, uid_of
from planner.kube.pods import is_rolling
from planner.kube.selectors import selector_text
from planner.redact import Redactor, masked
from planner.release.model import in_force
from planner.release.record import Record


@dataclass(frozen=True, slots=True)
class ReleaseReport:
    status: Status
    record: Record
    objects: list[Manifest]  # The live ones, with the pods of the workloads.
    events: list[Manifest]


def release_reports(cluster: Cluster, namespace: str) -> Iterator[ReleaseReport]:
    for each in list_installed(cluster, namespace):
        if each.status is None or each.loaded is None:
            continue
        stored, state = each.loaded
        members = [live for live in read_members(cluster, state).values() if live]
        objects = [*members, *(pod for live in members if is_rolling(Ref.of(live)) for pod in _pods(cluster, live))]
        secret_env = in_force(state).rules.secret_env
        redactor = Redactor([*objects, *look_up_configuration(cluster, members, set(map(Ref.of, members)))], secret_env)
        subjects = {*map(uid_of, objects), dig(stored.config_map, "metadata", "uid")}
        homes = sorted({each.namespace, *(Ref.of(live).namespace for live in objects)} - {""})
        events = [it for home in homes for it in try_list(cluster, Query("v1", "Event", home)) or ()]
        yield ReleaseReport(
            replace(redactor.message(each.status), objects=tuple(map(redactor.message, each.status.objects))),
            redacted_history(state.record, redactor),
            [redactor.data(_trimmed(masked(live, secret_env))) for live in objects],
            [_event(it, redactor) for it in events if dig(it, "involvedObject", "uid") in subjects],
        )


def node_summaries(cluster: Cluster) -> list[Manifest]:
    return [
        {
            "name": name_of(node),
            "labels": labels_of(node),
            "unschedulable": dig(node, "spec", "unschedulable", default=False),
            "taints": dig(node, "spec", "taints", default=[]),
            "kubelet": dig(node, "status", "nodeInfo", "kubeletVersion"),
            "conditions": {each["type"]: each["status"] for each in dig(node, "status", "conditions", default=())},
        }
        for node in try_list(cluster, Query("v1", "Node")) or ()
    ]


def _pods(cluster: Cluster, workload: Manifest) -> list[Manifest]:
    """Returns each pod without its spec, which its workload has, and without what its containers last wrote."""
    labels = selector_text(dig(workload, "spec", "selector", default={}))
    query = Query("v1", "Pod", Ref.of(workload).namespace, labels)
    pods = (try_list(cluster, query) or []) if labels else []
    for pod in pods:
        pod["spec"] = {"nodeName": dig(pod, "spec", "nodeName")}
        for status in (*pod["status"].get("containerStatuses", ()), *pod["status"].get("initContainerStatuses", ())):
            for state in ("state", "lastState"):
                dig(status, state, "terminated", default={}).pop("message", None)
    return pods


def _trimmed(live: Manifest) -> Manifest:
    metadata = {key: value for key, value in live["metadata"].items() if key != "managedFields"}
    # kubectl keeps a copy of the whole object there, as one text that no rule on fields would reach.
    metadata["annotations"] = {key: value for key, value in annotations_of(live).items() if key != LAST_APPLIED}
    if not is_configuration(Ref.of(live)):
        return live | {"metadata": metadata}
    keys = sorted({*live.get("data", ()), *live.get("binaryData", ())})
    return {"apiVersion": live["apiVersion"], "kind": live["kind"], "metadata": metadata, "keys": keys}


def _event(event: Manifest, redactor: Redactor) -> Manifest:
    subject = event["involvedObject"]
    return {
        "time": event.get("lastTimestamp") or event.get("eventTime"),
        "object": f"{subject.get('kind')}/{subject.get('name')}",
        **{key: event.get(key) for key in ("type", "reason", "count")},
        "message": redactor.log(event.get("message", "")),
    }
