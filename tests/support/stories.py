"""What stories about diffs and blockers share: other tools' writes, and reading planner's reports."""

import subprocess
from contextlib import contextmanager

from planner.documents.write import to_yaml_stream
from planner.kube.objects import Address, uid_of
from planner.release.names import lock_address
from tests.support.app import QUICK, checked
from tests.support.observer import is_up
from tests.support.waiting import eventually


def run_tool(*command, objects=()):
    done = subprocess.run(list(map(str, command)), input=to_yaml_stream(objects), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def apply_files(planner, sandbox, *arguments, stdin=None):
    command = ("apply", *arguments, "--yes", "-o", "json", *QUICK)
    return checked(planner(*command, kubeconfig=sandbox.kubeconfig, stdin=stdin))


@contextmanager
def no_writes(sandbox):
    """By the API server's own audit log."""
    before = len(sandbox.writes())
    yield
    assert sandbox.writes()[before:] == []


def refusal(result):
    """What a blocked apply said, with its wrapped lines joined."""
    assert (result.code, result.out) == (2, ""), result.out + result.err
    return " ".join(result.err.split())


def actions(report):
    return {f"{change['kind']}/{change['name']}": change["action"] for change in report["changes"]}


def change_of(report, kind):
    (change,) = (change for change in report["changes"] if change["kind"] == kind)
    return change


def fields(report, kind):
    return {field["path"]: (field["before"], field["after"]) for field in change_of(report, kind)["fields"]}


def waivable(report):
    return {blocker["id"]: blocker["message"] for blocker in report["blockers"] if blocker["id"]}


def firm(report):
    """The blockers that no --accept waives."""
    return "\n".join(blocker["message"] for blocker in report["blockers"] if blocker["id"] is None)


def written(result):
    return [event["object"]["name"] for event in result.events() if event["event"] == "wrote"]


def running_pods(cluster, namespace, count):
    """Their UIDs, once just that many are there and all are ready."""

    def settled():
        pods = [pod for pod in cluster.list("v1", "Pod", namespace) if pod["status"]["phase"] != "Succeeded"]
        return len(pods) == count and all(map(is_up, pods)) and set(map(uid_of, pods))

    return eventually(settled)


def templates(cluster, namespace):
    """Each workload's pod template. While these stay the same, no controller has a reason to restart a pod."""
    kinds = ("DaemonSet", "Deployment", "StatefulSet")
    return {Address.of(w): w["spec"]["template"] for kind in kinds for w in cluster.list("apps/v1", kind, namespace)}


def remove(cluster, live):
    cluster.delete(Address.of(live), uid=uid_of(live))
    eventually(lambda: cluster.get(Address.of(live)) is None)


@contextmanager
def tainted(cluster, node):
    address = Address("v1", "Node", "", node)
    cluster.patch(address, {"spec": {"taints": [{"key": "keep-out", "effect": "NoSchedule"}]}})
    try:
        yield
    finally:
        cluster.patch(address, {"spec": {"taints": None}})


def age_the_lock(app):
    """Stands in for the clock: the dead holder's lease is as it would be a quarter of a minute later."""
    if app.cluster.get(lock_address(app.name, app.namespace)):
        app.cluster.patch(lock_address(app.name, app.namespace), {"spec": {"renewTime": "2020-01-01T00:00:00.000000Z"}})
