"""Which nodes' pods to replace next. Both a plan's waves and a running rollout come from here."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from planner.health.canary import Canary, Trial
from planner.health.daemonset import NodeState
from planner.kube.objects import uid_of
from planner.rollout.policy import Policy


@dataclass(frozen=True, slots=True, kw_only=True)
class Limits:
    """The budgets at one moment, and the nodes that the policy sets apart."""

    budget: int
    allowance: int | None = None  # How many more pods the PodDisruptionBudgets let go down.
    skipped: frozenset[str] = frozenset()
    chosen: frozenset[str] | None = None
    unhealthy_before: frozenset[str] = frozenset()
    spared: frozenset[str] = frozenset()
    use: Mapping[str, int] = field(default_factory=dict)
    preferred: frozenset[str] = frozenset()  # They go before all others, as does a node that has had its baseline.


def limits_of(policy: Policy, budget: int) -> Limits:
    return Limits(
        budget=budget,
        skipped=policy.skipped,
        chosen=policy.chosen,
        unhealthy_before=policy.unhealthy_before,
        spared=policy.spared,
        use=policy.use,
        preferred=frozenset(canary.node for canary in policy.canaries),
    )


def with_failed_as_old(states: list[NodeState], policy: Policy) -> list[NodeState]:
    if not policy.failed:
        return states
    return [replace(s, updated=False) if s.pod and uid_of(s.pod) in policy.failed else s for s in states]


def due(states: Sequence[NodeState], limits: Limits) -> list[NodeState]:
    """Returns the nodes whose old pod is to be replaced, in order: zone by zone, the least used first."""
    reachable = (state for state in states if state.is_old and state.alive and not state.blocked_by_taint)
    return sorted(
        (state for state in reachable if is_in_scope(state, limits) and not is_spared(state, limits)),
        key=lambda state: (state.name not in limits.preferred, state.zone, use_of(state, limits), state.name),
    )


def use_of(state: NodeState, limits: Limits) -> int:
    """The attachments are up to date. The pods, which are all that some drivers have, were counted for the plan."""
    return max(state.volumes, limits.use.get(state.name, 0))


def is_in_scope(state: NodeState, limits: Limits) -> bool:
    return state.name not in limits.skipped and (limits.chosen is None or state.name in limits.chosen)


def is_spared(state: NodeState, limits: Limits) -> bool:
    return bool(limits.spared and state.pod and uid_of(state.pod) in limits.spared)


def unavailable(states: Sequence[NodeState], limits: Limits) -> list[NodeState]:
    """Returns every node that counts against the budget, whatever took it down."""
    return [state for state in states if not state.available and state.name not in limits.skipped]


def room(states: Sequence[NodeState], limits: Limits) -> int:
    """Returns how many more healthy pods may go down."""
    left = limits.budget - len(unavailable(states, limits))
    return max(left if limits.allowance is None else min(left, limits.allowance), 0)


def tried(canaries: Iterable[Canary], states: Sequence[NodeState], limits: Limits) -> list[tuple[Canary, NodeState]]:
    """Returns the canaries whose node has or awaits the pod that planner started there.

    One on a node that `chosen` leaves out does not count: whoever chooses nodes means that they differ from the rest.
    """
    replaced = {canary.node: canary for canary in canaries if canary.old_pod}
    found = ((replaced[state.name], state) for state in states if state.name in replaced)
    return [
        (canary, state)
        for canary, state in found
        if state.alive
        and not state.is_old
        and is_in_scope(state, limits)
        and (canary.pod is None or (state.pod is not None and uid_of(state.pod) == canary.pod))
    ]


def proven_pools(canaries: Iterable[Canary], states: Sequence[NodeState], limits: Limits) -> set[str]:
    passed = (Trial.PASSED, Trial.STORAGE_NOT_PROVED)
    return {state.pool for canary, state in tried(canaries, states, limits) if canary.trial in passed}


def fit_canaries(waiting: Sequence[NodeState], limits: Limits, proven: Collection[str]) -> list[NodeState]:
    """Returns those of the due nodes that could be the canary of a pool that needs one, the best first."""

    def rank(state: NodeState) -> tuple[object, ...]:
        # A node that was failing before is not blamed if it fails again, and one that is leaving may not last.
        is_poor = state.name in limits.unhealthy_before or state.passing is not None
        return is_poor, state.name not in limits.preferred, state.pool, use_of(state, limits)

    return sorted((state for state in waiting if state.pool not in proven and _may_go(state)), key=rank)


def to_replace(
    states: Sequence[NodeState], limits: Limits, *, proven: Collection[str], is_stopped: bool
) -> list[NodeState]:
    """Returns the nodes whose pod may be replaced now.

    `proven` has the pools whose canary has passed. While `is_stopped`, as during a canary's trial or after a new pod
    has restarted, no healthy pod may go.
    """
    waiting = due(states, limits)
    broken = [state for state in waiting if not state.ready]
    if is_stopped:
        return broken
    if canaries := fit_canaries(waiting, limits, proven):
        set_apart = limits.skipped | limits.unhealthy_before
        is_starting = any(s.alive and not s.is_old and not s.available and s.name not in set_apart for s in states)
        return broken if broken or is_starting else canaries[: min(room(states, limits), 1)]
    return broken + list(filter(_may_go, waiting))[: room(states, limits)]


def _may_go(state: NodeState) -> bool:
    return state.ready and state.pending_attachment is None
