"""A CSI node plugin is not restarted under a moving volume, and is not done until it has registered."""

import pytest

from planner.kube.objects import Address, name_of
from planner.sandbox.behaviour import Behaviour
from tests.support.app import last_words, reasons, step_of, succeeded
from tests.support.manifests import PAUSE, V1, V2, bound_volume, csi_driver, daemonset, deployment, thing
from tests.support.observer import Observer, is_up, node_address
from tests.support.waiting import eventually


@pytest.fixture
def driver(app):
    """A name of the test's own. Its cluster-scoped objects go when the test ends."""
    name = f"{app.namespace}.csi.example"
    yield name
    for api_version, kind in (("storage.k8s.io/v1", "VolumeAttachment"), ("v1", "PersistentVolume")):
        for item in app.cluster.list(api_version, kind):
            if name in str(item["spec"]):
                app.cluster.delete(Address.of(item), uid=item["metadata"]["uid"])
    if found := app.cluster.get(Address.of(csi_driver(name))):
        app.cluster.delete(Address.of(found), uid=found["metadata"]["uid"])


def plugin(driver, image, **options):
    return [csi_driver(driver), daemonset(image, driver=driver, **options)]


def use_volume(app, driver, node):
    """A Deployment whose pod, on this node for a start, has one of the driver's volumes attached."""
    preferred = {
        "weight": 100,
        "preference": {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]},
    }
    user = deployment(
        name="user",
        affinity={"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [preferred]}},
        volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": app.namespace}}],
    )
    user["metadata"]["namespace"] = app.namespace
    for manifest in (*bound_volume(app.namespace, driver, app.namespace), user):
        app.cluster.apply(manifest, manager="tenant")
    eventually(lambda: any(is_up(pod) for pod in app.pods("user")))


def stuck_detaching(sandbox, driver, node):
    spec = {"attacher": driver, "nodeName": node, "source": {"persistentVolumeName": "old-volume"}}
    attachment = sandbox.cluster.create(thing("storage.k8s.io/v1", "VolumeAttachment", f"held-{driver}", spec=spec))
    eventually(lambda: sandbox.cluster.get(Address.of(attachment))["metadata"].get("finalizers"))
    hold = sandbox.hold_attachments(driver=driver)
    sandbox.cluster.delete(Address.of(attachment), uid=attachment["metadata"]["uid"])
    return hold


def test_a_ready_pod_that_is_absent_from_the_csi_node_is_not_done(sandbox, app, driver):
    app.install(plugin(driver, V1))
    sandbox.behave(Behaviour(registers=False), V2)
    result = app.apply(plugin(driver, V2), "--timeout", "6s")
    assert result.code == 3
    assert f"{driver} is not in the node's CSINode" in last_words(result)
    assert len({node for event in result.events() for node in event.get("nodes", ())}) == 1
    assert set(app.images().values()) == {V1}


def test_a_node_waits_for_an_attachment_that_a_finalizer_holds(sandbox, app, driver):
    app.install(plugin(driver, V1))
    hold = stuck_detaching(sandbox, driver, "node-01")
    writes = len(sandbox.writes())
    running = app.start(plugin(driver, V2))
    next(event for event in running.events() if "node-01 waits" in event["message"])
    assert app.images() == {"node-01": V1, "node-02": V2, "node-03": V2}

    hold.clear()
    succeeded(running.finish())
    assert not [write for write in sandbox.writes()[writes:] if write.resource == "volumeattachments"]


def test_an_attachment_that_has_long_been_stuck_blocks_the_plan(sandbox, app, driver):
    app.install(plugin(driver, V1))
    stuck_detaching(sandbox, driver, "node-01")
    blockers = eventually(lambda: app.plan(plugin(driver, V2), "--timeout", "1s")["blockers"])
    assert [blocker["id"] for blocker in blockers] == ["skip-node:node-01"]

    result = app.apply(plugin(driver, V2), "--accept", "skip-node:node-01")
    assert (result.code, result.events()[-1]["state"]) == (0, "Progressing")
    assert app.images()["node-01"] == V1
    assert app.get("DaemonSet", "agent")["spec"]["updateStrategy"]["type"] == "OnDelete"


def test_a_plugin_whose_restart_breaks_mounts_is_drained_first(sandbox, app, driver):
    drained = {"annotations": {"planner.dev/drain": "true"}}
    app.install(plugin(driver, V1, **drained))
    use_volume(app, driver, "node-01")
    user = app.pods("user")[0]
    home = user["spec"]["nodeName"]
    old_plugin = next(name_of(pod) for pod in app.pods() if pod["spec"]["nodeName"] == home)
    cordoned = next(node for node in sandbox.nodes if node != home)
    app.cluster.patch(node_address(cordoned), {"spec": {"unschedulable": True}}, manager="admin")
    try:
        assert step_of(app.plan(plugin(driver, V2, **drained)), "DaemonSet")["waves"][0] != [home]
        writes = len(sandbox.writes())
        app.install(plugin(driver, V2, **drained))
        order = [(write.subresource or write.verb, write.name) for write in sandbox.writes()[writes:]]
        assert (
            order.index(("patch", home))
            < order.index(("eviction", name_of(user)))
            < order.index(("delete", old_plugin))
        )
        closed = {name_of(node) for node in app.cluster.list("v1", "Node") if node["spec"].get("unschedulable")}
        assert closed == {cordoned}, "only our own cordons are undone"
    finally:
        app.cluster.patch(node_address(cordoned), {"spec": {"unschedulable": None}})


@pytest.mark.parametrize("command", ["rollback", "uninstall"])
def test_the_cordon_of_a_halted_drain_goes_with_the_bad_plugin(app, driver, command):
    def cordoned():
        return [name_of(node) for node in app.cluster.list("v1", "Node") if node["spec"].get("unschedulable")]

    app.install(plugin(driver, V1))
    bad = plugin(driver, f"{PAUSE}:unpullable", annotations={"planner.dev/drain": "true"})
    assert app.apply(bad, "--grace", "0s", "--on-failure", "halt").code == 3
    assert len(cordoned()) == 1
    succeeded(app.run(command))
    assert cordoned() == []


def test_drains_keep_within_a_disruption_budget(fleet_app):
    app, driver = fleet_app, f"{fleet_app.namespace}.csi.example"
    drained = {"annotations": {"planner.dev/drain": "true"}, "budget": "90%"}
    spec = {"selector": {"matchLabels": {"app": "agent"}}, "maxUnavailable": 3}
    guard = thing("policy/v1", "PodDisruptionBudget", "guard", spec=spec)
    app.install([guard, *plugin(driver, V1, **drained)])
    with Observer(app.cluster, app.namespace) as observer:
        app.install([guard, *plugin(driver, V2, **drained)])
    assert observer.peak <= 3
    succeeded(app.run("uninstall"))


def test_uninstall_is_blocked_and_the_plan_warns_while_volumes_need_the_driver(sandbox, app, driver):
    app.install(plugin(driver, V1))
    use_volume(app, driver, "node-01")
    result = app.run("uninstall", "--accept", "*")
    assert result.code == 2
    assert app.namespace in result.err
    assert len(app.pods()) == 3

    sandbox.set_node_ready(app.pods("user")[0]["spec"]["nodeName"], False)
    assert "VolumeStuck" in reasons(app.plan(plugin(driver, V2, budget=2)))
