import pytest

from planner.health.budgets import daemon_budget, deployment_budget, disruption_allowance, stateful_budget, surges
from planner.health.daemonset import NodeState
from tests.health.objects import pod, related, thing, workload


def rolling(**limits):
    return {"rollingUpdate": limits}


@pytest.mark.parametrize(
    ("declared", "nodes", "expected"),
    [(None, 20, 1), (3, 20, 3), ("25%", 20, 5), ("90%", 20, 18), ("10%", 21, 3), ("1%", 3, 1), (0, 20, 1)],
)
def test_a_daemonsets_percentage_rounds_up(declared, nodes, expected):
    assert daemon_budget(workload("DaemonSet", {"updateStrategy": rolling(maxUnavailable=declared)}), nodes) == expected


@pytest.mark.parametrize(("surge", "expected"), [(None, False), (0, False), ("0%", False), (1, True), ("1%", True)])
def test_surge(surge, expected):
    assert surges(workload("DaemonSet", {"updateStrategy": rolling(maxSurge=surge)})) is expected


@pytest.mark.parametrize(
    ("strategy", "replicas", "expected"),
    [
        ({}, 3, 0),
        ({}, 7, 1),
        ({"type": "Recreate"}, 3, 3),
        (rolling(maxUnavailable=9), 3, 3),
        (rolling(maxUnavailable="10%", maxSurge=0), 3, 1),
    ],
)
def test_a_deployments_percentage_rounds_down(strategy, replicas, expected):
    assert deployment_budget(workload("Deployment", {"strategy": strategy}), replicas) == expected


@pytest.mark.parametrize(("declared", "expected"), [(None, 1), (3, 3), ("50%", 2), ("10%", 1)])
def test_a_statefulsets_percentage_rounds_down_to_no_less_than_one(declared, expected):
    assert stateful_budget(workload("StatefulSet", {"updateStrategy": rolling(maxUnavailable=declared)}), 5) == expected


def budget(name="pdb", **spec):
    return thing("policy/v1", "PodDisruptionBudget", {"selector": {"matchLabels": {"app": "x"}}, **spec}, name=name)


def states(down):
    return [NodeState(name=str(number), available=number >= down) for number in range(10)]


BUDGETS = {
    "maxUnavailable": ({"maxUnavailable": 3}, 0, [], 3),
    "less those that are down": ({"maxUnavailable": 3}, 2, [], 1),
    "never more than are up": ({"maxUnavailable": 99}, 2, [], 8),
    "neither field allows none": ({}, 0, [], 0),
    "never negative": ({"maxUnavailable": 1}, 4, [], 0),
    "maxUnavailable rounds up": ({"maxUnavailable": "11%"}, 0, [], 2),
    "minAvailable rounds up": ({"minAvailable": "81%"}, 0, [], 1),
    "a well neighbour helps": ({"minAvailable": 10}, 0, [pod(labels={"app": "x"})], 1),
    "an unwell neighbour counts": ({"maxUnavailable": 1}, 0, [pod(ready=False, labels={"app": "x"})], 0),
    "a stranger does not": ({"maxUnavailable": 1}, 0, [pod(ready=False, labels={"app": "y"})], 1),
}


@pytest.mark.parametrize(("spec", "down", "neighbours", "expected"), BUDGETS.values(), ids=BUDGETS)
def test_disruption_budget(spec, down, neighbours, expected):
    around = related(disruption_budgets=[budget(**spec)], neighbours=neighbours)
    assert disruption_allowance(states(down), around) == (expected, "pdb")


def test_the_tightest_disruption_budget_rules():
    budgets = [budget("loose", maxUnavailable=5), budget("tight", minAvailable=8)]
    assert disruption_allowance(states(0), related(disruption_budgets=budgets)) == (2, "tight")
    assert disruption_allowance(states(0), related()) is None
