"""A canary must mount and unmount a volume before a second node is touched. tests/real_nodes has real kubelets."""

import random
import signal

from planner.kube.objects import Address, name_of, uid_of
from planner.sandbox.behaviour import Behaviour
from tests.support.app import checked, last_words, reasons, restored, succeeded
from tests.support.manifests import V1, V2, V3, config_map, deployment, thing
from tests.support.observer import Observer
from tests.support.storage import cordoned, nodes_of, said
from tests.support.waiting import eventually

DRAINED = {"annotations": {"planner.dev/drain": "true"}}
OFF = {"volumeCheck": "off"}


def controller(storage, image):
    arguments = ["--csi-address=/csi/csi.sock", f"--driver={storage.driver}"]
    return deployment(image, name="provisioner", container={"args": arguments})


def cause(result):
    return result.events()[-1].get("cause")


def test_a_good_upgrade_is_proved_and_a_plugin_that_cannot_mount_reaches_one_node(sandbox, app, storage):
    app.install(storage.release(V1, budget=3))
    assert "StorageNotProved" in reasons(app.plan(storage.release(V2))), "no volume of the class is bound yet"
    storage.use("node-01")

    plan = app.plan(storage.release(V2, budget=3))
    (baseline,) = plan["phases"][0]["steps"]
    assert (baseline["action"], baseline["node"], plan["storageNotProved"]) == ("check", "node-02", [])
    writes, result = len(sandbox.writes()), app.install(storage.release(V2, budget=3))
    order = [(write.verb, write.resource) for write in sandbox.writes()[writes:]]
    assert order.index(("delete", "jobs")) < order.index(("patch", "daemonsets")), "the baseline comes first"
    assert said(result).index("StorageProved") < said(result).index("ReplacingPods")
    assert "not proved" not in last_words(result)
    assert storage.left_by_checks() == []

    sandbox.behave(Behaviour(mounts=False), V3)
    with Observer(app.cluster, app.namespace) as observer:
        result = app.apply(storage.release(V3, budget=3), "--grace", "2s")
    assert (restored(app, result), cause(result), observer.order) == (True, "VolumeCheckFailed", ["node-02"])
    assert "rpc error" in result.events()[-1]["message"]
    assert storage.left_by_checks() == []


def test_the_secret_of_a_class_is_hidden_from_the_drivers_error(sandbox, app, storage):
    prefix, quoted = "csi.storage.k8s.io/node-publish-secret", "simulated failure to mount"
    storage.storage_class["parameters"] = {f"{prefix}-name": "login", f"{prefix}-namespace": "${pvc.namespace}"}
    app.cluster.apply(thing("v1", "Secret", "login", namespace=app.namespace, stringData={"password": quoted}))
    app.install(storage.release(V1))
    storage.use("node-01")
    sandbox.behave(Behaviour(mounts=False), V2)
    result = app.apply(storage.release(V2), "--grace", "2s")
    assert "rpc error: code = Internal desc = (hidden)" in last_words(result)
    assert quoted not in result.out + result.err + str(app.history())


def test_a_plugin_that_cannot_unmount_reaches_one_node_and_its_drain_does_not_wait_for_that(sandbox, app, storage):
    app.install(storage.release(V1, **DRAINED))
    storage.use("node-01")
    sandbox.behave(Behaviour(unmounts=False), V2)
    result = app.apply(storage.release(V2, **DRAINED), "--grace", "5s")
    assert (restored(app, result), cause(result), nodes_of(result, "ReplacingPods")) == (True, "VolumeCheckFailed", [])
    assert "planner-check-" in last_words(result)
    assert "kubectl logs" in last_words(result)
    assert (storage.left_by_checks(), cordoned(app.cluster)) == ([], set())


def test_a_canary_that_had_no_check_is_tried_again_once_there_is_one(sandbox, app, storage):
    app.install(storage.release(V1))
    sandbox.behave(Behaviour(mounts=False), V2)
    assert "storage not proved" in last_words(app.apply(storage.release(V2), "--pause-after-canary"))
    storage.use("node-03")
    result = app.apply(storage.release(V2), "--grace", "2s")
    assert (restored(app, result), cause(result), nodes_of(result, "ReplacingPods")) == (True, "VolumeCheckFailed", [])


def test_a_new_input_in_mid_trial_does_not_pass_for_proved_where_no_old_pod_is_left(sandbox, app, storage):
    one = {"nodeSelector": {"kubernetes.io/hostname": "node-01"}}
    app.install(storage.release(V1, **one))
    storage.use("node-01")
    running = app.start(storage.release(V2, **one), "--check-command", "sleep 600")
    next(event for event in running.events() if event["reason"] == "RunningCheck")
    running.send_signal(signal.SIGINT)
    assert running.finish().code == 3
    assert "StorageNotProved" in reasons(app.plan(storage.release(V2, config_map(), **one)))


def test_after_a_halt_the_broken_canary_is_failed_and_tried_against_its_first_baseline(sandbox, app, storage):
    app.install(storage.release(V1))
    storage.use("node-01")
    halt = ("--grace", "2s", "--on-failure", "halt")
    another_plugin, an_unrelated_edit = (f"{V3}-nomount",), (f"{V3}-nomount", config_map())
    for given in ((f"{V2}-nomount",), another_plugin, an_unrelated_edit):
        assert cause(app.apply(storage.release(*given), *halt)) == "VolumeCheckFailed"
    assert sum("nomount" in image for image in app.images().values()) == 1
    assert (app.status()["state"], app.status()["reason"]) == ("Failed", "Halted")
    back = succeeded(app.run("rollback"))
    assert [event for event in back.events() if "baseline" in event["message"]] == []
    assert "StorageProved" in {event["reason"] for event in back.events()}


def test_a_rerun_still_blames_a_mount_that_halted_the_run(sandbox, app, storage):
    app.install(storage.release(V1, keys=OFF))
    storage.use("node-01")
    sandbox.behave(Behaviour(mounts=False), V2)
    release = storage.release(V2, keys=OFF)
    assert app.apply(release, "--nodes", "kubernetes.io/hostname=node-01").code == 0
    (user,) = app.pods("user")
    app.cluster.delete(Address.of(user), uid=uid_of(user))
    failures = ("v1", "Event", app.namespace)
    eventually(lambda: any(each["count"] > 2 for each in app.cluster.list(*failures, fields="reason=FailedMount")))
    result = app.apply(release, "--grace", "2s", "--soak", "10s", "--check-command", "true")
    assert (restored(app, result), cause(result), nodes_of(result, "ReplacingPods")) == (True, "MountFailing", [])


def test_storage_that_was_broken_before_stops_no_upgrade(sandbox, app, storage):
    app.install(storage.release(V1))
    storage.use("node-01")
    for image in (V1, V2):
        sandbox.behave(Behaviour(mounts=False), image)
    still_broken = app.install(storage.release(V2), "--grace", "5s")
    assert len(nodes_of(still_broken, "ReplacingCanary")) == 2, "one broken node would not show that"
    assert "storage not proved" in last_words(still_broken)

    mended = app.install(storage.release(V3), "--grace", "5s")
    assert {"StorageBrokenBefore", "StorageProved"} <= set(said(mended))
    assert "not proved" not in last_words(mended)


def test_a_node_that_an_earlier_change_broke_does_not_excuse_the_next_bad_plugin(sandbox, app, storage):
    app.install(storage.release(V1))
    storage.use("node-01")
    for image in (V2, V3):
        sandbox.behave(Behaviour(mounts=False), image)
    assert app.apply(storage.release(V2), "--grace", "5s", "--on-failure", "halt").code == 3
    result = app.apply(storage.release(V3), "--grace", "5s")
    assert (restored(app, result), cause(result), nodes_of(result, "ReplacingPods")) == (True, "VolumeCheckFailed", [])


def test_a_controller_that_cannot_provision_is_restored_and_a_quota_is_no_failure(sandbox, app, storage):
    good, bad = (controller(storage, f"example.test/provisioner:{tag}") for tag in ("v1", "v2"))
    app.install(storage.release(V1, good))
    storage.use("node-01")
    sandbox.behave(Behaviour(provisions=False), "provisioner:v2")
    assert app.apply(storage.release(V1, bad), "--grace", "5s", "--on-failure", "halt").code == 3
    assert app.status()["reason"] == "Halted", "its pods are healthy, and that proves nothing"
    edited = storage.release(V1, bad, config_map())
    assert cause(app.apply(edited, "--grace", "5s", "--on-failure", "halt")) == "VolumeCheckFailed"
    result = app.apply(edited, "--grace", "5s")
    assert (restored(app, result), cause(result)) == (True, "VolumeCheckFailed")

    quota = thing("v1", "ResourceQuota", "few", namespace=app.namespace, spec={"hard": {"count/jobs.batch": "0"}})
    app.cluster.apply(quota)
    result = app.install(storage.release(V2, good))
    assert "StorageNotProved" in said(result)
    assert "storage not proved" in last_words(result)


def test_the_same_command_finishes_after_kills_and_nothing_is_left(app, storage):
    app.install(storage.release(V1))
    storage.use("node-01")
    dice = random.Random(1)
    with Observer(app.cluster, app.namespace) as observer:
        for purpose in ("baseline", "canary"):
            running = app.start(storage.release(V2))
            events = (event for event in running.events() if f"({purpose})" in event["message"])
            for _ in range(dice.randint(1, 2)):
                next(events)
            running.kill()
            running.wait()
            lease = app.get("Lease", "planner.release.app", "coordination.k8s.io/v1")
            app.cluster.delete(Address.of(lease), uid=uid_of(lease))
        assert len(observer.order) == 1
        result = app.install(storage.release(V2))
    assert nodes_of(result, "ReplacingCanary") == [], "the canary's trial goes on"
    assert set(observer.restarts.values()) == {1}
    assert storage.left_by_checks() == []


def test_with_an_image_a_mount_is_held_across_the_restart(sandbox, app, storage):
    keys = {"volumeCheck": "image: example.test/shell:v1"}
    app.install(storage.release(V1, keys=keys))
    storage.use("node-01")
    running = app.start(storage.release(V2, keys=keys), "--on-failure", "halt")
    next(event for event in running.events() if event["reason"] == "ReplacingCanary")
    with sandbox.behave(Behaviour(crash_after=0), "shell:v1"):
        result = checked(running.finish())
    assert (result.code, cause(result)) == (3, "VolumeCheckFailed")
    assert "before the restart" in last_words(result)
    again = app.install(storage.release(V2, keys=keys))
    assert len(nodes_of(again, "ReplacingCanary")) == 1, "the halt ended the hold, so another node must show it"
    assert storage.left_by_checks() == []


def test_without_the_check_a_drain_strands_no_workload(sandbox, app, storage):
    app.install(storage.release(V1, keys=OFF, budget=3, **DRAINED))
    for node in sandbox.nodes:
        storage.use(node, f"user-{node}")
    sandbox.behave(Behaviour(mounts=False), V2)
    result = app.apply(storage.release(V2, keys=OFF, budget=3, **DRAINED), "--grace", "3s")
    assert (restored(app, result), cause(result)) == (True, "MountFailing")
    assert all(storage.runs(f"user-{node}") for node in sandbox.nodes)
    assert cordoned(app.cluster) == set()


def test_the_next_node_is_drained_only_when_what_was_evicted_runs_again_even_after_a_kill(sandbox, app, storage):
    app.install(storage.release(V1, keys=OFF, budget=3, **DRAINED))
    storage.use("node-01")
    storage.use("node-02", "second")
    storage.use("node-03", "third")
    evicted, release = uid_of(app.pods("user")[0]), storage.release(V2, keys=OFF, budget=3, **DRAINED)
    with sandbox.behave(Behaviour(start_delay=3600), "user:v1"):
        running = app.start(release)
        eventually(lambda: app.images().get("node-01") == V2 and not cordoned(app.cluster))
        running.terminate()
        assert nodes_of(running.finish(), "Draining") == ["node-01"]
        result = app.apply(release, "--timeout", "4s")
        assert (result.code, nodes_of(result, "Draining")) == (3, [])
    succeeded(app.apply(release))
    assert evicted not in map(uid_of, app.pods("user"))
    marked = [
        name_of(node)
        for node in app.cluster.list("v1", "Node")
        if "planner.dev" in str(node["metadata"]["annotations"])
    ]
    assert marked == []
