"""Delete hooks, which run a chart's own code, in an uninstall that keeps data."""

from collections.abc import Iterator

from planner.cluster.client import Cluster
from planner.findings import Blocker
from planner.kube.objects import Ref
from planner.kube.retention import why_holds_data
from planner.plan.plan import Plan
from planner.plan.steps import RunHook
from planner.reasons import Reason
from planner.wording import listed


def check(plan: Plan, _cluster: Cluster | None) -> Iterator[Blocker]:
    if not plan.basis.intent.removes_release:
        return
    kept = [
        str(ref)
        for live in plan.diff.prune_candidates
        if (ref := Ref.of(live)) in plan.retained and ref.kind != "Namespace"
        if why_holds_data(live) or plan.basis.surroundings.claims_owned_by(live)
    ]
    for step in plan.steps() if kept else ():
        if isinstance(step, RunHook) and step.gate:
            yield Blocker(
                Reason.DELETE_HOOK,
                f"the delete hook {step.ref} runs the chart's own code, which may delete the data that planner keeps "
                f"({listed(kept, 3)}). Read what it does first",
                f"run-hook:{step.ref.id}",
                step.ref,
            )
