"""A forecast of a DaemonSet's rollout: which nodes go in which order, and which nodes are in the way."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from planner.findings import Blocker, Finding, Notice
from planner.health.budgets import daemon_budget, declared_budget, disruption_allowance
from planner.health.canary import Trial
from planner.health.csi import DRIVER_ANNOTATION
from planner.health.daemonset import NodeState, as_placed, failing_alone, is_awaited, node_states
from planner.health.related import RelatedObjects
from planner.health.revisions import current_revision
from planner.kube.objects import Manifest, Ref
from planner.kube.strategy import is_held, is_on_delete
from planner.plan.basis import Basis
from planner.plan.steps import NodeWave, Rollout
from planner.reasons import Reason
from planner.release.model import Paused
from planner.rollout.policy import Policy
from planner.rollout.schedule import (
    Limits,
    due,
    fit_canaries,
    is_in_scope,
    is_spared,
    limits_of,
    room,
    to_replace,
    tried,
    unavailable,
    with_failed_as_old,
)
from planner.wording import counted, duration, listed

_LONG_STUCK = 300.0


def plan_node_waves(
    rollout: Rollout, daemonset: Manifest, live: Manifest, related: RelatedObjects, basis: Basis, *, drains: bool
) -> tuple[Rollout, list[Finding]]:
    """Returns the rollout with its waves and the rest of its policy. `daemonset` is as the server will store it."""
    ref, settings = Ref.of(live), basis.settings
    matching = node_states(live, related, None)
    placed = as_placed(matching, live, related)
    unwanted = {state.name for state in matching} - {state.name for state in placed}
    revision = current_revision(daemonset, related)
    states = [
        s for s in node_states(daemonset, related, revision, None, rollout.policy.canary_by) if s.name not in unwanted
    ]
    # The rollout waits until these have left or come up, so they are in nobody's way.
    passing = {s.name: s.passing for s in states if is_awaited(s, related.now, settings.timeout)}
    states = with_failed_as_old([state for state in states if state.name not in passing], rollout.policy)
    budget = daemon_budget(daemonset, sum(state.alive and not state.blocked_by_taint for state in states))
    policy = replace(
        rollout.policy,
        skipped=frozenset(state.name for state in states if settings.skips(state.name)),
        unhealthy_before=_unhealthy_before(live, placed, related, revision, basis),
        drain_driver=related.driver if drains else None,
        use=basis.storage[ref].use if ref in basis.storage else {},
        # Pods of the earlier template that still run are all the proof that a restore needs.
        trusted_pools=frozenset(s.pool for s in states if s.updated and s.alive and basis.intent.is_restore),
    )
    obstacles = dict(_obstacles(states, limits_of(policy, budget), related, settings.timeout, ref.name))
    waived = {node for node, blocker in obstacles.items() if settings.accepts(blocker.id)}
    policy = replace(policy, skipped=policy.skipped | waived)
    # The waves show the way forward, in which every blocker has been waived.
    limits = replace(limits_of(policy, budget), skipped=policy.skipped | obstacles.keys())
    waves, at_once, tightest = _waves(states, limits, related, policy)

    stalls = list(obstacles.values())
    if tightest and not at_once and any(state.ready for state in due(states, limits)):
        message = f"PodDisruptionBudget {tightest} allows none of the pods of {ref} to go down, so it cannot roll"
        remedy = "loosen the budget, or fix the pods that it counts as down"
        stalls.append(Blocker(Reason.DISRUPTION_BUDGET, f"{message}; {remedy}"))
    # A restore that will stall has still replaced the broken pods by then, which is better than not to begin.
    findings: list[Finding] = [Notice(b.reason, b.message) if basis.intent.is_restore else b for b in stalls]
    findings += _cautions(states, limits, ref.name, related)
    findings += _pools_without_canary(states, limits, waves, policy, ref.name)
    for node, state in passing.items():
        message = f"{node} {state and state.description}; the rollout of {ref.name} waits for up to"
        findings.append(Notice(Reason.NODE_PASSING, f"{message} {duration(settings.timeout)} for that to end"))
    if drains and not related.driver:
        message = f"{ref} asks for draining, but it is no CSI node plugin that planner recognises"
        remedy = f"annotate it {DRIVER_ANNOTATION}: NAME, or drain the nodes yourself and roll them with --nodes"
        findings.append(Blocker(Reason.DRIVER_UNKNOWN, f"{message}, so its volumes' users cannot be found; {remedy}"))
    if policy.pause_after_canary and is_on_delete(daemonset):
        message = f"{ref} declares OnDelete, so only another `planner restart` rolls the rest"
        findings.append(Notice(Reason.PODS_NOT_RESTARTED, message))

    rolled = {name for wave in waves for name in wave.nodes}
    left = [state for state in states if state.is_old and state.name not in rolled]
    wanted = [state for state in left if state.alive and not is_spared(state, limits)]
    forecast = replace(
        rollout,
        pods=len(rolled),
        at_once=at_once,
        budget=f"PodDisruptionBudget {tightest}" if tightest else f"maxUnavailable {declared_budget(daemonset)}",
        policy=policy,
        waves=tuple(waves),
        left=tuple(state.name for state in left),
        unreachable=tuple(state.name for state in wanted if state.blocked_by_taint or state.name in policy.skipped),
        stays_held=any(state.alive for state in left),
    )
    return forecast, findings


def _obstacles(
    states: Sequence[NodeState], limits: Limits, related: RelatedObjects, timeout: float, name: str
) -> Iterator[tuple[str, Blocker]]:
    def blocker(node: str, message: str) -> tuple[str, Blocker]:
        return node, Blocker(Reason.NODE_BLOCKS_ROLLOUT, message, f"skip-node:{node}")

    waiting = [state for state in due(states, limits) if state.ready]
    dead = [state.name for state in states if not state.alive and state.name not in limits.skipped]
    down = [state for state in unavailable(states, limits) if state.alive and state.is_old]
    passed_over = [state for state in down if state.blocked_by_taint or not is_in_scope(state, limits)]
    is_spent = bool(waiting) and len(dead) + len(passed_over) >= limits.budget
    for state in passed_over if is_spent else ():
        remedy = "Remove the node's taint" if state.blocked_by_taint else "Let --nodes choose it too"
        yield blocker(
            state.name,
            f"the pod on {state.name} is not available and counts against the budget of {limits.budget}, so the "
            f"rollout of {name} would stall. {remedy}, or skip it: it then keeps that pod and is not counted",
        )
    for node in dead if is_spent else ():
        yield blocker(
            node,
            f"{node} is NotReady and counts against the budget of {limits.budget}, so the rollout of {name} would "
            "stall. Bring the node back, or skip it: it then keeps its old pod and is not counted",
        )
    for state in waiting:
        pending = state.pending_attachment
        if pending and (stuck := related.now - pending.since) > min(_LONG_STUCK, timeout):
            yield blocker(
                state.name,
                f"on {state.name}, {pending.description} and has been for {duration(stuck)}, so the rollout "
                f"of {name} would wait there. See `planner doctor`, or skip the node: it then keeps its old pod",
            )


def _cautions(states: Sequence[NodeState], limits: Limits, name: str, related: RelatedObjects) -> Iterator[Notice]:
    unskipped = [state for state in states if state.name not in limits.skipped]
    if dead := [state.name for state in unskipped if not state.alive]:
        why = f"NotReady, and counted against the budget of {limits.budget}"
        yield Notice(Reason.NODE_NOT_READY, f"{name} cannot be updated on {listed(dead)}: {why}")
    if tainted := [state.name for state in unskipped if state.blocked_by_taint and state.is_old]:
        why = "a NoSchedule taint there would keep a new one away"
        yield Notice(Reason.NODE_TAINTED, f"{name} keeps its old pod on {listed(tainted)}: {why}")
    if unhealthy := [state.name for state in unskipped if state.alive and state.name in limits.unhealthy_before]:
        outlook = "stall" if len(unhealthy) + len(dead) >= limits.budget else "be slower"
        message = f"{name} is unhealthy on {listed(unhealthy)} already; unless a new pod fixes that, the rollout will"
        yield Notice(Reason.NODE_UNHEALTHY, f"{message} {outlook}")
    if limits.chosen is not None and not any(is_in_scope(state, limits) for state in states):
        message = f"--nodes matches none of the {counted(len(related.pods), 'node')} that {name} runs on"
        yield Notice(Reason.NO_NODE_MATCHES, message)


def _unhealthy_before(
    live: Manifest, placed: Sequence[NodeState], related: RelatedObjects, wanted: str | None, basis: Basis
) -> frozenset[str]:
    known = basis.transaction.progress.unhealthy_before.get(Ref.of(live))
    # After a kill or a failure, a node may be down because of the change. After a pause, none is.
    if known is not None and not isinstance(basis.attempt.earlier, Paused):
        return known
    return (known or frozenset()) | failing_alone(placed, related, wanted, is_rolling=is_held(live))


def _pools_without_canary(
    states: Sequence[NodeState], limits: Limits, waves: Sequence[NodeWave], policy: Policy, name: str
) -> Iterator[Notice]:
    """The waves assume that volumes stop moving. Until they do, such a pool has no canary."""
    fit = {state.pool for state in fit_canaries(due(states, limits), limits, ())}
    canaries = {node for wave in waves if wave.is_canary for node in wave.nodes}
    for pool in sorted({state.pool for state in states if state.name in canaries} - fit - policy.trusted_pools):
        message = f"no node of the pool {pool} can be the canary of {name} now, since volumes are on the move on each"
        yield Notice(Reason.NO_CANARY, f"{message}; that pool waits for one")


def _waves(
    states: Sequence[NodeState], limits: Limits, related: RelatedObjects, policy: Policy
) -> tuple[list[NodeWave], int, str | None]:
    """Runs the rollout's own scheduler on a cluster in which every new pod comes up healthy.

    Returns the waves, the most healthy pods that are down at once, and the PodDisruptionBudget that limits them.
    """
    waves: list[NodeWave] = []
    replaced: set[str] = set()
    begun = (state.pool for each, state in tried(policy.canaries, states, limits) if each.trial != Trial.INCONCLUSIVE)
    proven, has_pools = {*policy.trusted_pools, *begun}, len({state.pool for state in states}) > 1
    moving = {state.name for state in states if state.pending_attachment}
    number, at_once, tightest = 0, 0, None
    while True:
        now = [_as_it_will_be(state, state.name in replaced) for state in states]
        allowance = disruption_allowance(now, related)
        if allowance and allowance.pods < room(now, limits):
            tightest = allowance.budget
        current, waiting = replace(limits, allowance=allowance.pods if allowance else None), due(now, limits)
        broken, untried = [state for state in waiting if not state.ready], fit_canaries(waiting, limits, proven)
        is_pausing = policy.pause_after_canary and bool(proven) and not untried
        chosen = broken or to_replace(now, current, proven=proven, is_stopped=is_pausing)
        if not chosen:
            return waves, at_once, tightest
        if broken:
            waves.append(NodeWave("broken", tuple(state.name for state in broken)))
        elif untried:
            chosen = [next((state for state in untried if state.name not in moving), untried[0])]
            waves.append(NodeWave("canary", (chosen[0].name,), is_canary=True, pool=chosen[0].pool * has_pools))
        else:
            number += 1
            waves.append(NodeWave(f"wave {number}", tuple(state.name for state in chosen)))
        at_once = max(at_once, 0 if broken else len(chosen))
        replaced.update(waves[-1].nodes)
        proven.update(state.pool for state in chosen if not broken or state.name not in limits.unhealthy_before)


def _as_it_will_be(state: NodeState, is_replaced: bool) -> NodeState:
    if state.alive and (is_replaced or not state.is_old):
        return replace(state, updated=True, ready=True, available=True, pending_attachment=None)
    return replace(state, pending_attachment=None, available=state.ready and state.alive)
