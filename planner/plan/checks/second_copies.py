"""An adoption that forgot `-n` would start a second copy beside the first, and take its ClusterRoleBindings."""

from collections.abc import Iterator

from planner.cluster.client import Cluster
from planner.cluster.reads import look_up
from planner.diff.ownership import helm_release_of
from planner.findings import Blocker
from planner.kube.objects import Address, Ref, entries
from planner.kube.pods import is_rolling
from planner.plan.plan import Plan
from planner.plan.undo_log import is_foreign
from planner.reasons import Reason


def check(plan: Plan, cluster: Cluster | None) -> Iterator[Blocker]:
    if cluster is None or plan.diff.reconciler:
        return
    new = [Address.of(each.desired) for each in plan.diff.comparisons if is_rolling(each.ref) and each.live is None]
    taken = [each.live for each in plan.diff.comparisons if each.live and is_foreign(each, plan.basis)]
    if not (new and taken):
        return
    # The earlier install is where Helm has its record, or where the accounts are that its bindings name.
    homes = {helm[0] for live in taken if (helm := helm_release_of(live))}
    homes |= {subject.get("namespace", "") for live in taken for subject in entries(live, "subjects")}
    twins = {each._replace(namespace=home): each for each in new for home in sorted(homes - {"", each.namespace})}
    running = look_up(cluster, twins)
    for twin, ours in twins.items():
        if running.get(twin.ref):
            yield _blocker(twin.ref, ours.ref)


def _blocker(twin: Ref, ours: Ref) -> Blocker:
    message = (
        f"{twin} runs already. This would start a second in namespace {ours.namespace}, and take over objects that "
        f"the first needs. To adopt the first, give -n {twin.namespace}"
    )
    return Blocker(Reason.SECOND_COPY, message, f"second-copy:{ours.id}", ours)
