"""Argo CD's hooks keep their meaning under planner."""

from planner import api
from planner.kube.hooks import ARGOCD_HOOK
from planner.kube.objects import uid_of
from tests.support.app import ending, succeeded
from tests.support.manifests import config_map, deployment, job, thing

CRASH = "example.test/job:crash"


def marks(types, policy=None):
    return {ARGOCD_HOOK: types} | ({"argocd.argoproj.io/hook-delete-policy": policy} if policy else {})


def started(result):
    return [event["object"]["name"] for event in result.events() if event["reason"] == "HookStarted"]


def jobs(app):
    return {each["metadata"]["name"]: uid_of(each) for each in app.cluster.list("batch/v1", "Job", app.namespace)}


def test_each_hook_runs_at_its_own_time(app):
    types = ("PostDelete", "PreDelete", "SyncFail", "Skip", "PostSync", "Sync", "PreSync")
    hooks = [job(each.lower(), annotations=marks(each)) for each in types]
    sync = ["presync", "sync", "postsync"]
    assert started(app.install([deployment(), config_map(a="1"), *hooks])) == sync
    assert ending(app.apply([deployment(), config_map(a="1"), *hooks])) == (0, "NothingToChange")
    assert started(app.install([deployment(), config_map(a="2"), *hooks])) == sync
    assert started(succeeded(app.run("rollback"))) == sync
    assert started(succeeded(app.run("uninstall"))) == ["predelete", "postdelete"]


def test_a_hook_that_goes_on_success_serves_the_later_phases_first(app):
    account = thing("v1", "ServiceAccount", "checker", annotations=marks("PreSync", "HookSucceeded"))
    check = job("check", annotations=marks("PostSync", "HookSucceeded"))
    check["spec"]["template"]["spec"]["serviceAccountName"] = "checker"
    app.install([config_map(), account, check])
    assert (jobs(app), app.get("ServiceAccount", "checker", "v1")) == ({}, None)


def test_a_service_that_is_a_hook_is_waited_for_and_never_deleted(app):
    database = deployment(name="db", annotations=marks("PreSync"))
    app.install([config_map(a="1"), database])
    first = app.get("Deployment", "db")
    assert first["status"]["availableReplicas"] == 1
    app.install([config_map(a="2"), database])
    assert uid_of(app.get("Deployment", "db")) == uid_of(first)


def test_each_failure_runs_the_sync_fail_hooks(app):
    given = [
        config_map(),
        job("migrate", CRASH, annotations=marks("PreSync", "HookFailed")),
        job("alert", annotations=marks("SyncFail")),
        job("broken", CRASH, annotations=marks("SyncFail", "HookFailed")),
    ]
    runs = set()
    for _ in range(2):
        result = app.apply(given)
        assert (ending(result), started(result)) == ((3, "HaltedNoEarlierState"), ["migrate", "alert", "broken"])
        assert jobs(app).keys() == {"alert"}
        runs.add(jobs(app)["alert"])
    assert len(runs) == 2


def test_hooks_that_an_earlier_planner_took_for_objects_leave_the_inventory_and_do_not_run(app, monkeypatch):
    hooks = [
        job("migrate", annotations=marks("PreSync")),
        job("wipe", annotations=marks("PostDelete")),
        thing("v1", "ServiceAccount", "runner", annotations=marks("PreSync")),
    ]
    app.given([config_map(a="1"), *hooks])
    with monkeypatch.context() as earlier:
        earlier.setattr("planner.kube.hooks.ARGOCD_HOOK", "unknown")
        release = api.Release(app.file, name=app.name, namespace=app.namespace)
        api.apply(release, connection=api.Connection(kubeconfig=str(app.kubeconfig)), settings=api.Settings(soak=0))
    before, account = jobs(app), uid_of(app.get("ServiceAccount", "runner", "v1"))
    assert before.keys() == {"migrate", "wipe"}

    assert app.diff([config_map(a="1"), *hooks]).code == 0
    assert ending(app.apply([config_map(a="1"), *hooks])) == (0, "NothingToChange")
    assert jobs(app) == before
    assert started(app.install([config_map(a="2"), *hooks])) == ["runner", "migrate"]
    assert (jobs(app)["wipe"], uid_of(app.get("ServiceAccount", "runner", "v1"))) == (before["wipe"], account)
    assert started(succeeded(app.run("uninstall"))) == ["wipe"]
