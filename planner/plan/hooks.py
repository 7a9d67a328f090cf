"""The steps that run hooks, and their place among a plan's phases."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from planner.findings import Notice
from planner.kube.hooks import hook_of, hooks_for
from planner.kube.objects import Address, Manifest, Ref
from planner.kube.order import Stage, Tier, wave_of
from planner.kube.retention import runs_once
from planner.plan.basis import Basis
from planner.plan.steps import Gate, Phase, RunHook
from planner.reasons import Reason
from planner.rollout.policy import Policy
from planner.wording import listed


def hook_phase(moment: str, basis: Basis) -> Phase:
    """Returns the hooks of one moment, less those that an earlier run has finished."""
    return Phase(f"{moment}-{basis.intent.hook_event}-hooks", tuple(_unfinished_steps(moment, basis)))


def failure_phase(basis: Basis) -> Phase:
    """Returns Argo CD's SyncFail hooks. They are not among the plan's phases, since only a failed step starts them."""
    return Phase(f"failed-{basis.intent.hook_event}-hooks", tuple(_steps("failed", basis)))


def failure_notices(basis: Basis) -> Iterator[Notice]:
    """Yields a notice that names the SyncFail hooks, which the plan would otherwise not show."""
    if names := [str(step.ref) for step in failure_phase(basis).steps]:
        yield Notice(Reason.FAILURE_HOOK, f"if a step fails, these SyncFail hooks run: {listed(names)}")


def with_sync_hooks(staged: Iterable[tuple[Stage, Phase]], basis: Basis) -> Iterator[Phase]:
    """Yields the phases with Argo CD's Sync hooks among the workloads, by sync wave.

    A Job runs after the workloads of its own wave are written and before their gates, since either may wait for the
    other.
    """
    left = list(_unfinished_steps("during", basis))
    for stage, phase in staged:
        if not left or stage.tier is not Tier.WORKLOADS:
            yield phase
            continue
        wave = wave_of(stage.objects[0], basis.release.rules.waves)
        beside = [step for step in left if _wave(step) == wave and runs_once(step.ref)]
        yield from _phases_by_wave([step for step in left if _wave(step) <= wave and step not in beside])
        first = 1 + max((step.batch for step in phase.steps), default=0)
        yield replace(phase, steps=(*phase.steps, *(replace(step, batch=first + step.batch) for step in beside)))
        left = [step for step in left if _wave(step) > wave]
    yield from _phases_by_wave(left)


def _phases_by_wave(steps: Sequence[RunHook]) -> Iterator[Phase]:
    for wave in sorted(set(map(_wave, steps))):
        suffix = f"-wave-{wave}".replace("--", "-minus-") if wave else ""
        yield Phase(f"{steps[0].event}-hooks{suffix}", tuple(step for step in steps if _wave(step) == wave))


def _wave(step: RunHook) -> int:
    hook = hook_of(step.desired)
    return hook.weight if hook else 0


def _unfinished_steps(moment: str, basis: Basis) -> Iterator[RunHook]:
    return (step for step in _steps(moment, basis) if step.key not in basis.transaction.progress.finished_hooks)


def _steps(moment: str, basis: Basis) -> Iterator[RunHook]:
    event, hooks = f"{moment}-{basis.intent.hook_event}", {hook.ref: hook for hook in basis.diff.hooks}
    for batch, manifest in enumerate(hooks_for(event, (hook.desired for hook in hooks.values()))):
        if basis.settings.accepts(f"skip-hook:{Ref.of(manifest).id}"):
            continue
        live, gate = hooks[Ref.of(manifest)].live, _gate(manifest, basis)
        yield RunHook(address=Address.of(manifest), desired=manifest, live=live, event=event, batch=batch, gate=gate)


def _gate(manifest: Manifest, basis: Basis) -> Gate | None:
    """Returns what to wait for. Helm waits only for a Job or a Pod, and Argo CD for a service's replicas too."""
    ref, hook, policy = Ref.of(manifest), hook_of(manifest), Policy(grace=basis.settings.grace)
    if runs_once(ref):
        return Gate(description="complete", policy=policy)
    if hook and hook.is_argocd and ref[:2] in (("apps", "Deployment"), ("apps", "StatefulSet")):
        return Gate(description="every replica updated and available", policy=policy)
    return None
