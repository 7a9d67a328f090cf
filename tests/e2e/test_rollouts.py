"""DaemonSets roll node by node, within their budget."""

import pytest

from planner.kube.conditions import moment
from planner.sandbox.behaviour import Behaviour
from tests.support.app import ending, last_words, messages, reasons, step_of, succeeded
from tests.support.manifests import V1, V2, config_map, daemonset, deployment, thing
from tests.support.observer import Observer, node_address
from tests.support.waiting import eventually


@pytest.mark.parametrize(("budget", "allowed"), [(1, 1), ("25%", 5), ("90%", 18)])
def test_the_budget_holds_and_each_pod_restarts_once(fleet, fleet_app, budget, allowed):
    app = fleet_app
    app.install([daemonset(V1, budget)])
    waves = step_of(app.plan([daemonset(V2, budget)]), "DaemonSet")["waves"]
    assert [len(wave) for wave in waves[:2]] == [1, allowed]
    assert sorted(node for wave in waves for node in wave) == fleet.nodes

    with Observer(app.cluster, app.namespace) as observer:
        app.install([daemonset(V2, budget)], "--soak", "0.5s")

    assert 1 <= observer.peak <= allowed
    assert observer.order[0] == waves[0][0]
    assert observer.restarts == dict.fromkeys(fleet.nodes, 1)
    assert set(app.images().values()) == {V2}
    live = app.get("DaemonSet", "agent")
    assert live["spec"]["updateStrategy"]["type"] == "RollingUpdate"
    assert live["spec"]["updateStrategy"]["rollingUpdate"]["maxUnavailable"] == budget
    assert app.diff([daemonset(V2, budget)]).code == 0


@pytest.mark.real_kubelets
def test_an_upgrade_a_restart_a_rollback_and_an_uninstall(app):
    first, second = [config_map(a="1"), daemonset(V1), deployment(V1)], [daemonset(V2), deployment(V2)]
    app.install(first)
    app.install(second)
    assert app.get("ConfigMap", "settings", "v1") is None

    with Observer(app.cluster, app.namespace) as observer:
        succeeded(app.run("restart"))
    assert (observer.peak, set(observer.restarts.values())) == (1, {1})
    assert app.diff(second).code == 0

    succeeded(app.run("rollback"))
    assert set(app.images().values()) == {V1}
    assert app.diff(first).code == 0
    assert [(r["operation"], r["outcome"]) for r in app.history()] == [
        (operation, "applied") for operation in ("install", "upgrade", "restart", "rollback")
    ]

    deleted = [e["object"]["kind"] for e in succeeded(app.run("uninstall")).events() if e["event"] == "wrote"]
    assert deleted[-1] == "ConfigMap"
    assert app.pods() == []
    assert not [
        item
        for kind in ("ConfigMap", "Secret")
        for item in app.cluster.list("v1", kind, app.namespace)
        if item["metadata"]["name"].startswith("planner.")
    ]


def test_a_pause_after_the_canary_rests_until_the_next_apply(app):
    app.install([daemonset(V1), config_map(old="1")])
    with Observer(app.cluster, app.namespace) as observer:
        paused = app.apply([daemonset(V2)], "--pause-after-canary")
        assert (paused.code, paused.events()[-1]["state"]) == (0, "Progressing")
        assert sorted(app.images().values()) == sorted([V1, V1, V2])
        assert app.get("ConfigMap", "settings", "v1"), "nothing is pruned while old pods run"
        status = app.status()
        assert status["state"] == "Progressing"
        assert "planner apply" in status["message"]
        assert "RolloutUnfinished" in reasons(app.diff([daemonset(V2)]).json())

        app.install([daemonset(V2)])
    assert observer.restarts == dict.fromkeys(app.images(), 1)
    assert [revision["outcome"] for revision in app.history()] == ["applied", "applied"]


def test_only_the_chosen_nodes_roll(app):
    app.install([daemonset(V1)])
    result = app.apply([daemonset(V2)], "--nodes", "kubernetes.io/hostname=node-02")
    assert (result.code, result.events()[-1]["state"]) == (0, "Progressing")
    assert app.images() == {"node-01": V1, "node-02": V2, "node-03": V1}

    succeeded(app.run("rollback"))
    assert set(app.images().values()) == {V1}
    assert app.get("DaemonSet", "agent")["spec"]["updateStrategy"]["type"] == "RollingUpdate"
    assert "matches no node" in app.apply([daemonset(V2)], "--nodes", "no=such").err


@pytest.mark.parametrize(
    ("flags", "spec"),
    [(("--rollout", "native"), {}), ((), {"updateStrategy": {"rollingUpdate": {"maxUnavailable": 0, "maxSurge": 1}}})],
    ids=["native", "surge"],
)
def test_the_controller_rolls_when_it_is_asked_to(sandbox, app, flags, spec):
    app.install([daemonset(V1, spec=spec)])
    before = len(sandbox.writes())
    app.install([daemonset(V2, spec=spec)], *flags)
    assert set(app.images().values()) == {V2}
    assert not [write for write in sandbox.writes()[before:] if write.resource == "pods"]


def test_what_planner_cannot_honour_is_blocked(app):
    surging = {"updateStrategy": {"rollingUpdate": {"maxUnavailable": 0, "maxSurge": 1}}}
    draining = {"planner.dev/drain": "true"}

    def release(image):
        return [daemonset(image, spec=surging), daemonset(image, name="fuse", annotations=draining)]

    app.install(release(V1))
    blockers = messages(app.plan(release(V2), "--pause-after-canary"), "blockers")
    assert "cannot stop part-way" in blockers
    assert "asks for draining" in blockers


def test_a_daemonset_that_declares_on_delete_is_staged(app):
    spec = {"updateStrategy": {"type": "OnDelete"}}
    app.install([daemonset(V1, spec=spec)])
    result = app.apply([daemonset(V2, spec=spec)])
    assert (result.code, result.events()[-1]["state"]) == (0, "Progressing")
    assert "still to restart: node-01, node-02, node-03" in last_words(result)
    assert set(app.images().values()) == {V1}

    assert app.run("restart", "--pause-after-canary").code == 0
    with Observer(app.cluster, app.namespace) as observer:
        succeeded(app.run("restart"))
    assert len(observer.restarts) == 2
    assert set(app.images().values()) == {V2}
    assert app.get("DaemonSet", "agent")["spec"]["updateStrategy"]["type"] == "OnDelete"


def test_min_ready_seconds_separate_the_nodes(app):
    spec = {"minReadySeconds": 2}
    app.install([daemonset(V1, spec=spec)])
    app.install([daemonset(V2, spec=spec)])
    created = sorted(moment(pod["metadata"]["creationTimestamp"], 0) for pod in app.pods())
    assert created[1] - created[0] >= 2
    assert created[2] - created[1] >= 2


def test_a_disruption_budget_narrows_the_window(fleet_app):
    app = fleet_app
    spec = {"selector": {"matchLabels": {"app": "agent"}}}
    budget = thing("policy/v1", "PodDisruptionBudget", "guard", namespace=app.namespace, spec=spec)
    app.install([daemonset(V1, "90%")])
    app.cluster.apply({**budget, "spec": spec | {"maxUnavailable": 0}}, manager="admin")
    assert "DisruptionBudget" in reasons(app.plan([daemonset(V2, "90%")]), "blockers")

    app.cluster.apply({**budget, "spec": spec | {"maxUnavailable": "15%"}}, manager="admin")
    with Observer(app.cluster, app.namespace) as observer:
        app.install([daemonset(V2, "90%")])
    assert observer.peak <= 3
    assert len(observer.restarts) == 20


def test_a_not_ready_node_that_spends_the_budget_must_be_skipped_by_name(sandbox, app):
    app.install([daemonset(V1)])
    sandbox.set_node_ready("node-02", False)
    blockers = app.plan([daemonset(V2)])["blockers"]
    assert [blocker["id"] for blocker in blockers] == ["skip-node:node-02"]
    assert blockers[0]["reason"] == "NodeBlocksRollout"
    assert app.apply([daemonset(V2)]).code == 2

    result = app.apply([daemonset(V2)], "--accept", "skip-node:node-02")
    assert (result.code, result.events()[-1]["state"]) == (0, "Progressing")
    assert "node-02" in last_words(result)
    assert app.images() == {"node-01": V2, "node-02": V1, "node-03": V2}
    assert app.get("DaemonSet", "agent")["spec"]["updateStrategy"]["type"] == "RollingUpdate"

    sandbox.set_node_ready("node-02", True)
    eventually(lambda: app.status()["state"] == "Ready")


def test_nodes_join_leave_and_die_in_mid_rollout(new_sandbox, app_on):
    sandbox = new_sandbox(6)
    app = app_on(sandbox)
    app.install([daemonset(V1, 2)])
    canary = step_of(app.plan([daemonset(V2, 2)]), "DaemonSet")["waves"][0][0]
    leaving, dying = [node for node in sandbox.nodes if node != canary][:2]
    stuck = sandbox.behave(Behaviour(ready=False), V2)
    running = app.start([daemonset(V2, 2)])
    next(event for event in running.events() if event["event"] == "nodes")
    sandbox.add_node("node-new")
    sandbox.remove_node(leaving)
    sandbox.set_node_ready(dying, False)
    stuck.clear()

    result = running.finish()
    assert (result.code, result.events()[-1]["state"]) == (0, "Progressing")
    assert dying in last_words(result)
    assert {node: image for node, image in app.images().items() if image != V2} == {dying: V1}
    assert "node-new" in app.images()


def test_a_node_whose_taint_would_keep_a_new_pod_away_keeps_the_old_one(app):
    app.install([daemonset(V1)])
    app.cluster.patch(node_address("node-03"), {"spec": {"taints": [{"key": "keep-out", "effect": "NoSchedule"}]}})
    try:
        assert "NodeTainted" in reasons(app.plan([daemonset(V2)]))
        result = app.apply([daemonset(V2)])
        assert result.code == 0
        assert ending(result) == (0, "NodesLeft")
        assert app.images() == {"node-01": V2, "node-02": V2, "node-03": V1}
    finally:
        app.cluster.patch(node_address("node-03"), {"spec": {"taints": None}})
