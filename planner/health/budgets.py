"""How many pods may be down: by a workload's strategy, and by PodDisruptionBudgets."""

from collections.abc import Sequence
from typing import NamedTuple

from planner.health.daemonset import NodeState
from planner.health.pods import is_available
from planner.health.related import RelatedObjects
from planner.kube.objects import Manifest, dig, labels_of, name_of
from planner.kube.selectors import selects


class DisruptionAllowance(NamedTuple):
    pods: int  # How many more healthy pods may go down now.
    budget: str  # The PodDisruptionBudget that says so.


def scaled(value: object, total: int, *, round_up: bool) -> int:
    """A number, or a percentage of the total. Anything else is the server's to reject, and counts as 0."""
    text = str(value)
    if not text.removesuffix("%").isdecimal():
        return 0
    if not text.endswith("%"):
        return int(text)
    return (int(text[:-1]) * total + (99 if round_up else 0)) // 100


def declared_budget(workload: Manifest) -> int | str:
    """Its maxUnavailable, as written or by default."""
    field, default = ("strategy", "25%") if workload["kind"] == "Deployment" else ("updateStrategy", 1)
    declared: int | str = dig(workload, "spec", field, "rollingUpdate", "maxUnavailable", default=default)
    return declared


def daemon_budget(daemonset: Manifest, nodes: int) -> int:
    return max(scaled(declared_budget(daemonset), nodes, round_up=True), 1)


def stateful_budget(statefulset: Manifest, replicas: int) -> int:
    """The controller rounds down, although the API's documentation says up."""
    return max(scaled(declared_budget(statefulset), replicas, round_up=False), 1)


def surges(daemonset: Manifest) -> bool:
    surge = dig(daemonset, "spec", "updateStrategy", "rollingUpdate", "maxSurge", default=0)
    return scaled(surge, 1, round_up=True) > 0


def deployment_budget(deployment: Manifest, replicas: int) -> int:
    strategy = dig(deployment, "spec", "strategy")
    if dig(strategy, "type") == "Recreate":
        return replicas
    down = scaled(declared_budget(deployment), replicas, round_up=False)
    surge = scaled(dig(strategy, "rollingUpdate", "maxSurge", default="25%"), replicas, round_up=True)
    return min(down if down or surge else 1, replicas)


def disruption_allowance(states: Sequence[NodeState], related: RelatedObjects) -> DisruptionAllowance | None:
    """The tightest budget. The server cannot work out most of them, since a DaemonSet has no scale."""
    allowances = []
    for budget in related.disruption_budgets:
        spec = budget["spec"]
        others = [pod for pod in related.neighbours if selects(spec.get("selector"), labels_of(pod))]
        expected = len(states) + len(others)
        healthy = sum(state.available for state in states) + sum(is_available(pod, 0, related.now) for pod in others)
        if "maxUnavailable" in spec:
            needed = max(expected - scaled(spec["maxUnavailable"], expected, round_up=True), 0)
        else:  # With neither field, the server allows no disruption.
            needed = scaled(spec.get("minAvailable", "100%"), expected, round_up=True)
        allowances.append(DisruptionAllowance(max(healthy - needed, 0), name_of(budget)))
    return min(allowances, default=None)
