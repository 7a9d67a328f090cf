"""The release's other clusters, where a plan leaves them out."""

from collections.abc import Iterator

from planner.cluster.client import Cluster
from planner.findings import Notice
from planner.plan.plan import Plan
from planner.reasons import Reason
from planner.release.model import revisions_in_play


def check(plan: Plan, _cluster: Cluster | None) -> Iterator[Notice]:
    intent, release = plan.basis.intent, f"{plan.release.name} -n {plan.release.namespace}"
    earlier = revisions_in_play(plan.basis.attempt.earlier)
    for target in dict.fromkeys(target for info in earlier for target in info.rules.targets):
        if not intent.applies_input:
            remedy = f"run `planner {intent.command} {release}` with its --context too"
            yield Notice(Reason.CLUSTER_LEFT_OUT, f"this leaves the target cluster {target} as it is; {remedy}")
        elif target not in plan.release.rules.targets:
            yield Notice(
                Reason.CLUSTER_LEFT_OUT,
                f"{target} is no longer a target: what the release runs there stays, and is not updated. "
                f"To remove it, run `planner uninstall {release}` with that cluster's --context",
            )
