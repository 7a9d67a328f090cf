"""One operation after another: what a run leaves behind must not mislead the next."""

import time

from planner.kube.objects import Address, dig, uid_of
from planner.sandbox.behaviour import Behaviour
from tests.support.app import App, ending, last_words, restored, succeeded
from tests.support.following import following, results
from tests.support.manifests import PAUSE, V1, V2, config_map, daemonset, deployment, job, thing
from tests.support.observer import is_up
from tests.support.stories import actions, refusal, waivable
from tests.support.waiting import eventually

BAD = f"{PAUSE}:unpullable"
IMPATIENT = ("--grace", "1s")


def hook(name, event, image=V1):
    return job(name, image, annotations={"helm.sh/hook": event})


def remove(app, live):
    app.cluster.delete(Address.of(live), uid=uid_of(live))
    eventually(lambda: app.cluster.get(Address.of(live)) is None)


def image_of(app):
    return app.get("Deployment", "web")["spec"]["template"]["spec"]["containers"][0]["image"]


def test_an_input_that_the_cluster_already_matches_still_becomes_a_revision(app, kubectl):
    app.install([config_map(level="info"), hook("wipe", "pre-delete")])
    kubectl("patch", "configmap", "settings", "-p", '{"data": {"level": "debug"}}')
    committed = app.install([config_map(level="debug"), hook("back-up", "pre-delete")])
    assert "revision 2: no object changed" in last_words(committed)

    succeeded(app.run("uninstall"))
    assert [found["metadata"]["name"] for found in app.cluster.list("batch/v1", "Job", app.namespace)] == ["back-up"]


def test_a_new_value_in_a_hook_secret_is_applied_and_a_restore_takes_it_back(app):
    def chart(password, image=V1):
        marks = {"helm.sh/hook": "pre-install,pre-upgrade"}
        return [thing("v1", "Secret", "login", annotations=marks, data={"password": password}), deployment(image)]

    app.install(chart("b25l"))
    app.install(chart("dHdv"))
    assert restored(app, app.apply(chart("c2l4", BAD), *IMPATIENT))
    assert app.get("Secret", "login", "v1")["data"] == {"password": "dHdv"}
    assert app.diff(chart("dHdv")).code == 0


def test_a_restore_hands_back_what_it_adopted_and_takes_back_what_became_a_hook(app, planner, kubectl, tmp_path):
    other = App(planner, app.kubeconfig, app.cluster, app.namespace, tmp_path, name="other")
    other.install([config_map("shared", a="1")])
    kubectl("create", "configmap", "theirs", "--from-literal=a=1")
    good = [deployment(V1), config_map(a="1")]
    app.install(good)

    hooked = thing("v1", "ConfigMap", "settings", annotations={"helm.sh/hook": "pre-upgrade"}, data={"a": "2"})
    bad = [deployment(BAD), hooked, config_map("shared", a="2"), config_map("theirs", a="2")]
    assert restored(app, app.apply(bad, "--accept", "adopt:*", *IMPATIENT))
    assert ending(app.install(good)) == (0, "NothingToChange")
    assert other.diff([config_map("shared", a="1")]).code == 0
    assert app.get("ConfigMap", "theirs", "v1")["data"] == {"a": "1"}


def test_a_restore_keeps_configuration_that_had_been_deleted_and_misses_a_workload_that_had(app):
    app.install([config_map(a="1"), daemonset(V1)])
    remove(app, app.get("ConfigMap", "settings", "v1"))
    remove(app, app.get("DaemonSet", "agent"))
    words = last_words(app.apply([config_map(a="1"), daemonset(BAD)], *IMPATIENT))
    assert f"restored, but DaemonSet {app.namespace}/agent: it has been deleted" in words
    assert app.get("ConfigMap", "settings", "v1")


def service(name, **spec):
    return thing("v1", "Service", name, spec={"ports": [{"port": 80}], **spec})


def test_a_restore_goes_on_past_an_object_that_the_server_refuses(app):
    app.install([service("outer", type="NodePort"), service("inner"), deployment(V1)])
    quota = {"hard": {"services.nodeports": "0"}}
    app.cluster.create(thing("v1", "ResourceQuota", "closed", namespace=app.namespace, spec=quota))
    eventually(lambda: dig(app.get("ResourceQuota", "closed", "v1"), "status", "used"))

    bad = [service("outer"), service("inner", clusterIP="None"), config_map("new"), deployment(BAD)]
    result = app.apply(bad, "--accept", "replace:*", *IMPATIENT)
    assert ending(result) == (3, "RestoreBlocked")
    assert f"Service {app.namespace}/outer" in last_words(result)
    assert image_of(app) == V1
    assert app.get("Service", "inner", "v1")["spec"]["clusterIP"] != "None"
    assert app.get("ConfigMap", "new", "v1")  # What was not restored may need it.
    assert app.status()["state"] == "Progressing"


def test_a_job_that_deleted_itself_stays_done_and_a_delete_hook_that_fails_can_be_skipped(app):
    guard = hook("guard", "pre-delete", BAD)
    spared = thing("v1", "ConfigMap", "spared", annotations={"helm.sh/resource-policy": "keep"})
    app.install([daemonset(V1), guard, spared])
    fleeting = [daemonset(V2), guard, job("migrate", ttlSecondsAfterFinished=0)]
    assert app.apply(fleeting, "--pause-after-canary").code == 0
    eventually(lambda: app.get("Job", "migrate", "batch/v1") is None)
    assert "Job/migrate" not in actions(app.diff(fleeting).json())

    assert "--accept skip-hook:Job/guard" in last_words(app.run("uninstall", "--accept", "*", *IMPATIENT))
    succeeded(app.run("uninstall", "--accept", "skip-hook:Job/guard"))
    assert (app.get("DaemonSet", "agent"), bool(app.get("ConfigMap", "spared", "v1"))) == (None, True)


def test_a_halted_change_that_is_undone_by_hand_is_neither_applied_nor_tried_again(planner, app, kubectl):
    kubectl("create", "configmap", "theirs")
    app.install([deployment(V1)])
    flags = ("--accept", "adopt:*", "--on-failure", "halt", *IMPATIENT)
    with following(planner, app.kubeconfig, *app.given([deployment(BAD), config_map("theirs")]), *flags) as events:
        eventually(lambda: results(events) == ["Failed"])
        time.sleep(3)  # It has looked again by then, and seen the trouble.
        kubectl("rollout", "undo", "deployment/web")
        eventually(lambda: all(item["state"] == "Ready" for item in app.status()["objects"]))
        time.sleep(3)
        status = app.status()
    assert (status["state"], status["revision"], image_of(app)) == ("Progressing", 1, V1)
    assert status["reason"] == "EditedAfterHalt"

    succeeded(app.run("rollback"))
    assert app.get("ConfigMap", "theirs", "v1")


def test_an_install_that_halted_and_recovered_can_be_restarted(sandbox, app):
    chart = [deployment(V1), hook("migrate", "pre-upgrade")]
    with sandbox.behave(Behaviour(pullable=False), V1):
        assert app.apply(chart, *IMPATIENT).code == 3
    eventually(lambda: app.status()["state"] == "Ready")
    succeeded(app.run("restart"))
    assert app.diff(chart).code == 0


def test_nothing_goes_past_a_job_that_has_failed(sandbox, app):
    sandbox.behave(Behaviour(crash_after=0), V2)
    assert app.apply([job("migrate", V2)]).code == 3
    later = [job("migrate", V2), config_map()]
    assert "--accept failed-job:Job/migrate" in refusal(app.apply(later))
    assert app.apply(later, "--accept", "failed-job:*").code == 0


def test_a_node_that_falls_ill_in_a_pause_is_not_blamed_on_the_change(sandbox, app):
    app.install([daemonset(V1, 2)])
    app.apply([daemonset(V2, 2)], "--pause-after-canary")
    ill, well = (node for node, image in app.images().items() if image == V1)
    sandbox.behave(Behaviour(crash_after=0), node=ill, namespace=app.namespace)
    eventually(lambda: not all(map(is_up, app.pods())))

    elsewhere = app.plan([daemonset(V2, 1)], "--nodes", f"kubernetes.io/hostname={well}")
    assert "Let --nodes choose it too" in waivable(elsewhere)[f"skip-node:{ill}"]
    assert app.apply([daemonset(V2, 2)], *IMPATIENT).code == 0
    assert set(app.images().values()) == {V2}


def test_a_dead_node_holds_up_a_replacement_but_not_an_uninstall(sandbox, app):
    app.install([daemonset(V1), deployment(V1)])
    dead = app.pods("web")[0]["spec"]["nodeName"]
    sandbox.set_node_ready(dead, False)
    moved = deployment(V1)
    moved["spec"]["selector"]["matchLabels"]["tier"] = moved["spec"]["template"]["metadata"]["labels"]["tier"] = "x"
    assert "not gone after" in last_words(app.apply([daemonset(V1), moved], "--accept", "replace:*", "--timeout", "3s"))
    assert len(app.pods("web")) == 1

    assert f"not waiting for its pods on {dead}" in succeeded(app.run("uninstall")).out
    assert (app.get("DaemonSet", "agent"), app.get("Deployment", "web")) == (None, None)
