"""What is installed, who changed it, what a rollback would do, and the way back to Helm."""

import re
import shlex
import zipfile

import pytest

from planner.documents.write import to_yaml_stream
from planner.kube.applyset import is_applied_by_planner
from planner.kube.objects import labels_of
from planner.sandbox.behaviour import Behaviour
from tests.render.helpers import ibm
from tests.support.admin import load, put
from tests.support.app import QUICK, ending, last_words, messages, succeeded
from tests.support.manifests import V1, V2, config_map, daemonset, deployment, secret, thing
from tests.support.sources import put_on_path
from tests.support.stories import actions, no_writes, run_tool, running_pods, templates

PASSWORD = "correct-horse-battery"


@pytest.fixture(autouse=True)
def _helm(monkeypatch, tools):
    put_on_path(monkeypatch, tools.helm)


def ask(app, *arguments, kubeconfig=None, code=0):
    result = app.planner(*arguments, "-n", app.namespace, kubeconfig=kubeconfig or app.kubeconfig)
    assert result.code == code, result.out + result.err
    return result


def test_history_says_who_from_which_commit_and_why_even_to_a_viewer(sandbox, app, tmp_path):
    def git(*arguments):
        return run_tool(
            "git", "-C", tmp_path, "-c", "user.name=A", "-c", "user.email=a@example.com", *arguments
        ).strip()

    objects, alice = (
        [deployment(V1), secret("login", password=PASSWORD)],
        sandbox.kubeconfig_for("alice", ["system:masters"]),
    )
    app.given(objects)
    for step in (("init",), ("add", "."), ("commit", "-m", "Add the app")):
        git(*step)
    succeeded(app.apply(objects, "-m", f"first\ninstall with {PASSWORD}", kubeconfig=alice))
    app.install([deployment(V2), objects[1]])
    succeeded(app.run("rollback", "--message", "ticket 7"))

    subjects = [{"kind": "User", "name": "viewer", "apiGroup": "rbac.authorization.k8s.io"}]
    role = {"kind": "ClusterRole", "name": "view", "apiGroup": "rbac.authorization.k8s.io"}
    binding = thing("rbac.authorization.k8s.io/v1", "RoleBinding", "view", namespace=app.namespace)
    put(app.cluster, binding | {"subjects": subjects, "roleRef": role})
    viewer, head = sandbox.kubeconfig_for("viewer"), git("rev-parse", "HEAD")
    first, second, third = ask(app, "history", app.name, "-o", "json", kubeconfig=viewer).json()["revisions"]
    assert (first["user"], first["commit"], first["note"]) == ("alice", head, "first\ninstall with (hidden)")
    assert (second["commit"], second["note"], third["commit"], third["note"]) == (
        f"{head}-dirty",
        None,
        None,
        "ticket 7",
    )
    assert len(ask(app, "history", app.name, kubeconfig=viewer).out.splitlines()) == 4
    (listed,) = ask(app, "list", "-o", "json", kubeconfig=viewer).json()["releases"]
    assert (listed["release"], listed["state"], listed["revision"]) == (app.name, "Ready", 3)
    assert "cannot read" in ask(app, "show", app.name, kubeconfig=viewer, code=2).err
    assert app.planner("list", "-A", kubeconfig=viewer).code == 2

    events = app.cluster.list("v1", "Event", app.namespace, fields="involvedObject.kind=ConfigMap")
    assert [(each["type"], each["reason"]) for each in events] == [("Normal", "Applied")] * 3


def test_revisions_and_dry_runs_are_shown_without_a_write_or_a_credential(sandbox, app):
    app.install([daemonset(V1), deployment(V1), secret("login", password=PASSWORD)])
    app.install([daemonset(V2), deployment(V1), secret("login", password=PASSWORD), config_map("new")])
    with no_writes(sandbox):
        shown = ask(app, "show", app.name, "--revision", "1").out
        assert sorted(each["kind"] for each in load(shown)) == ["DaemonSet", "Deployment", "Secret"]
        assert (V1 in shown, V2 in shown, PASSWORD in shown) == (True, False, False)
        changes = actions(ask(app, "show", app.name, "--against", "1", "-o", "json").json())
        assert changes == {"DaemonSet/agent": "update", "ConfigMap/new": "create"}
        assert "choose one of 1, 2" in ask(app, "show", app.name, "--revision", "9", code=2).err

        def dry_run(*command):
            return actions(ask(app, *command, "--dry-run", "-o", "json").json())

        assert dry_run("rollback", app.name) == {"DaemonSet/agent": "update", "ConfigMap/new": "delete"}
        assert set(dry_run("uninstall", app.name).values()) == {"delete"}
        assert len(dry_run("restart", app.name)) == 2
        assert dry_run("restart", app.name, "daemonset/agent") == {"DaemonSet/agent": "update"}
        assert "DaemonSet/agent" in ask(app, "restart", app.name, "DaemonSet/nope", "--yes", code=2).err


def test_a_halts_way_back_works_when_pasted_and_its_report_holds_no_credential(sandbox, app, tmp_path):
    rest = [secret("login", password=PASSWORD), config_map(motto="for-our-eyes")]
    app.install([deployment(V1), *rest])
    sandbox.behave(Behaviour(crash_after=0, log=f"bad password {PASSWORD}"), V2)
    flags = ("--grace", "1s", "--on-failure", "halt", "--kubeconfig", app.kubeconfig)
    halted = app.apply([deployment(V2), *rest], *flags)
    assert ending(halted) == (3, "HaltedOnRequest")
    assert ask(app, "list", "-o", "json").json()["releases"][0]["reason"] == "Halted"

    ask(app, "doctor", "--report", tmp_path / "report.zip")
    with zipfile.ZipFile(tmp_path / "report.zip") as archive:
        texts = {name.rpartition("/")[2]: archive.read(name).decode() for name in archive.namelist()}
    assert "restartCount" in texts["objects.yaml"]
    assert "HaltedOnRequest" in texts["events.json"]
    assert not re.search(f"{PASSWORD}|for-our-eyes", "".join(texts.values()))
    assert "exists" in ask(app, "doctor", "--report", tmp_path / "report.zip", code=2).err

    (command,) = re.findall(r"to go back: planner (.*)", last_words(halted))
    assert app.planner(*shlex.split(command), "--yes", *QUICK).code == 0
    assert app.diff([deployment(V1), *rest]).code == 0


def test_verbose_prints_each_request_and_no_body(app):
    result = app.apply([secret("login", password=PASSWORD)], "-v")
    assert re.search(r"^\d\d:\d\d:\d\dZ PATCH /api/v1/\S+/secrets/login\S*: 201 in \d+ ms$", result.err, re.MULTILINE)
    assert PASSWORD not in result.err


def test_a_release_goes_from_helm_to_planner_and_back_with_no_restart(sandbox, app, tools, tmp_path):
    chart = tmp_path / "chart"
    (chart / "templates").mkdir(parents=True)
    (chart / "Chart.yaml").write_text("{apiVersion: v2, name: app, version: 1.2.3}")

    def helm(objects, *flags):
        (chart / "templates/all.yaml").write_text(to_yaml_stream(objects))
        where = ("--kubeconfig", app.kubeconfig, "-n", app.namespace)
        run_tool(tools.helm, "upgrade", "--install", app.name, chart, *where, *flags)

    objects = [daemonset(V1), config_map(level="1")]
    helm(objects)
    pods, before = running_pods(app.cluster, app.namespace, 3), templates(app.cluster, app.namespace)
    ask(app, "apply", "--chart", chart, "--release", app.name, "--accept", "adopt:*", "--yes", *QUICK)
    assert app.history()[0]["version"] == "1.2.3"
    run_tool(tools.kubectl, "--kubeconfig", app.kubeconfig, "-n", app.namespace, "delete", "secret", "-l", "owner=helm")

    assert "no terminal" in ask(app, "forget", app.name, code=2).err
    ask(app, "forget", app.name, "--yes")
    live = [app.get("DaemonSet", "agent"), app.get("ConfigMap", "settings", "v1")]
    assert not any(is_applied_by_planner(each) or "applyset" in str(labels_of(each)) for each in live)
    assert ask(app, "list", "-o", "json").json() == {"releases": []}
    assert app.cluster.list("v1", "Secret", app.namespace) == []

    helm([daemonset(V1), config_map(level="2")], "--take-ownership")
    assert (running_pods(app.cluster, app.namespace, 3), templates(app.cluster, app.namespace)) == (pods, before)
    helm([daemonset(V2), config_map(level="2")])
    assert app.get("DaemonSet", "agent")["spec"]["template"]["spec"]["containers"][0]["image"] == V2


def test_a_paused_release_shows_both_versions_and_cannot_be_forgotten(sandbox, app, tmp_path):
    (tmp_path / "templates").mkdir()
    for version, image, flags in (("1.0.0", V1, ()), ("2.0.0", V2, ("--pause-after-canary",))):
        (tmp_path / "Chart.yaml").write_text(f"{{apiVersion: v2, name: app, version: {version}}}")
        (tmp_path / "templates/all.yaml").write_text(to_yaml_stream([daemonset(image)]))
        ask(app, "apply", "--chart", tmp_path, "--release", app.name, "--yes", *QUICK, *flags)
    assert "version 1.0.0 -> 2.0.0" in ask(app, "status", app.name, code=1).out
    with no_writes(sandbox):
        assert "planner rollback" in ask(app, "forget", app.name, "--yes", code=2).err


def test_the_remedy_for_a_missing_secret_creates_its_namespace_first(app, tmp_path):
    resource = ibm("3.0.0")
    resource["metadata"]["namespace"] = absent = f"{app.namespace}-new"
    (tmp_path / "new.yaml").write_text(to_yaml_stream([resource]))
    plan = app.planner("plan", "-f", tmp_path / "new.yaml", "-o", "json", kubeconfig=app.kubeconfig).json()
    assert f"kubectl create namespace {absent}; kubectl " in messages(plan, "blockers")


def test_a_slip_gets_a_remedy_that_works(app):
    app.install([deployment()])
    assert "planner list -A" in ask(app, "restart", "Deployment/web", "--yes", code=2).err
    (command,) = re.findall("`planner (.*)`", ask(app, "rollback", app.name, "--yes", code=2).err)
    assert app.planner(*shlex.split(command), kubeconfig=app.kubeconfig).code == 0
    assert app.apply([deployment(f"{V2}-unpullable")], "--grace", "0s", "--on-failure", "halt").code == 3
    (command,) = re.findall("`planner (rollback .*)`", ask(app, "restart", app.name, "--yes", code=2).err)
    assert app.planner(*shlex.split(command), "--yes", *QUICK, kubeconfig=app.kubeconfig).code == 0
