"""Node plugins that are OnDelete and have old pods, and what their NodeRollouts say."""

from collections.abc import Iterator

from planner.doctor.finding import Cause, Diagnosis
from planner.doctor.snapshot import StorageState
from planner.health.csi import driver_of
from planner.health.node_rollout import node_rollout_health
from planner.health.verdict import Health
from planner.kube.node_rollout import acting, daemonset_of, has_digest
from planner.kube.objects import Manifest, Ref, dig
from planner.kube.strategy import is_held, is_on_delete
from planner.wording import counted


def rollout_findings(snapshot: StorageState) -> Iterator[Diagnosis]:
    for plugin in snapshot.all_plugins:
        ref, driver = Ref.of(plugin), driver_of(plugin, known=(), shipped=snapshot.known_drivers) or ""
        nodes = dig(plugin, "status", "desiredNumberScheduled", default=0)
        old = dig(plugin, "status", "currentNumberScheduled", default=0)
        old -= dig(plugin, "status", "updatedNumberScheduled", default=0)
        progress = (f"{old} of its {counted(nodes, 'node')} still run an old pod",) * (old > 0)
        if not snapshot.covers(driver):
            continue
        if own := [each for each in snapshot.node_rollouts or () if daemonset_of(each) == ref]:
            rollout, verdict = Ref.of(acting(own)), node_rollout_health(acting(own))
            if verdict.state is Health.READY and not progress:
                continue
            is_stalled = verdict.state is Health.FAILED
            step = f"Follow it with `planner rollout status {rollout.name} -n {rollout.namespace}`."
            if is_stalled:
                step = (
                    "If the change is bad, revert it in Git. If not, fix the cause and run "
                    f"`planner rollout retry {rollout.name} -n {rollout.namespace}`."
                )
            yield Diagnosis(
                cause=Cause.ROLLOUT_STALLED if is_stalled else Cause.ROLLOUT_UNFINISHED,
                driver=driver,
                summary=f"the rollout of {ref} {'has stalled' if is_stalled else 'is not finished'}",
                evidence=(f"{rollout}: {verdict.message}", *progress),
                next_step=step,
            )
        elif progress and is_on_delete(plugin):
            yield Diagnosis(
                cause=Cause.ROLLOUT_UNFINISHED,
                driver=driver,
                summary=f"{ref} is OnDelete, so Kubernetes does not replace its old pods",
                evidence=progress,
                next_step=_step_without_rollout(plugin, snapshot),
            )


def _step_without_rollout(plugin: Manifest, snapshot: StorageState) -> str:
    if is_held(plugin):
        return "`planner apply` has begun this rollout. If that run has ended, see `planner status`."
    if snapshot.node_rollouts is None:
        return "Ask someone who may list NodeRollouts whether it has one, and what that says."
    if has_digest(plugin):
        return "It was rendered with --gated, and has no NodeRollout. Install planner's controller, and sync again."
    return "Replace them node by node: give it a NodeRollout, or run `planner restart` if planner has applied it."
