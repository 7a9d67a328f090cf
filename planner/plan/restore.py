"""What is particular to the phases of a restore: their order, the smaller budget, and the pods of a paused rollout."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from planner.diff.change import Comparison
from planner.health.budgets import declared_budget
from planner.health.pods import is_ready
from planner.health.workloads import is_staged
from planner.kube.objects import Manifest, Ref, dig, uid_of
from planner.kube.order import Stage, Tier
from planner.kube.placement import node_of
from planner.kube.pods import is_rolling
from planner.kube.strategy import is_held, with_on_delete
from planner.plan.basis import Basis
from planner.plan.phases import stage_phase, staged_steps, step_for
from planner.plan.plan import Plan
from planner.plan.rollouts import native_rollout, plan_rollout
from planner.plan.steps import Apply, Delete, Phase, RollDaemonSet, Rollout, Wait, Write
from planner.release.contents import UndoEntry
from planner.release.model import Restoring


def restoring_phases(basis: Basis, rollouts: Mapping[Ref, Rollout]) -> list[Phase]:
    state, comparisons = basis.attempt.state, {comparison.ref: comparison for comparison in basis.diff.comparisons}
    assert isinstance(state, Restoring)

    def turn(staged: tuple[Stage, Sequence[Write | Wait]]) -> int:
        """Configuration goes first, since the pods read it. Then comes the bad workload, which others may need."""
        if any(step.ref == state.culprit for step in staged[1]):
            return 1
        return 0 if staged[0].tier in (Tier.IDENTITY, Tier.CONFIGURATION) else 2

    phases = []
    for stage, steps in sorted(staged_steps(basis, rollouts), key=turn):
        # Most objects take one write. The writes of a workload that takes several go into phases of their own.
        ways = [_way_back(step, comparisons[step.ref], basis) for step in steps]
        for index in range(max(map(len, ways), default=0)):
            phase = stage_phase(stage, [way[index] for way in ways if index < len(way)])
            phases.append(replace(phase, name=f"restore-{phase.name}"))
    return phases


def around_blockers(plan: Plan) -> Plan:
    """Returns the restore without what its blockers are about, and without any deletion, if the rest is safe.

    One object that cannot return must not keep the bad pods running. A workload that cannot return stops everything,
    since its new pods would go on with the earlier configuration.
    """
    deleted = {step.ref for step in plan.steps() if isinstance(step, Delete)}
    subjects = {blocker.subject for blocker in plan.blockers}
    if not subjects or any(ref is None or (is_rolling(ref) and ref not in deleted) for ref in subjects):
        return plan
    skipped = subjects | deleted
    phases = (replace(phase, steps=tuple(s for s in phase.steps if s.ref not in skipped)) for phase in plan.phases)
    return replace(
        plan,
        phases=tuple(phase for phase in phases if phase.steps),
        changes=tuple(change for change in plan.changes if change.ref not in skipped),
        blockers=(),
        unmet=plan.blockers,
    )


def templates_to_return_to(ref: Ref, basis: Basis) -> list[tuple[Manifest, frozenset[str]]]:
    """Returns each older template that a pause had left nodes on, with those of them that have had a new pod since."""
    entry, related = (basis.undo or {}).get(ref), basis.related.get(ref)
    if not (basis.intent.is_restore and entry and related):
        return []
    touched = {node_of(pod) for pod in related.pods if uid_of(pod) not in entry.pod_uids}
    return [(each.template, each.nodes & touched) for each in entry.earlier_templates if each.nodes & touched]


def _way_back(step: Write | Wait, comparison: Comparison, basis: Basis) -> list[Write | Wait]:
    entry = (basis.undo or {}).get(step.ref)
    if not (isinstance(step, Apply | RollDaemonSet) and is_rolling(step.ref) and entry and entry.before and step.gate):
        return [step]
    careful = _with_smaller_budget(comparison)
    if isinstance(step, Apply):
        first = replace(step, desired=careful.desired)
        return [step] if careful is comparison else [first, replace(step, rollout=None)]
    # It ends as it was: held by planner, at OnDelete by its own choice, or held only if a node is left.
    when_nodes_left = step.when_done if is_staged(entry.before) and not is_held(entry.before) else step.desired
    when_done = step.desired if is_held(entry.before) else step.when_done
    *others, last = list(_legs(careful, entry, basis)) or [step]
    return [*others, replace(last, when_done=when_done, when_nodes_left=when_nodes_left)]


def _with_smaller_budget(comparison: Comparison) -> Comparison:
    """Returns the comparison with the failed change's budget, if that lets fewer pods go down than the earlier one."""
    live = comparison.live
    if live is None or is_staged(comparison.after):
        return comparison
    if native_rollout(live, live).at_once >= native_rollout(comparison.after, live).at_once:
        return comparison

    def careful(workload: Manifest) -> Manifest:
        if workload["kind"] == "Deployment":
            return _with_spec(workload, strategy=live["spec"]["strategy"])
        strategy = dig(workload, "spec", "updateStrategy", default={})
        rolling = dig(strategy, "rollingUpdate", default={}) | {"maxUnavailable": declared_budget(live) or 1}
        return _with_spec(workload, updateStrategy=strategy | {"rollingUpdate": rolling})

    return replace(comparison, desired=careful(comparison.desired), predicted=careful(comparison.after))


def _legs(comparison: Comparison, entry: UndoEntry, basis: Basis) -> Iterator[RollDaemonSet]:
    """Yields a rollout for each template that some nodes must return to. The last has the DaemonSet's own.

    A node that a pause had left on an older template gets that one again, or the restore would carry the paused
    change to it. Nodes with a broken pod go first, since they use up the budget.
    """
    related = basis.related.get(comparison.ref)
    new_pods = [pod for pod in (related.pods if related else ()) if uid_of(pod) not in entry.pod_uids]
    broken = frozenset(node_of(pod) for pod in new_pods if not is_ready(pod))
    older = templates_to_return_to(comparison.ref, basis)
    legs: list[tuple[Manifest | None, frozenset[str] | None]] = [(None, None)]
    if older and related and related.nodes:
        rest = frozenset(related.nodes).difference(*(nodes for _, nodes in older))
        legs = [(template, nodes & broken) for template, nodes in (*older, (None, rest)) if nodes & broken]
        legs += [(template, nodes - broken) for template, nodes in older if nodes - broken]
        legs.append((None, rest))
    for template, nodes in legs:
        leg = comparison if template is None else _with_template(comparison, template)
        rollout, _ = plan_rollout(leg, replace(basis, chosen_nodes=nodes))
        if isinstance(step := step_for(leg, basis, rollout), RollDaemonSet):
            held = with_on_delete(leg.desired)
            yield replace(step, when_done=held, when_nodes_left=held)


def _with_template(comparison: Comparison, template: Manifest) -> Comparison:
    # The predicted annotations count the generations of another template.
    workload = comparison.after | {"metadata": comparison.after["metadata"] | {"annotations": {}}}
    return replace(
        comparison,
        desired=_with_spec(comparison.desired, template=template),
        predicted=_with_spec(workload, template=template),
    )


def _with_spec(workload: Manifest, **fields: Manifest) -> Manifest:
    return workload | {"spec": workload["spec"] | fields}
