"""An input that would take the release's custom resource or all of its workloads away is probably only a part of it."""

from collections.abc import Iterator

from planner.cluster.client import Cluster
from planner.findings import Blocker
from planner.kube.objects import Ref
from planner.kube.pods import is_rolling
from planner.plan.plan import Plan
from planner.reasons import Reason
from planner.release.state import in_force
from planner.wording import listed

_REMEDY = (
    "The input must hold the whole release, also to change one object of it. `planner uninstall` removes a release"
)


def check(plan: Plan, _cluster: Cluster | None) -> Iterator[Blocker]:
    if not plan.basis.intent.applies_input:
        return
    earlier = in_force(plan.basis.attempt.earlier)
    # What an earlier run has kept or put off was accepted then.
    dropped = {Ref.of(live) for live in plan.diff.prune_candidates} - earlier.retained - earlier.pending_prune
    going = sorted(ref for ref in dropped if _runs_pods(ref) and ref not in plan.retained)
    has_workload_left = any(_runs_pods(each.ref) and each.live for each in plan.diff.comparisons)
    if earlier.bundle and earlier.bundle != plan.release.bundle and dropped:
        names = listed([str(ref) for ref in going or sorted(dropped)], 3)
        problem = f"this input has no custom resource for {earlier.bundle}, so {names} would be removed"
        yield Blocker(Reason.PRUNES_WORKLOADS, f"{problem}. {_REMEDY}", "prune-workloads")
    elif going and not has_workload_left:
        problem = (
            f"this input would remove every workload of {plan.release.name}: {listed([str(ref) for ref in going], 3)}"
        )
        yield Blocker(Reason.PRUNES_WORKLOADS, f"{problem}. {_REMEDY}", "prune-workloads")


def _runs_pods(ref: Ref) -> bool:
    """A Job does not count, since charts give theirs a new name for each version."""
    return is_rolling(ref) or ref[:2] == ("batch", "CronJob")
