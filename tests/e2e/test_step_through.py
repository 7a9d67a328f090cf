"""`--step-through` along the vendors' real upgrade paths."""

import pytest

from planner.sandbox.behaviour import Behaviour
from tests.render.dell_inputs import csm, envs
from tests.render.helpers import NAME, NAMESPACE, config_map, ibm, manifest
from tests.support.admin import put, remove
from tests.support.app import App, ending, last_words, reasons, succeeded
from tests.support.manifests import thing
from tests.support.observer import Observer
from tests.support.stories import age_the_lock, no_writes, refusal

STEP = "--step-through"
CREDENTIALS = manifest("v1", "Secret", "store-creds", "dell", stringData={"config": "dummy-arrays"})
LOGIN = manifest("v1", "Secret", "s", NAMESPACE, stringData={"username": "gui-user", "password": "gui-password"})
SKIPPING = {"envs": envs(X_CSI_ISI_SKIP_CERTIFICATE_VALIDATION="true")}


def powerscale(version, **common):
    return [csm("isilon", version, common=SKIPPING | common), CREDENTIALS]


@pytest.fixture
def own(new_sandbox):
    sandbox = new_sandbox(2)
    put(sandbox.cluster, thing("v1", "Namespace", "dell"), thing("v1", "Namespace", NAMESPACE))
    return sandbox


@pytest.fixture
def dell(own, planner, tmp_path):
    return App(planner, own.kubeconfig, own.cluster, "dell", tmp_path, "store")


def applied(app):
    revisions = sorted(app.history(), key=lambda each: each["revision"])
    return [each["version"] for each in revisions if each["outcome"] == "applied"]


def image_of(app):
    return app.get("DaemonSet", "store-node")["spec"]["template"]["spec"]["containers"][0]["image"]


def test_powerscale_goes_from_2_8_to_2_17_though_the_run_is_killed(own, dell):
    dell.install(powerscale("v2.8.0"))
    wanted = powerscale("v2.17.1", image="example.com/mirror/isilon:v2.17.1")
    way = ["v2.10.1", "v2.12.0", "v2.14.0", "v2.16.0", "v2.17.1"]
    with no_writes(own):
        assert STEP in refusal(dell.apply(wanted))
        plan = dell.plan(wanted, STEP)
    assert [hop["version"]["after"] for hop in (plan, *plan["laterHops"])] == way
    assert (plan["blockers"], "PinsWait" in reasons(plan)) == ([], True)

    with Observer(own.cluster, "dell", "app=store-node") as observer:
        running, hops = dell.start(wanted, STEP), 0
        for event in running.events():
            assert event["state"] == "Progressing", event
            hops += event["reason"] == "HopStarted"
            if hops == 2 and event["event"] == "nodes":
                break
        running.kill()
        running.finish()
        assert "example.com" not in image_of(dell)
        age_the_lock(dell)
        succeeded(dell.apply(wanted, STEP))
    assert (observer.peak, set(observer.restarts.values())) == (1, {len(way)})
    assert (applied(dell), image_of(dell)) == (["v2.8.0", *way], "example.com/mirror/isilon:v2.17.1")
    with no_writes(own):
        assert ending(dell.apply(wanted, STEP)) == (0, "NothingToChange")


def test_a_later_hops_blocker_comes_first_and_a_failed_hop_is_restored_to_the_one_before(own, dell):
    dell.install(powerscale("v2.10.1"))
    put(own.cluster, thing("rbac.authorization.k8s.io/v1", "Role", "store-node", namespace="dell"))
    wanted = powerscale("v2.17.1")
    with no_writes(own):
        assert "at the hop to v2.14.0" in refusal(dell.apply(wanted, STEP))
    own.behave(Behaviour(crash_after=0), image="csi-isilon:v2.16.0")
    result = dell.apply(wanted, STEP, "--accept", "adopt:*", "--grace", "2s")
    assert ending(result) == (3, "Restored"), last_words(result)
    assert (applied(dell), image_of(dell).rpartition(":")[2]) == (["v2.10.1", "v2.12.0", "v2.14.0"], "v2.14.0")


def test_nodes_that_a_hop_has_left_never_skip_its_version(own, dell):
    dell.install(powerscale("v2.14.0"))
    wanted, last = powerscale("v2.17.1"), own.nodes[-1]
    assert ending(dell.apply(wanted, STEP, "--accept", f"skip-node:{last}")) == (0, "NodesLeft")
    assert dell.plan(wanted, STEP)["version"]["after"] == "v2.16.0"
    with Observer(own.cluster, "dell", "app=store-node") as observer:
        succeeded(dell.apply(wanted, STEP))
    assert observer.restarts[last] == 2


def test_ibm_goes_from_2_9_to_2_14_pauses_for_the_migration_and_then_ends_on_3_0(own, planner, tmp_path):
    app = App(planner, own.kubeconfig, own.cluster, NAMESPACE, tmp_path, NAME)
    with_job = config_map(f"{NAME}-planner", NAMESPACE, createPrimaryFileset="true")
    app.install([ibm("2.9.0"), LOGIN, with_job])
    wanted, accept = [ibm("3.0.0"), LOGIN, with_job], ("--accept", "volume-handle-migration")

    plan = app.plan(wanted, STEP)
    assert [[each["id"] for each in hop["pausesFor"]] for hop in plan["laterHops"]] == [[]] * 4 + [[accept[1]]]
    first = app.apply(wanted, STEP, *accept)  # Given so early, the waiver cannot mean that the work is done.
    assert ending(first) == (0, "Paused"), last_words(first)
    assert "pause before the hop to 3.0.0" in first.err
    assert applied(app) == ["2.9.0", "2.10.10", "2.11.1", "2.12.1", "2.13.2", "2.14.3"]
    assert [each.verb for each in own.writes() if each.resource == "jobs"] == ["patch"]

    with no_writes(own):
        assert accept[1] in refusal(app.apply(wanted, STEP))
    succeeded(app.apply(wanted, STEP, *accept))
    assert app.status()["version"] == "3.0.0"


def test_a_plain_apply_does_not_let_the_nodes_of_a_paused_hop_skip_it(dell):
    dell.install(powerscale("v2.14.0"))
    wanted = powerscale("v2.17.1")
    assert ending(dell.apply(wanted, STEP, "--pause-after-canary")) == (0, "Paused")
    assert reasons(dell.plan(wanted), "blockers") == {"VersionNotAllowed"}
    succeeded(dell.run("rollback"))


def test_an_old_image_left_in_the_resource_blocks_the_first_hop(own, dell):
    dell.install(powerscale("v2.12.0"))
    with no_writes(own):
        assert "isilon:v2.12.0" in refusal(dell.apply(powerscale("v2.17.1", image="example.com/isilon:v2.12.0"), STEP))


def test_a_resource_that_does_not_suit_a_hop_is_refused_before_any_write(own, planner, tmp_path):
    app = App(planner, own.kubeconfig, own.cluster, NAMESPACE, tmp_path, NAME)
    app.install([ibm("2.13.2"), LOGIN], "--accept", "primary-fileset")
    wanted = ibm("3.0.0")
    del wanted["spec"]["clusters"][0]["primary"]
    with no_writes(own):
        assert "goes through 2.14.3" in refusal(app.apply([wanted, LOGIN], STEP))


def test_a_failed_fileset_job_keeps_the_driver_back_and_runs_again_only_when_asked(own, planner, tmp_path):
    app = App(planner, own.kubeconfig, own.cluster, NAMESPACE, tmp_path, NAME)
    wanted = [ibm("2.14.3"), LOGIN, config_map(f"{NAME}-planner", NAMESPACE, createPrimaryFileset="true")]
    with own.behave(Behaviour(crash_after=0, log="error: the GUI refused the login"), "python:"):
        failed = app.apply(wanted, "--show-logs")
    assert (failed.code, "refused the login" in last_words(failed)) == (3, True), failed.out
    assert app.get("DaemonSet", NAME) is None
    (job,) = own.cluster.list("batch/v1", "Job", NAMESPACE)
    with no_writes(own):  # Each try could be one more refused login.
        assert "kubectl delete job" in refusal(app.apply(wanted))
    remove(own.cluster, job)
    app.install(wanted)


def test_a_downgrade_names_the_way_back_and_a_restart_its_image(own, planner, tmp_path):
    app = App(planner, own.kubeconfig, own.cluster, NAMESPACE, tmp_path, NAME)
    app.install([ibm("2.14.3"), LOGIN], "--accept", "primary-fileset")
    assert "planner rollback" in refusal(app.apply([ibm("2.13.2"), LOGIN]))
    text = planner("plan", *app.given([ibm("3.0.0"), LOGIN]), kubeconfig=own.kubeconfig).out
    assert "its image changes" in text
