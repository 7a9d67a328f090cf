"""Failed means failed, now: bad images, restoring, halting, and damage that was there before."""

import math
import re
import shlex

import pytest

from planner.documents.write import to_yaml
from planner.kube.objects import Address
from planner.sandbox.behaviour import Behaviour
from tests.render.helpers import ONE_WAY_VERSIONS, write_bundle
from tests.support.app import ending, last_words, reasons, restored, succeeded
from tests.support.manifests import (
    PAUSE,
    V1,
    V2,
    V3,
    config_map,
    csi_driver,
    daemonset,
    deployment,
    job,
    thing,
    workload,
)
from tests.support.observer import Observer, is_up
from tests.support.waiting import eventually

BAD_IMAGES = {
    "crashes": (Behaviour(crash_after=0, log="no route to the array"), "log of main: no route to the array"),
    "cannot be pulled": (Behaviour(pullable=False), "event: Failed"),
    "is Ready, then crashes": (Behaviour(crash_after=2), "exit code 1"),
}
IMPATIENT = ("--grace", "1s")


def failed(result):
    assert (result.code, result.events()[-1]["state"]) == (3, "Failed"), result.out + result.err
    return last_words(result)


@pytest.mark.parametrize(("behaviour", "cause"), BAD_IMAGES.values(), ids=BAD_IMAGES)
def test_a_bad_image_reaches_one_node_and_is_undone(fleet, fleet_app, behaviour, cause):
    app = fleet_app
    good = [config_map(level="info"), daemonset(V1, "90%", reads="settings")]
    app.install(good)
    fleet.behave(behaviour, V2)
    bad = [config_map(level="debug", extra="1"), config_map("new"), daemonset(V2, "90%", reads="settings")]

    with Observer(app.cluster, app.namespace) as observer:
        words = failed(app.apply(bad, *IMPATIENT, "--soak", "30s", "--show-logs"))

    assert (observer.peak, len(observer.restarts)) == (1, 1)
    assert observer.order[0] in words
    assert cause in words
    assert "restored and healthy" in words
    assert app.images() == dict.fromkeys(fleet.nodes, V1)
    assert all(is_up(pod) for pod in app.pods())
    assert app.get("ConfigMap", "new", "v1") is None
    assert app.diff(good).code == 0
    assert (app.status()["state"], app.status()["revision"]) == ("Ready", 1)
    assert [revision["outcome"] for revision in app.history()] == ["applied", "restored"]


@pytest.mark.real_kubelets
def test_restoring_brings_back_a_hotfix(app):
    app.install([deployment(V1)])
    hotfix = {"spec": {"template": {"spec": {"containers": [{"name": "main", "image": V3}]}}}}
    app.cluster.patch(Address("apps/v1", "Deployment", app.namespace, "web"), hotfix, style="strategic", manager="hand")
    eventually(lambda: app.status()["state"] == "Ready")

    failed(app.apply([deployment(f"{PAUSE}:unpullable")], *IMPATIENT))
    assert app.get("Deployment", "web")["spec"]["template"]["spec"]["containers"][0]["image"] == V3


def test_an_empty_projected_volume_outlives_a_restore_and_the_next_upgrade(app):
    def release(image):
        web = deployment(image)
        web["spec"]["template"]["spec"]["volumes"] = [{"name": "certs", "projected": {}}]
        return [web]

    app.install(release(V1))
    assert ending(app.apply(release(f"{PAUSE}:unpullable"), *IMPATIENT)) == (3, "Restored")
    app.install(release(V2))
    assert "projected" in app.get("Deployment", "web")["spec"]["template"]["spec"]["volumes"][0]
    assert app.diff(release(V2)).code == 0


def test_a_deployment_that_is_ready_and_then_crashes_is_not_called_ready(sandbox, app):
    app.install([deployment(V1)])
    sandbox.behave(Behaviour(crash_after=2), V2)
    assert ending(app.apply([deployment(V2)], *IMPATIENT, "--soak", "30s")) == (3, "Restored")


def test_a_statefulset_is_restored_although_its_controller_would_wait_for_ever(app):
    def statefulset(image):
        return [workload("StatefulSet", "db", image, {"replicas": 2, "serviceName": "db"}, None, {})]

    app.install(statefulset(V1))
    assert restored(app, app.apply(statefulset(f"{PAUSE}:crash"), *IMPATIENT))
    assert [(pod["spec"]["containers"][0]["image"], is_up(pod)) for pod in app.pods("db")] == [(V1, True)] * 2


def test_a_pod_that_never_becomes_ready_is_no_early_success(sandbox, app):
    only = {"nodeSelector": {"kubernetes.io/hostname": "node-01"}}
    app.install([daemonset(V1, **only)])
    sandbox.behave(Behaviour(ready=False), V2)
    words = failed(app.apply([daemonset(V2, **only)], "--timeout", "6s"))
    assert "no progress for 6s" in words
    assert "running but not ready" in words
    assert app.images() == {"node-01": V1}


def test_a_first_install_halts_and_becomes_ready_when_its_pods_recover(sandbox, app):
    with sandbox.behave(Behaviour(pullable=False), V1):
        assert ending(app.apply([daemonset(V1), deployment(V1)], *IMPATIENT)) == (3, "HaltedNoEarlierState")
        eventually(lambda: app.status()["state"] == "Failed")
    eventually(lambda: app.status()["state"] == "Ready")

    # What has recovered is an earlier state like any other.
    assert restored(app, app.apply([daemonset(f"{PAUSE}:crash"), deployment(V1)], *IMPATIENT))
    assert set(app.images().values()) == {V1}
    assert [revision["outcome"] for revision in app.history()] == ["applied", "restored"]


def test_a_failure_after_an_unfinished_uninstall_halts_and_can_be_rolled_back(app):
    refusing = job("guard", f"{PAUSE}:crash", annotations={"helm.sh/hook": "pre-delete"})
    app.install([daemonset(V1), refusing])
    failed(app.run("uninstall"))
    assert ending(app.apply([daemonset(f"{PAUSE}:crash"), refusing], *IMPATIENT)) == (3, "HaltedNoEarlierState")
    assert ending(app.run("rollback")) == (0, "Applied")
    assert set(app.images().values()) == {V1}


def test_a_restore_mends_the_culprit_first_keeps_data_and_shows_no_secret(sandbox, app):
    login = thing("v1", "Secret", "login", stringData={"config": "user: admin\npassword: hunter2hunter2\n"})
    mounts = {"volumes": [{"name": "login", "secret": {"secretName": "login"}}]}
    later = {"argocd.argoproj.io/sync-wave": "1"}
    retention = {"serviceName": "db", "persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Delete"}}
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    retention["volumeClaimTemplates"] = [{"metadata": {"name": "data"}, "spec": claim}]
    app.install([login, daemonset(V1, **mounts), deployment(V3, annotations=later)])
    sandbox.behave(Behaviour(crash_after=0, log="cannot log in with hunter2hunter2"), V2)
    sandbox.behave(Behaviour(crash_after=0), V3, namespace=app.namespace)  # As a sidecar does without its plugin.

    database = workload("StatefulSet", "db", V1, retention, None, {})
    bad = [login, daemonset(V2, **mounts), database, deployment(V1, annotations=later)]
    result = app.apply(bad, *IMPATIENT, "--show-logs")
    assert "cannot log in with (hidden)" in failed(result)
    assert "hunter2" not in result.out + result.err
    assert set(app.images().values()) == {V1}
    assert app.get("StatefulSet", "db")


def test_the_fix_for_a_missed_progress_deadline_is_not_reported_as_failed(sandbox, app):
    spec = {"progressDeadlineSeconds": 1}
    app.install([deployment(V1, spec=spec)])
    sandbox.behave(Behaviour(pullable=False), V2)
    failed(app.apply([deployment(V2, spec=spec)], *IMPATIENT, "--on-failure", "halt"))
    eventually(lambda: "ProgressDeadlineExceeded" in str(app.get("Deployment", "web")["status"]))

    sandbox.behave(Behaviour(start_delay=3), V3)
    app.install([deployment(V3, spec=spec)])


def test_three_bad_images_in_a_row_cost_one_node(fleet, fleet_app):
    app = fleet_app
    app.install([daemonset(V1, "25%")])
    with Observer(app.cluster, app.namespace) as observer:
        for number in (1, 2):
            failed(app.apply([daemonset(f"{PAUSE}:crash-{number}", "25%")], *IMPATIENT, "--on-failure", "halt"))
        assert restored(app, app.apply([daemonset(f"{PAUSE}:crash-3", "25%")], *IMPATIENT))
    assert (observer.peak, len(observer.restarts)) == (1, 1)
    assert app.images() == dict.fromkeys(fleet.nodes, V1)


def test_broken_pods_are_repaired_first(sandbox, app):
    app.install([daemonset(V1)])
    sandbox.behave(Behaviour(crash_after=0), V1, node="node-03")
    eventually(lambda: not all(is_up(pod) for pod in app.pods()))
    with Observer(app.cluster, app.namespace) as observer:
        result = app.install([daemonset(V2)])
    assert next(event["nodes"] for event in result.events() if event["event"] == "nodes") == ["node-03"]
    assert observer.peak == 1


def test_a_node_that_was_unhealthy_before_is_not_blamed_on_the_change(sandbox, app):
    app.install([daemonset(V1, 2)])
    sandbox.behave(Behaviour(crash_after=0), PAUSE, node="node-03", namespace=app.namespace)
    eventually(lambda: not all(is_up(pod) for pod in app.pods()))
    assert "NodeUnhealthy" in reasons(app.plan([daemonset(V2, 2)]))

    result = app.apply([daemonset(V2, 2)], *IMPATIENT)
    assert (result.code, result.events()[-1]["state"]) == (0, "Progressing")
    assert "node-03" in last_words(result)
    assert set(app.images().values()) == {V2}


def test_a_new_pod_that_relapses_pauses_the_rollout(sandbox, app):
    app.install([daemonset(V1, 2)])
    # The third node's old pod is slow to leave, so the window has yet to reach a last node when the canary fails.
    sandbox.add_node("node-04", zone="zz")
    eventually(lambda: app.status()["state"] == "Ready" and len(app.pods()) == 4)
    slow = [sandbox.behave(Behaviour(stop_delay=math.inf), V1, node=node) for node in ("node-02", "node-03")]
    running = app.start([daemonset(V2, 2)], "--soak", "1s")
    events = running.events()
    next(event for event in events if "node-02" in event.get("nodes", ()))
    relapse = sandbox.behave(Behaviour(ready=False), V2, node="node-01")
    next(event for event in events if "paused" in event["message"])
    for rule in slow:
        rule.clear()
    next(event for event in events if event.get("progress") == {"done": 2, "total": 4})
    assert app.images()["node-04"] == V1

    relapse.clear()
    succeeded(running.finish())


def test_a_stall_with_an_outside_cause_halts_and_gives_the_schedulers_reason(app):
    term = {"labelSelector": {"matchLabels": {"app": "web"}}, "topologyKey": "kubernetes.io/hostname"}
    options = {
        "affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}},
        "spec": {"strategy": {"rollingUpdate": {"maxUnavailable": 0, "maxSurge": 1}}},
    }
    app.install([deployment(V1, 3, **options)])
    assert "CannotSchedule" in reasons(app.plan([deployment(V2, 3, **options)]))
    words = failed(app.apply([deployment(V2, 3, **options)], "--timeout", "6s"))
    assert "anti-affinity" in words
    assert "Halted" in words


def test_a_job_is_done_when_it_completes_and_failed_when_it_fails(sandbox, app):
    app.install([job("once"), job("fleeting", ttlSecondsAfterFinished=0)])
    assert app.get("Job", "once", "batch/v1")["status"]["succeeded"] == 1
    eventually(lambda: app.get("Job", "fleeting", "batch/v1") is None)
    assert app.diff([job("once"), job("fleeting", ttlSecondsAfterFinished=0)]).code == 0

    sandbox.behave(Behaviour(crash_after=0), V2)
    assert "BackoffLimitExceeded" in failed(app.apply([job("once"), job("doomed", V2)]))
    assert app.get("Job", "once", "batch/v1")["status"]["succeeded"] == 1


def test_status_is_computed_from_the_cluster_each_time(sandbox, planner, app):
    app.install([daemonset(V1), thing("v1", "ServiceAccount", "worker")])
    with sandbox.behave(Behaviour(crash_after=0), V1, node="node-01"):
        eventually(lambda: app.status()["state"] == "Progressing")
        eventually(lambda: app.status("--grace", "0s")["state"] == "Failed")
        watching = planner.start("status", "app", "-n", app.namespace, "-w", "-o", "json", kubeconfig=app.kubeconfig)
        assert "node-01" in next(watching.events())["message"]
    succeeded(watching.finish())

    account = app.get("ServiceAccount", "worker", "v1")
    app.cluster.delete(Address.of(account), uid=account["metadata"]["uid"])
    assert "ServiceAccount" in app.status()["message"]


def test_a_restart_needs_an_applied_revision_and_a_restored_adoption_leaves_none(app):
    app.cluster.apply(deployment(V1) | {"metadata": {"name": "web", "namespace": app.namespace}}, manager="helm")
    assert ending(app.apply([deployment(f"{PAUSE}:unpullable")], *IMPATIENT, "--accept", "adopt:*")) == (3, "Restored")
    refused = app.run("restart")
    assert refused.code == 2
    assert "never been applied in full" in refused.err


def test_a_one_way_upgrade_of_an_adopted_install_halts_on_the_rerun_too(app, tmp_path):
    web = {"apiVersion": "apps/v1", "kind": "Deployment", "namespace": app.namespace, "name": "web"}
    template = to_yaml(deployment(f"{PAUSE}:unpullable", annotations={"version": "2.0.0"}))
    files = {
        "lookups.yaml.j2": to_yaml({"web": web}),
        "observe.yaml.j2": "versions:\n  - {{ live.web.metadata.annotations.version }}\n",
    }
    folder = write_bundle(tmp_path / "bundle", template, files, versions=ONE_WAY_VERSIONS)
    running = deployment(V1, annotations={"version": "1.0.0"})
    running["metadata"]["namespace"] = app.namespace
    app.cluster.apply(running, manager="helm")

    flags = ("--bundle", folder, "--version", "2.0.0", "--accept", "adopt:*", "--grace", "0s")
    for _ in range(2):
        assert ending(app.apply([thing("example.com/v1", "Thing", "app")], *flags)) == (3, "HaltedOneWay")


def test_a_one_way_halt_names_a_way_back_that_works(app, tmp_path):
    image = PAUSE + ":{{ 'unpullable' if version is since('2') else 1 }}"
    template = to_yaml(deployment("IMAGE")).replace("IMAGE", image)
    folder = write_bundle(tmp_path / "bundle", template, {}, versions=ONE_WAY_VERSIONS)
    resource, flags = [thing("example.com/v1", "Thing", "app")], ("--bundle", folder, "--kubeconfig", app.kubeconfig)
    app.install(resource, *flags, "--version", "1.0.0")
    halted = app.apply(resource, *flags, "--version", "2.0.0", "--grace", "0s")
    assert ending(halted) == (3, "HaltedOneWay")
    (command,) = re.findall(r"to go back: planner (.*)", last_words(halted))
    assert app.planner(*shlex.split(command), "--yes", "--soak", "0s").code == 0
    assert list(app.images("web").values()) == [f"{PAUSE}:1"]


@pytest.mark.parametrize("policy", ["whenDeleted", "whenScaled"])
def test_a_restore_that_would_delete_claims_halts(app, policy):
    def database(image, replicas, **retention):
        claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
        spec = {
            "replicas": replicas,
            "serviceName": "db",
            "persistentVolumeClaimRetentionPolicy": retention or {"whenDeleted": "Retain"},
            "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": claim}],
        }
        return workload("StatefulSet", "db", image, spec, None, {})

    if policy == "whenScaled":
        old, new = database(V1, 0, whenScaled="Delete"), database(V1, 1, whenScaled="Delete")
    else:
        old, new = database(V1, 0), database(V1, 1, whenDeleted="Delete")
        new["spec"]["selector"]["matchLabels"]["tier"] = new["spec"]["template"]["metadata"]["labels"]["tier"] = "db"
    app.install([old])
    change = [new, deployment(f"{PAUSE}:unpullable")]
    assert "NoWayBack" in reasons(app.plan(change, "--accept", "replace:*"))
    assert ending(app.apply(change, "--grace", "0s", "--accept", "replace:*")) == (3, "RestoreBlocked")
    assert app.get("StatefulSet", "db")["spec"]["replicas"] == 1


def test_a_restore_undoes_the_cordon_of_a_change_that_first_asked_for_draining(app, group, tidied):
    app.cluster.create(tidied(csi_driver(group)))  # So that the install knows whose registration to wait for.
    app.install([daemonset(V1, driver=group)])
    bad = daemonset(f"{PAUSE}:unpullable", driver=group, annotations={"planner.dev/drain": "true"})
    assert restored(app, app.apply([bad], "--grace", "0s"))
    assert not [node for node in app.cluster.list("v1", "Node") if node["spec"].get("unschedulable")]


def test_a_restore_to_on_delete_replaces_the_pods_that_the_change_broke(app):
    def release(image, strategy):
        spec = {"updateStrategy": {"type": strategy}}
        database = workload("StatefulSet", "db", image, spec | {"replicas": 2, "serviceName": "db"}, None, {})
        return [daemonset(image, spec=spec), database]

    app.install(release(V1, "OnDelete"))
    assert restored(app, app.apply(release(f"{PAUSE}:unpullable", "RollingUpdate"), *IMPATIENT))
    assert {pod["spec"]["containers"][0]["image"] for pod in app.pods() + app.pods("db")} == {V1}
