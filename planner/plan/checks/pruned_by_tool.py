"""What Argo CD or Flux would prune, though planner itself would keep it. They spare only what is marked."""

from collections.abc import Iterator

from planner.cluster.client import Cluster
from planner.findings import Blocker
from planner.plan.plan import Plan
from planner.plan.pruning import reasons_to_keep
from planner.reasons import Reason


def check(plan: Plan, _cluster: Cluster | None) -> Iterator[Blocker]:
    if (reconciler := plan.diff.reconciler) is None:
        return
    for ref, why in reasons_to_keep(list(plan.pruned.values()), plan.basis, minds_unseen=False).items():
        message = (
            f"{reconciler.tool} would delete {ref}, though {why}. Keep it in the input, or mark it not to be pruned"
        )
        yield Blocker(Reason.IN_USE, message, f"delete:{ref.id}", ref)
