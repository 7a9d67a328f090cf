"""Node plugins whose restart breaks the mounts that they serve, on nodes that would not be drained first."""

from collections.abc import Iterator

from planner.cluster.client import Cluster
from planner.cluster.surroundings import read_driver_use
from planner.findings import Blocker
from planner.health.csi import uses_fuse
from planner.kube.objects import annotations_of
from planner.kube.pods import is_daemonset
from planner.kube.strategy import DRAIN
from planner.plan.plan import Plan
from planner.plan.rollouts import asks_for_draining
from planner.plan.steps import Mode, Write
from planner.reasons import Reason
from planner.wording import listed


def check(plan: Plan, cluster: Cluster | None) -> Iterator[Blocker]:
    # The pods that a restore replaces have broken their mounts already, or were allowed to.
    if cluster is None or plan.basis.intent.is_restore:
        return
    for step in plan.steps():
        rollout, related = step.rollout, plan.basis.related.get(step.ref)
        if not (isinstance(step, Write) and step.live and is_daemonset(step.ref) and rollout and rollout.pods):
            continue
        if rollout.mode is Mode.STAGED or rollout.policy.drain_driver or not (related and related.driver):
            continue
        if asks_for_draining(step.desired, plan.release.rules):
            why, remedy = "asks for draining, which its own controller does not do", "Let planner roll it node by node"
        elif uses_fuse(step.live) and annotations_of(step.desired).get(DRAIN) != "false":
            why = "uses /dev/fuse, so its restart may break the mounts that it serves"
            remedy = f'Annotate it {DRAIN}: "true" to drain each node first, or "false" if its mounts outlast a restart'
        else:
            continue
        use, rolled = read_driver_use(cluster, related.driver), {node for wave in rollout.waves for node in wave.nodes}
        nodes = sorted(node for node in use or () if node in rolled or rollout.mode is Mode.NATIVE)
        if nodes or use is None:
            users = f"it is in use on {listed(nodes)}" if nodes else "these credentials may not list what uses it"
            yield Blocker(
                Reason.BREAKS_MOUNTS,
                f"{step.ref} {why}, and {users}. {remedy}",
                f"breaks-mounts:{step.ref.id}",
                step.ref,
            )
