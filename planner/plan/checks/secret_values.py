"""Changes to a live Secret that the user probably does not mean: an old value back, or a generated one anew."""

from collections.abc import Iterator

from planner.cluster.client import Cluster
from planner.findings import Blocker
from planner.kube.objects import is_secret
from planner.plan.plan import Plan
from planner.reasons import Reason
from planner.release.state import inputs_undone
from planner.wording import listed


def check(plan: Plan, _cluster: Cluster | None) -> Iterator[Blocker]:
    undone = inputs_undone(plan.basis.attempt)
    for comparison in (*plan.diff.changing, *plan.diff.hooks):
        ref, origin = comparison.ref, plan.release.origins.get(comparison.ref)
        if not is_secret(ref) or not (keys := comparison.overwritten_keys):
            continue
        if undone > 1:
            yield Blocker(
                Reason.REVERTS_SECRET,
                f"going back {undone} revisions would give {ref} an earlier value for {listed(keys)}, which may have "
                "been retired since. --keep-secrets rolls back all else",
                f"revert:{ref.id}",
                ref,
            )
        elif origin and origin.file in plan.release.helm_files:
            yield Blocker(
                Reason.ROTATES_SECRET,
                f"{origin}: {ref} would get another value for {listed(keys)}. A chart that generates one "
                "does so anew each time: to keep the live one, set it in the chart's values. If it is meant, accept",
                f"rotate:{ref.id}",
                ref,
            )
