"""Keys that would leave a Secret or a ConfigMap while a pod needs them to start."""

from collections.abc import Iterator

from planner.cluster.client import Cluster
from planner.findings import Blocker, Finding, Notice
from planner.plan.plan import Plan
from planner.plan.staying import staying_objects
from planner.plan.steps import Delete
from planner.plan.summary import rollouts
from planner.reasons import Reason
from planner.wording import listed


def check(plan: Plan, _cluster: Cluster | None) -> Iterator[Finding]:
    losing = {comparison.ref: keys for comparison in plan.diff.changing if (keys := comparison.removed_keys)}
    if not losing:
        return
    nodes_left = {node for _, rollout in rollouts(plan) if rollout.stays_held for node in rollout.left}
    deleted = [step.live for step in plan.steps() if isinstance(step, Delete)]
    graph = staying_objects(plan.basis, deleted, nodes_left)
    for ref, keys in losing.items():
        for key in keys:
            if users := graph.users_of(ref, key):
                readers = listed([str(user) for user in users], 3)
                message = f"the key {key} would leave {ref}, but {readers} cannot start without it"
                message += ". Keep the key until nothing reads it"
                yield Blocker(Reason.KEY_REQUIRED, plan.release.located(ref, message), subject=ref)
        if unseen := plan.basis.surroundings.unseen.get(ref):
            message = f"could not check who else reads the keys that leave {ref}: these credentials may not {unseen}"
            yield Notice(Reason.NOT_CHECKED, message)
