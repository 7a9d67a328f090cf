"""Sorts a plan's changes into phases, each with the gates that must pass before the next."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from planner.diff.change import Action, Comparison
from planner.health.assess import assess, has_health
from planner.health.related import RelatedObjects
from planner.health.verdict import Health
from planner.kube.hooks import hooks_for
from planner.kube.objects import Address, Manifest, Ref, dig, entries, is_deleting
from planner.kube.order import WEBHOOK_KINDS, Stage, Tier, is_binding, stages
from planner.kube.pods import is_rolling
from planner.kube.retention import stores_data
from planner.kube.scope import is_built_in
from planner.plan.plan import Mode, Phase, Rollout, Step, Task
from planner.plan.snapshot import Snapshot

_GATES = {
    "APIService": "available",
    "CustomResourceDefinition": "established",
    "DaemonSet": "available on every node",
    "Deployment": "every replica updated and available",
    "Job": "complete",
    "PersistentVolumeClaim": "bound",
    "Pod": "ready, or complete",
    "Service": "has an external address",
    "StatefulSet": "every replica updated and available",
}
# What these tiers hold may wait for a later one, as a claim does for its first pod. They are gated at the end.
_GATED_LAST = (Tier.CONFIGURATION, Tier.RESOURCES)


def hook_event(moment: str, snapshot: Snapshot) -> str:
    return f"{moment}-{snapshot.operation}".replace("uninstall", "delete")


def hook_key(event: str, ref: Ref) -> str:
    return f"{event} {ref}"


def writing_phases(snapshot: Snapshot, rollouts: Mapping[Ref, Rollout], *, with_hooks: bool) -> Iterator[Phase]:
    comparisons = {comparison.ref: comparison for comparison in snapshot.comparisons}
    ordered = stages((comparison.desired for comparison in snapshot.comparisons), snapshot.release.rules.waves)
    staged = [(stage, list(_steps(stage, comparisons, snapshot, rollouts))) for stage in ordered]
    last_gates = [
        Step(task=Task.WAIT, action=None, address=step.address, desired=step.desired, gate=step.gate)
        for stage, steps in staged
        if stage.tier in _GATED_LAST
        for step in steps
        if step.gate
    ]
    # Hooks may need the release's namespaces and CRDs, which Helm makes first too.
    for stage, steps in staged:
        if stage.tier is Tier.FOUNDATION:
            yield Phase(stage.name, tuple(steps))
    if with_hooks:
        yield hook_phase(hook_event("pre", snapshot), snapshot)
    yield Phase("inert-webhooks", tuple(_inert_webhooks(snapshot.comparisons)))
    for stage, steps in staged:
        if stage.tier in _GATED_LAST:
            yield Phase(stage.name, tuple(replace(step, gate=None) for step in steps if step.task is Task.WRITE))
        elif stage.tier is not Tier.FOUNDATION:
            yield Phase(stage.name, tuple(steps))
    if with_hooks and snapshot.comparisons:
        yield hook_phase(hook_event("post", snapshot), snapshot)
    yield Phase("verify", tuple(last_gates))


def hook_phase(event: str, snapshot: Snapshot) -> Phase:
    hooks = {hook.ref: hook for hook in snapshot.hooks}
    done = snapshot.resumed.hooks_done if snapshot.resumed else ()
    steps = (
        Step(
            task=Task.HOOK,
            action=_hook_action(hooks[ref]),
            address=Address.of(manifest),
            desired=manifest,
            live=hooks[ref].live,
            batch=batch,
            gate="complete" if ref.kind in ("Job", "Pod") else None,
            note=event,
        )
        for batch, manifest in enumerate(hooks_for(event, (hook.desired for hook in snapshot.hooks)))
        if hook_key(event, ref := Ref.of(manifest)) not in done
    )
    return Phase(f"{event}-hooks", tuple(steps))


def _hook_action(hook: Comparison) -> Action:
    if hook.live is None:
        return Action.CREATE
    return Action.UPDATE if stores_data(hook.ref) else Action.REPLACE


def deleting_steps(objects: Sequence[Manifest], snapshot: Snapshot) -> Iterator[tuple[str, Step]]:
    """In reverse order, each with its stage's name. Custom resources go first, while their controllers still run."""
    rules = snapshot.record.rules if snapshot.record else snapshot.release.rules
    backwards = [
        (stage.name, manifest) for stage in reversed(stages(objects, rules.waves)) for manifest in stage.objects
    ]
    names = [name for name, _ in backwards]
    batches = {name: number for number, name in enumerate(dict.fromkeys(names), 1)}
    steps = []
    for name, manifest in backwards:
        is_custom = not is_built_in(Ref.of(manifest).group) and name != Tier.IDENTITY.name.lower()
        batch = 0 if is_custom else batches[name]
        step = Step(task=Task.DELETE, action=Action.DELETE, address=Address.of(manifest), live=manifest, batch=batch)
        steps.append(("custom-resources" if is_custom else name, step))
    yield from sorted(steps, key=lambda pair: pair[1].batch)


def _steps(
    stage: Stage, comparisons: Mapping[Ref, Comparison], snapshot: Snapshot, rollouts: Mapping[Ref, Rollout]
) -> Iterator[Step]:
    unverified = snapshot.attempt.touched if snapshot.attempt else ()
    for manifest in stage.objects:
        comparison = comparisons[ref := Ref.of(manifest)]
        change, rollout = comparison.change, rollouts.get(ref)
        is_gated = ref in unverified or (change and (rollout or not _was_unwell(comparison, snapshot)))
        gate = _gate(comparison, snapshot, rollout) if is_gated else None
        if change or gate:
            yield Step(
                task=Task.WRITE if change else Task.WAIT,
                action=change.action if change else None,
                address=Address.of(manifest),
                desired=manifest,
                live=comparison.live,
                ownership=comparison.ownership,
                batch=int(is_binding(ref)),
                gate=gate,
                rollout=rollout,
            )


def is_a_failed_job(comparison: Comparison) -> bool:
    """One that this plan leaves as it is, or changes without running it again."""
    if comparison.ref[:2] != ("batch", "Job") or comparison.live is None:
        return False
    is_replaced = comparison.change is not None and comparison.change.action is Action.REPLACE
    return not is_replaced and assess(comparison.live, RelatedObjects(now=0)).state is Health.FAILED


def _was_unwell(comparison: Comparison, snapshot: Snapshot) -> bool:
    """A change that starts no new pod is not held to account for the old ones."""
    live, related = comparison.live, snapshot.scenes.get(comparison.ref)
    if live is None or related is None or not is_rolling(comparison.ref) or is_deleting(live):
        return False
    return assess(live, related).state is not Health.READY and not comparison.immutable


def _gate(comparison: Comparison, snapshot: Snapshot, rollout: Rollout | None) -> str | None:
    ref = comparison.ref
    if not has_health(ref) or (rollout and rollout.mode is Mode.STAGED) or is_a_failed_job(comparison):
        return None
    if not is_built_in(ref.group):
        return "ready, if it reports readiness"
    if ref.kind == "Service" and dig(comparison.desired, "spec", "type") != "LoadBalancer":
        return None
    related = snapshot.scenes.get(ref)
    return _GATES[ref.kind] + (f", and {related.driver} registered there" if related and related.driver else "")


def _inert_webhooks(comparisons: Sequence[Comparison]) -> Iterator[Step]:
    """A backend that writes its own CA into its configuration is not Ready until that configuration exists."""
    roles = [
        rule for other in comparisons if other.ref.kind == "ClusterRole" for rule in entries(other.desired, "rules")
    ]
    for comparison in comparisons:
        desired, plural = comparison.desired, f"{comparison.ref.kind.lower()}s"
        if comparison.ref.kind not in WEBHOOK_KINDS or comparison.live is not None:
            continue
        webhooks = entries(desired, "webhooks")
        is_unsigned = any(not dig(webhook, "clientConfig", "caBundle") for webhook in webhooks)
        if is_unsigned and any(plural in str(rule.get("resources")) for rule in roles):
            inert = [{key: value for key, value in webhook.items() if key != "rules"} for webhook in webhooks]
            yield Step(
                task=Task.WRITE,
                action=Action.CREATE,
                address=Address.of(desired),
                desired={**desired, "webhooks": inert},
                note="with no rules yet, so that its backend can write a CA into it",
            )
