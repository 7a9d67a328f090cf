"""Which nodes' pods to replace next. The plan's waves and the running rollout both come from here."""

from collections.abc import Sequence
from dataclasses import dataclass

from planner.health.daemonset import NodeState


@dataclass(frozen=True, slots=True, kw_only=True)
class Limits:
    budget: int
    allowance: int | None = None  # What PodDisruptionBudgets still allow.
    skipped: frozenset[str] = frozenset()
    chosen: frozenset[str] | None = None
    damaged: frozenset[str] = frozenset()


def due(states: Sequence[NodeState], limits: Limits) -> list[NodeState]:
    """The nodes whose old pod this run is to replace, in order: zone by zone, fewest volumes first."""
    return sorted(
        (
            state
            for state in states
            if state.is_old and state.alive and not state.stranded and is_in_scope(state, limits)
        ),
        key=lambda state: (state.zone, state.volumes, state.name),
    )


def is_in_scope(state: NodeState, limits: Limits) -> bool:
    return state.name not in limits.skipped and (limits.chosen is None or state.name in limits.chosen)


def unavailable(states: Sequence[NodeState], limits: Limits) -> list[NodeState]:
    """Every node that the budget is spent on, whatever took it down."""
    return [state for state in states if not state.available and state.name not in limits.skipped]


def room(states: Sequence[NodeState], limits: Limits) -> int:
    left = limits.budget - len(unavailable(states, limits))
    return max(left if limits.allowance is None else min(left, limits.allowance), 0)


def on_trial(states: Sequence[NodeState], limits: Limits) -> list[NodeState]:
    """The nodes that have or await a new pod, and whose fate will say whether it is good."""
    return [
        state
        for state in states
        if state.alive and not state.is_old and state.name not in limits.skipped and state.name not in limits.damaged
    ]


def to_replace(states: Sequence[NodeState], limits: Limits, *, proven: bool, held: bool) -> list[NodeState]:
    """`proven`: a canary has passed. `held`: no healthy pod may go now, as when a new one has just relapsed."""
    waiting = due(states, limits)
    broken = [state for state in waiting if not state.ready]
    healthy = [state for state in waiting if state.ready and state.transfer is None]
    if held:
        return broken
    if proven:
        return broken + healthy[: room(states, limits)]
    if on_trial(states, limits) or broken:
        return broken
    return sorted(healthy, key=lambda state: state.volumes)[: min(room(states, limits), 1)]
