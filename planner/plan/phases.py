"""Sorts a plan's steps into phases. Every gate of a phase must pass before the next one begins."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from planner.diff.change import Action, Comparison
from planner.kube.objects import Address, Manifest, Ref, dig, entries
from planner.kube.order import WEBHOOK_KINDS, Stage, Tier, is_binding, stages
from planner.kube.retention import keeps_its_pods
from planner.kube.scope import is_built_in
from planner.kube.strategy import with_on_delete
from planner.plan.basis import Basis
from planner.plan.departures import departures
from planner.plan.gates import gate_for
from planner.plan.hooks import hook_phase, with_sync_hooks
from planner.plan.rollouts import asks_for_draining
from planner.plan.steps import Apply, Delete, Mode, Phase, Replace, RollDaemonSet, Rollout, Wait, Write
from planner.plan.users_first import users_first

# What these tiers hold may wait for a later one, as a claim does for its first pod. So they are gated at the end.
_GATED_LAST = (Tier.CONFIGURATION, Tier.RESOURCES)


def writing_phases(basis: Basis, rollouts: Mapping[Ref, Rollout], *, with_hooks: bool) -> Iterator[Phase]:
    staged = list(staged_steps(basis, rollouts))
    # Hooks may need the release's namespaces and CRDs, which Helm creates first too.
    yield from (stage_phase(stage, steps) for stage, steps in staged if stage.tier is Tier.FOUNDATION)
    if with_hooks:
        yield hook_phase("pre", basis)
    yield Phase("inert-webhooks", tuple(_inert_webhooks(basis.diff.comparisons)))
    later = [
        (stage, phase)
        for stage, steps in staged
        if stage.tier is not Tier.FOUNDATION
        for phase in _around_pause(stage_phase(stage, steps))
    ]
    yield from with_sync_hooks(later, basis) if with_hooks else (phase for _, phase in later)
    if with_hooks and not basis.intent.removes_release:
        yield hook_phase("post", basis)
    put_off = (step for stage, steps in staged if stage.tier in _GATED_LAST for step in steps if step.gate)
    yield Phase("verify", tuple(Wait(address=s.address, desired=s.desired, live=s.live, gate=s.gate) for s in put_off))


def _around_pause(phase: Phase) -> list[Phase]:
    """Puts the workloads that cannot stop part-way, such as a driver's controller, after a DaemonSet that will."""
    whole = tuple(step for step in phase.steps if step.rollout and step.rollout.mode is Mode.NATIVE)
    if not whole or not any(step.gate and step.gate.pauses for step in phase.steps):
        return [phase]
    first = tuple(step for step in phase.steps if all(step is not each for each in whole))
    return [replace(phase, steps=first), Phase(f"{phase.name}-after-pause", whole)]


def staged_steps(basis: Basis, rollouts: Mapping[Ref, Rollout]) -> Iterator[tuple[Stage, list[Write | Wait]]]:
    comparisons = {comparison.ref: comparison for comparison in basis.diff.comparisons}
    for stage in stages((comparison.desired for comparison in comparisons.values()), basis.release.rules.waves):
        steps = (step_for(comparisons[ref], basis, rollouts.get(ref)) for ref in map(Ref.of, stage.objects))
        yield stage, [step for step in steps if step]


def stage_phase(stage: Stage, steps: Sequence[Write | Wait]) -> Phase:
    if stage.tier in _GATED_LAST:
        return Phase(stage.name, tuple(replace(step, gate=None) for step in steps if not isinstance(step, Wait)))
    return Phase(stage.name, tuple(steps))


def step_for(comparison: Comparison, basis: Basis, rollout: Rollout | None) -> Write | Wait | None:
    desired, live, ownership = comparison.desired, comparison.live, comparison.ownership
    address, batch, gate = Address.of(desired), int(is_binding(comparison.ref)), gate_for(comparison, basis, rollout)
    step: Write
    if comparison.change is None:
        return Wait(address=address, batch=batch, desired=desired, live=live, gate=gate) if gate else None
    if live and comparison.change.action is Action.REPLACE:
        step = Replace(address=address, desired=desired, live=live, orphans_pods=keeps_its_pods(live, desired))
    elif live and rollout and rollout.mode is Mode.NODES:
        # While an old pod is left, the controller would replace it with no gate, so the hold stays.
        held = with_on_delete(desired)
        step = RollDaemonSet(
            address=address, desired=held, live=live, ownership=ownership, when_done=desired, when_nodes_left=held
        )
    else:
        step = Apply(address=address, desired=desired, live=live, ownership=ownership)
    return replace(step, batch=batch, gate=gate, rollout=rollout)


def deleting_steps(objects: Sequence[Manifest], basis: Basis) -> list[tuple[str, Delete]]:
    """Returns the deletions in the reverse order of creation, each with its stage's name.

    Custom resources go first, while their controllers still run.
    """
    every_rules = basis.rules_in_play
    waves = {ref: wave for rules in every_rules for ref, wave in rules.waves.items()}
    undo = basis.undo if basis.intent.is_restore and basis.undo else {}
    steps = []
    for batch, stage in enumerate(reversed(stages(objects, waves)), 1):
        for live in stage.objects:
            ref = Ref.of(live)
            is_custom = not is_built_in(ref.group) and stage.tier is not Tier.IDENTITY
            step = Delete(
                address=Address.of(live),
                live=live,
                batch=0 if is_custom else batch,
                uncordons_nodes=any(asks_for_draining(live, rules) for rules in every_rules),
                stays_in_inventory=ref in undo and undo[ref].was_in_inventory,
            )
            steps.append(("custom-resources" if is_custom else stage.name, step))
    return users_first(sorted(steps, key=lambda pair: pair[1].batch), list(departures(basis, objects)))


def _inert_webhooks(comparisons: Sequence[Comparison]) -> Iterator[Apply]:
    """Yields new webhook configurations without their rules, where the backend writes its own CA into them.

    Such a backend is not Ready until its configuration exists.
    """
    roles = [rule for c in comparisons if c.ref.kind == "ClusterRole" for rule in entries(c.desired, "rules")]
    for comparison in comparisons:
        desired, plural = comparison.desired, f"{comparison.ref.kind.lower()}s"
        if comparison.ref.kind not in WEBHOOK_KINDS or comparison.live is not None:
            continue
        webhooks = entries(desired, "webhooks")
        is_unsigned = any(not dig(webhook, "clientConfig", "caBundle") for webhook in webhooks)
        if is_unsigned and any(plural in str(rule.get("resources")) for rule in roles):
            inert = [{key: value for key, value in webhook.items() if key != "rules"} for webhook in webhooks]
            yield Apply(address=Address.of(desired), desired={**desired, "webhooks": inert})
