"""Delete hooks, which run a chart's own code, in an uninstall that keeps data."""

from collections.abc import Iterator

from planner.cluster.client import Cluster, Query
from planner.cluster.reads import try_list
from planner.findings import Blocker
from planner.kube.objects import Manifest, Ref, dig
from planner.kube.retention import deletes_its_claims, why_holds_data
from planner.kube.scope import is_crd
from planner.plan.checks.crds import instances_of
from planner.plan.plan import Plan
from planner.plan.steps import RunHook
from planner.reasons import Reason
from planner.wording import listed


def check(plan: Plan, cluster: Cluster | None) -> Iterator[Blocker]:
    hooks = [step.ref for step in plan.steps() if isinstance(step, RunHook) and step.gate]
    if cluster is None or not hooks or not plan.basis.intent.removes_release:
        return

    def outlasts(live: Manifest) -> bool:
        """Whether it has data that is still there after the uninstall."""
        ref = Ref.of(live)
        if ref not in plan.retained:
            return bool(dig(live, "spec", "volumeClaimTemplates")) and not deletes_its_claims(live)
        if is_crd(ref):
            return instances_of(cluster, live) != []
        if ref.kind == "Namespace":
            return try_list(cluster, Query("v1", "PersistentVolumeClaim", ref.name), metadata_only=True) != []
        return bool(why_holds_data(live) or plan.basis.surroundings.claims_owned_by(live))

    candidates = plan.diff.prune_candidates
    kept = [
        str(Ref.of(live))
        for live, has_data in zip(candidates, cluster.map(outlasts, candidates), strict=True)
        if has_data
    ]
    for ref in hooks if kept else ():
        message = f"the delete hook {ref} runs the chart's own code, which may delete the data of {listed(kept, 3)}"
        yield Blocker(Reason.DELETE_HOOK, f"{message}. Read what it does first", f"run-hook:{ref.id}", ref)
