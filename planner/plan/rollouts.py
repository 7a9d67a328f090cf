"""Which pods a change restarts, in what waves and under which budget."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from planner.diff.change import Action, Comparison
from planner.errors import Blocker
from planner.health.budgets import (
    daemon_budget,
    declared_budget,
    deployment_budget,
    disruption_allowance,
    stateful_budget,
    surges,
)
from planner.health.daemonset import NodeState, is_in_rollout, is_on_delete, is_unregistered, node_states, placed_states
from planner.health.related import RelatedObjects
from planner.health.revisions import REVISION_LABEL, current_revision
from planner.health.workloads import is_staged
from planner.kube.objects import Manifest, Ref, annotations_of, dig, labels_of
from planner.kube.pods import configuration_read, is_daemonset, is_rolling
from planner.plan.plan import Mode, Rollout, Wave
from planner.plan.settings import Settings
from planner.plan.snapshot import Snapshot
from planner.release.record import Operation, Outcome
from planner.render.release import CONFIG_HASH, BundleRules
from planner.rollout.schedule import Limits, due, is_in_scope, room, to_replace, unavailable
from planner.wording import counted, duration, listed

# On a DaemonSet in plain manifests: restarting its pods breaks the mounts that they serve.
DRAIN = "planner.dev/drain"
_LONG_STUCK = 300.0

Finding = Blocker | str


def predicted(comparison: Comparison) -> Manifest:
    return comparison.predicted or comparison.desired


def changes_template(comparison: Comparison) -> bool:
    live = comparison.live
    return live is not None and dig(live, "spec", "template") != dig(predicted(comparison), "spec", "template")


def asks_for_draining(workload: Manifest, rules: BundleRules) -> bool:
    return Ref.of(workload) in rules.drain or annotations_of(workload).get(DRAIN) == "true"


def plan_rollout(
    comparison: Comparison, snapshot: Snapshot, settings: Settings
) -> tuple[Rollout | None, list[Finding]]:
    live, change, ref = comparison.live, comparison.change, comparison.ref
    if live is None or change is None or comparison.rejection or not is_rolling(ref):
        return None, []
    workload, related = predicted(comparison), snapshot.scenes.get(ref)
    # Leaving OnDelete hands every old pod to the controller, so it is a rollout even with the same template.
    is_let_go = is_staged(live) and not is_staged(workload)
    if not (
        changes_template(comparison) or is_let_go or (is_in_rollout(live) and snapshot.operation is Operation.RESTART)
    ):
        return None, []
    native = _native(comparison, _cause(comparison, snapshot))
    if change.action is Action.REPLACE:
        return replace(native, at_once=native.pods, budget="it is deleted and created again"), []
    if is_staged(workload) and not (is_daemonset(ref) and snapshot.operation is Operation.RESTART):
        return replace(native, mode=Mode.STAGED, at_once=0), []
    if (
        not is_daemonset(ref)
        or settings.native
        or snapshot.reconciler
        or (surges(workload) and not is_staged(workload))
    ):
        is_partial = is_daemonset(ref) and (settings.pause_after_canary or settings.nodes)
        message = f"{ref} declares maxSurge, so its controller would roll every node: it cannot stop part-way"
        return native, [Blocker(None, f"{message}. Leave out --pause-after-canary and --nodes")] if is_partial else []
    if related is None or related.nodes is None:
        return replace(native, mode=Mode.NODES), []
    return _node_by_node(comparison, related, snapshot, settings, native.cause)


def _native(comparison: Comparison, cause: str) -> Rollout:
    workload, status = predicted(comparison), dig(comparison.live, "status", default={})
    budget = f"maxUnavailable {declared_budget(workload)}"
    if is_daemonset(comparison.ref):
        pods = status.get("currentNumberScheduled", 0)
        at_once = 0 if surges(workload) else daemon_budget(workload, pods)
    elif workload["kind"] == "Deployment":
        pods = dig(comparison.live, "spec", "replicas", default=1)
        at_once = deployment_budget(workload, dig(workload, "spec", "replicas", default=pods))
        budget = "strategy Recreate" if dig(workload, "spec", "strategy", "type") == "Recreate" else budget
    else:
        held = dig(workload, "spec", "updateStrategy", "rollingUpdate", "partition", default=0)
        pods = max(dig(comparison.live, "spec", "replicas", default=1) - held, 0)
        at_once = stateful_budget(workload, dig(workload, "spec", "replicas", default=pods + held))
    return Rollout(mode=Mode.NATIVE, pods=pods, at_once=min(at_once, pods), budget=budget, cause=cause)


def _cause(comparison: Comparison, snapshot: Snapshot) -> str:
    if snapshot.operation is Operation.RESTART:
        return "a restart was asked for"
    if not changes_template(comparison):
        return (
            "an earlier rollout goes on" if is_in_rollout(comparison.live or {}) else "it no longer holds its pods back"
        )
    before, after = (annotations_of(dig(m, "spec", "template")) for m in (comparison.live, predicted(comparison)))
    read = configuration_read(comparison.desired)
    changed = [other.ref.name for other in snapshot.comparisons if other.change and other.ref in read]
    if before.get(CONFIG_HASH) != after.get(CONFIG_HASH) and changed:
        return f"it reads {', '.join(changed)}, which changes"
    return "its pod template changes"


def _node_by_node(
    comparison: Comparison, related: RelatedObjects, snapshot: Snapshot, settings: Settings, cause: str
) -> tuple[Rollout, list[Finding]]:
    ref, daemonset, live = comparison.ref, predicted(comparison), comparison.live or {}
    unwanted = {s.name for s in node_states(live, related, None)} - {s.name for s in placed_states(live, related, None)}
    revision = current_revision(daemonset, related)
    states = [state for state in node_states(daemonset, related, revision) if state.name not in unwanted]
    budget = daemon_budget(daemonset, sum(state.alive and not state.stranded for state in states))
    named = frozenset(state.name for state in states if f"skip-node:{state.name}" in settings.accept)
    limits = Limits(budget=budget, skipped=named, chosen=snapshot.chosen_nodes)

    obstacles = dict(_obstacles(states, limits, related, settings, ref.name))
    skipped = named | {name for name, blocker in obstacles.items() if settings.accepts(blocker.id)}
    earlier = snapshot.resumed.damaged.get(ref) if snapshot.resumed else None
    # After a kill, a node may be down for our own doing. After a pause, none is.
    is_at_rest = earlier is None or (snapshot.resumed is not None and snapshot.resumed.outcome is Outcome.PAUSED)
    damaged = (earlier or frozenset()) | (_damaged(live, related, revision) if is_at_rest else frozenset())
    # The waves show the way forward, in which the blockers have been waived.
    limits = replace(limits, skipped=skipped | obstacles.keys(), damaged=damaged)
    waves, at_once, tightest = _waves(states, limits, related, settings)

    rolled = {name for wave in waves for name in wave.nodes}
    findings: list[Finding] = [*obstacles.values(), *_cautions(states, limits, ref.name, related)]
    if tightest and not at_once and any(state.ready for state in due(states, limits)):
        message = f"PodDisruptionBudget {tightest} allows none of the pods of {ref} to go down, so it cannot roll"
        findings.append(Blocker(None, f"{message}; loosen the budget, or mend the pods that it counts as down"))
    source = f"maxUnavailable {declared_budget(daemonset)}"
    rollout = Rollout(
        mode=Mode.NODES,
        pods=len(rolled),
        at_once=at_once,
        budget=f"PodDisruptionBudget {tightest}" if tightest else source,
        cause=cause,
        waves=tuple(waves),
        left=tuple(state.name for state in states if state.is_old and state.name not in rolled),
        skipped=skipped,
        chosen=snapshot.chosen_nodes,
        damaged=damaged,
        driver=related.driver,
        drain=asks_for_draining(daemonset, snapshot.release.rules),
    )
    if rollout.drain and not rollout.driver:
        message = f"{ref} asks for draining, but it is no CSI node plugin that planner recognises"
        remedy = "give its CSIDriver with it, or drain the nodes yourself and roll them with --nodes"
        findings.append(Blocker(None, f"{message}, so its volumes' users cannot be found; {remedy}"))
    if settings.pause_after_canary and is_on_delete(daemonset):
        findings.append(f"{ref} declares OnDelete, so only another `planner restart` rolls the rest")
    return rollout, findings


def _obstacles(
    states: Sequence[NodeState], limits: Limits, related: RelatedObjects, settings: Settings, name: str
) -> Iterator[tuple[str, Blocker]]:
    waiting = [state for state in due(states, limits) if state.ready]
    dead = [state.name for state in states if not state.alive and state.name not in limits.skipped]
    passed_over = [s.name for s in unavailable(states, limits) if s.alive and s.is_old and not is_in_scope(s, limits)]
    is_spent = bool(waiting) and len(dead) + len(passed_over) >= limits.budget
    for node in passed_over if is_spent else ():
        message = (
            f"the pod on {node} is not available and counts against the budget of {limits.budget}, so the rollout of "
            f"{name} would stall. Let --nodes choose it too, or skip it: it then keeps that pod and is not counted"
        )
        yield node, Blocker(f"skip-node:{node}", message)
    for node in dead if is_spent else ():
        message = (
            f"{node} is NotReady and counts against the budget of {limits.budget}, so the rollout of {name} would "
            "stall. Bring the node back, or skip it: it then keeps its old pod and is not counted"
        )
        yield node, Blocker(f"skip-node:{node}", message)
    for state in waiting:
        if state.transfer and (stuck := related.now - state.transfer.since) > min(_LONG_STUCK, settings.timeout):
            message = (
                f"on {state.name}, {state.transfer.description} and has been for {duration(stuck)}, so the rollout "
                f"of {name} would wait there. See `planner doctor`, or skip the node: it then keeps its old pod"
            )
            yield state.name, Blocker(f"skip-node:{state.name}", message)


def _cautions(states: Sequence[NodeState], limits: Limits, name: str, related: RelatedObjects) -> Iterator[str]:
    counted_states = [state for state in states if state.name not in limits.skipped]
    if dead := [state.name for state in counted_states if not state.alive]:
        yield f"{name} cannot be updated on {listed(dead)}: NotReady, and counted against the budget of {limits.budget}"
    if stranded := [state.name for state in counted_states if state.stranded and state.is_old]:
        yield f"{name} keeps its old pod on {listed(stranded)}: a NoSchedule taint there would keep a new one away"
    if unwell := [state.name for state in counted_states if state.alive and state.name in limits.damaged]:
        outlook = "the rollout will stall" if len(unwell) + len(dead) >= limits.budget else "the rollout will be slower"
        yield f"{name} is unwell on {listed(unwell)} already; unless a new pod mends that, {outlook}"
    if limits.chosen is not None and not any(is_in_scope(state, limits) for state in states):
        yield f"--nodes matches none of the {counted(len(related.pods), 'node')} that {name} runs on"


def _damaged(live: Manifest, related: RelatedObjects, wanted: str | None) -> frozenset[str]:
    """Nodes that are unwell although the same pod is well elsewhere. If it is well nowhere, the pod is to blame."""
    states = [state for state in placed_states(live, related, None) if state.alive]
    well = [state for state in states if state.ready and not is_unregistered(state.name, related)]
    good = {labels_of(state.pod).get(REVISION_LABEL) for state in well if state.symptom is None} - {wanted}
    # In the middle of a rollout, a node with no pod is one whose pod is being replaced.
    return frozenset(
        state.name
        for state in states
        if (labels_of(state.pod).get(REVISION_LABEL) in good if state.pod else not is_in_rollout(live))
    ) - {state.name for state in well}


def _waves(
    states: Sequence[NodeState], limits: Limits, related: RelatedObjects, settings: Settings
) -> tuple[list[Wave], int, str | None]:
    """Runs the scheduler on a cluster in which every new pod comes up well."""
    waves: list[Wave] = []
    replaced: set[str] = set()
    proven, at_once, tightest = any(state.updated and state.alive for state in states), 0, None
    while True:
        now = [_as_it_will_be(state, state.name in replaced) for state in states]
        allowance = disruption_allowance(now, related)
        if allowance and allowance.pods < room(now, limits):
            tightest = allowance.budget
        current = replace(limits, allowance=allowance.pods if allowance else None, damaged=frozenset())
        is_paused = proven and settings.pause_after_canary
        broken = [state for state in due(now, limits) if not state.ready]
        chosen = broken or to_replace(
            [s for s in now if proven or s.is_old or not s.alive], current, proven=proven, held=is_paused
        )
        if not chosen:
            return waves, at_once, tightest
        number = sum(wave.label.startswith("wave") for wave in waves) + 1
        label = "broken" if broken else f"wave {number}" if proven else "canary"
        waves.append(Wave(label, tuple(state.name for state in chosen)))
        at_once = max(at_once, 0 if broken else len(chosen))
        replaced.update(waves[-1].nodes)
        proven = proven or not broken or any(state.name not in limits.damaged for state in broken)


def _as_it_will_be(state: NodeState, is_replaced: bool) -> NodeState:
    if state.alive and (is_replaced or not state.is_old):
        return replace(state, updated=True, ready=True, available=True, transfer=None)
    return replace(state, transfer=None, available=state.ready and state.alive)
