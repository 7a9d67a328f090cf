"""Releases whose objects other people and controllers write too."""

import json

import pytest

from planner.documents.write import to_yaml
from tests.support.admin import put
from tests.support.app import ending, messages, reasons, succeeded
from tests.support.manifests import (
    V1,
    V2,
    autoscaler,
    config_map,
    deployment,
    open_crd,
    thing,
    widget,
    widget_crd,
    widget_webhook,
)
from tests.support.stories import actions, no_writes, refusal, run_tool
from tests.support.waiting import eventually

POD = "/spec/template/spec"
FROM_FIELD = {"name": "A", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}
# Each has what the input's pod has, and a JSON patch by someone else whose result cannot be merged with that.
CLASHES = {
    "a value over a valueFrom": (
        {"container": {"env": [FROM_FIELD]}},
        (f"{POD}/containers/0/env/0", {"name": "A", "value": "x"}),
    ),
    "a hostPath over an emptyDir": (
        {"volumes": [{"name": "v", "emptyDir": {}}]},
        (f"{POD}/volumes/0", {"name": "v", "hostPath": {"path": "/tmp"}}),
    ),
    "a named port with another number": (
        {"container": {"ports": [{"name": "web", "containerPort": 80}]}},
        (f"{POD}/containers/0/ports/0/containerPort", 81),
    ),
}


@pytest.fixture
def kubectl(app, tools):
    return lambda *words: run_tool(tools.kubectl, "--kubeconfig", app.kubeconfig, "-n", app.namespace, *words)


def pod_of(app):
    return app.get("Deployment", "web")["spec"]["template"]["spec"]


def ignoring(kind, *paths):
    return config_map("app-planner", ignore=to_yaml([{"target": {"kind": kind}, "fields": list(paths)}]))


@pytest.mark.parametrize("clash", CLASHES)
def test_a_field_that_cannot_stand_beside_ours_is_drift(app, kubectl, clash):
    pod, (path, value) = CLASHES[clash]
    objects = [deployment(**pod)]
    app.install(objects)
    before = pod_of(app)
    kubectl(
        "patch", "deployment/web", "--type=json", "-p", json.dumps([{"op": "replace", "path": path, "value": value}])
    )
    plan = app.plan(objects)
    assert (plan["blockers"], actions(plan)) == ([], {"Deployment/web": "update"})
    app.install(objects)
    assert (pod_of(app), app.diff(objects).code) == (before, 0)


def test_what_an_undo_brought_back_goes_again(app, kubectl):
    first = deployment(V1, container={"env": [{"name": "OLD", "value": "1"}]})
    first["spec"]["template"]["spec"]["containers"].append({"name": "sidecar", "image": V1})
    app.install([first])
    app.install([deployment(V2)])
    wanted = pod_of(app)
    kubectl("rollout", "undo", "deployment/web")
    app.install([deployment(V2)])
    assert pod_of(app) == wanted


def test_an_env_var_added_by_hand_is_noted_and_stays(app, kubectl):
    app.install([deployment()])
    kubectl("set", "env", "deployment/web", "DEBUG=1")
    diff = app.diff([deployment()])
    assert (diff.code, reasons(diff.json())) == (0, {"AddedByOthers"})
    assert "DEBUG of main (by kubectl-set)" in messages(diff.json())


def test_openshifts_pull_secret_stays(app, kubectl):
    def account(*names):
        return thing("v1", "ServiceAccount", "web", imagePullSecrets=[{"name": name} for name in names])

    app.install([account("mine")])
    kubectl("patch", "serviceaccount/web", "--type=merge", "-p", json.dumps(account("mine", "web-dockercfg-x")))
    assert app.diff([account("mine")]).code == 0
    app.install([account("other")])
    stored = app.get("ServiceAccount", "web", "v1")["imagePullSecrets"]
    assert stored == account("other", "web-dockercfg-x")["imagePullSecrets"]


def test_an_ignored_field_is_set_at_creation_and_then_left_alone(sandbox, app, kubectl):
    def objects(image):
        web = deployment(image, 2, container={"env": [{"name": "LEVEL", "value": "info"}]})
        return [web, ignoring("Deployment", "spec.replicas", "spec.template.spec.containers[main].env[LEVEL].value")]

    def theirs():
        return app.get("Deployment", "web")["spec"]["replicas"], pod_of(app)["containers"][0]["env"][0]["value"]

    app.install(objects(V1))
    app.install(objects(V2))
    assert theirs() == (2, "info")
    kubectl("scale", "deployment/web", "--replicas=1")
    kubectl("set", "env", "deployment/web", "LEVEL=debug")
    diff = app.diff(objects(V2))
    assert (diff.code, reasons(diff.json())) == (0, {"FieldsIgnored"})
    app.install(objects(V1))
    succeeded(app.run("rollback"))
    assert (theirs(), pod_of(app)["containers"][0]["image"]) == ((1, "debug"), V2)


def test_an_ignored_field_outlives_a_replacement(app, kubectl):
    def objects(**data):
        return [config_map(**data) | {"immutable": True}, ignoring("ConfigMap", "metadata.annotations.owner")]

    app.install(objects(a="1"))
    kubectl("annotate", "configmap/settings", "owner=them")
    app.install(objects(a="2"), "--accept", "*")
    assert app.get("ConfigMap", "settings", "v1")["metadata"]["annotations"]["owner"] == "them"


def test_part_of_an_atomic_list_cannot_be_ignored(sandbox, app):
    app.install([deployment(tolerations=[{"key": "a", "operator": "Exists"}])])
    with no_writes(sandbox):
        given = [
            deployment(tolerations=[{"key": "a", "operator": "Exists"}]),
            ignoring("Deployment", "spec.template.spec.tolerations[key=a]"),
        ]
        assert "only as a whole" in refusal(app.apply(given))


def test_the_releases_own_dead_webhook_goes_first(app):
    group = f"{app.namespace}.example.test"
    webhook = widget_webhook(group, {"url": "https://127.0.0.1:1/"})
    app.install([widget_crd(group), widget(group, size=1)])
    app.install([widget_crd(group), widget(group, size=1), webhook])
    wanted = [widget_crd(group), widget(group, size=2)]
    eventually(lambda: app.plan(wanted)["phases"][0]["name"] == "clear-the-way")
    app.install(wanted)
    assert app.get("Widget", "one", f"{group}/v1")["spec"] == {"size": 2}


def test_the_plan_foresees_that_a_host_port_on_every_node_stalls(app):
    def web(image):
        return deployment(image, 3, container={"ports": [{"containerPort": 80, "hostPort": 31999}]})

    app.install([web(V1)])
    plan = app.plan([web(V2)])
    assert "host port" in messages(plan) + messages(plan, "blockers")
    succeeded(app.run("uninstall"))


def test_a_suspended_resource_is_not_waited_for(app):
    group = f"{app.namespace}.example.test"
    lagging = {"observedGeneration": 0, "conditions": [{"type": "Ready", "status": "False", "reason": "Progressing"}]}
    sync = thing(f"{group}/v1", "Sync", "one", namespace=app.namespace, spec={"suspend": False})
    app.install([open_crd(group, "Sync")])
    put(app.cluster, sync | {"status": lagging})
    wanted = [open_crd(group, "Sync"), sync | {"spec": {"suspend": True}}]
    assert ending(app.apply(wanted, "--accept", "adopt:*", "--timeout", "5s")) == (0, "Applied")


def test_an_autoscaler_is_adopted_and_moved_to_v2_in_one_step(app, kubectl, tmp_path):
    old = autoscaler() | {"apiVersion": "autoscaling/v1"}
    old["spec"]["targetCPUUtilizationPercentage"] = 50
    (tmp_path / "old.json").write_text(json.dumps(old))
    kubectl("apply", "-f", tmp_path / "old.json")
    app.install([deployment(replicas=None), autoscaler()], "--accept", "adopt:*")
    (metric,) = app.get("HorizontalPodAutoscaler", "web", "autoscaling/v2")["spec"]["metrics"]
    assert metric["resource"]["target"]["averageUtilization"] == 80  # The server's default.


def test_a_watch_backs_off_from_a_manager_that_keeps_changing_a_field(app, kubectl):
    def level():
        return app.get("ConfigMap", "settings", "v1")["data"]["level"]

    app.install([config_map(level="ours")])
    running = app.start([config_map(level="ours")], "--watch")
    try:
        for _ in range(4):
            eventually(lambda: level() == "ours")
            kubectl("patch", "configmap/settings", "--field-manager=rival", "-p", '{"data": {"level": "theirs"}}')
        event = next(each for each in running.events() if each["reason"] == "FieldContested")
        assert ("rival" in event["message"], level()) == (True, "theirs")
    finally:
        running.kill()
        running.finish()


def test_a_path_to_ignore_that_matches_nothing_is_named(app):
    warned = messages(app.plan([deployment(), ignoring("Deployment", "spec.replica", "spec.replicas")]))
    assert "ignore has spec.replica;" in warned
