"""Node plugins that another DaemonSet of the same driver would replace, as when one is renamed.

To Kubernetes the two are unrelated, so no rollout leads from one to the other. Both would run on every node and fight
over one socket, and then all the old pods would stop at once.
"""

from collections.abc import Iterator

from planner.cluster.client import Cluster
from planner.diff.change import Comparison
from planner.findings import Blocker
from planner.health.csi import is_node_plugin, registration_path
from planner.kube.objects import Manifest, Ref, dig
from planner.kube.placement import Fit, daemon_fit
from planner.plan.plan import Plan
from planner.reasons import Reason
from planner.wording import counted

_REMEDY = (
    "Keep the old name. Or have both in the input, with a node label that selects the new one and excludes the old; "
    "label one drained node at a time, and drop the old DaemonSet once it has no pod"
)


def check(plan: Plan, cluster: Cluster | None) -> Iterator[Blocker]:
    if cluster is None or plan.basis.intent.is_restore:
        return
    for old in filter(is_node_plugin, plan.diff.prune_candidates):
        for new in plan.diff.changing:
            if _is_same_driver(old, new.desired, plan) and (shared := _nodes_taken_over(old, new, plan)):
                message = (
                    f"{new.ref} takes the place of the node plugin {Ref.of(old)}, so two copies would run on "
                    f"{counted(shared, 'node')}, and then the old pods would all stop at once. {_REMEDY}"
                )
                yield Blocker(Reason.PLUGIN_RENAMED, message, f"rename:{Ref.of(old).id}", new.ref)


def _is_same_driver(old: Manifest, new: Manifest, plan: Plan) -> bool:
    before, after = (plan.basis.plugin_drivers.get(Ref.of(each)) for each in (old, new))
    if before and after:
        return before == after
    return (
        is_node_plugin(new) and registration_path(old) is not None and registration_path(old) == registration_path(new)
    )


def _nodes_taken_over(old: Manifest, new: Comparison, plan: Plan) -> int:
    """Returns how many of the old plugin's nodes would get their first pod of the new one."""
    related = plan.basis.related.get(new.ref)
    if related is None or related.nodes is None:
        return 0 if new.live else int(dig(old, "status", "currentNumberScheduled", default=0))

    def fit(daemonset: Manifest | None, node: Manifest) -> Fit:
        return daemon_fit(dig(daemonset, "spec", "template", "spec", default={}), node) if daemonset else Fit.UNWANTED

    return sum(
        fit(old, node) is not Fit.UNWANTED
        and fit(new.live, node) is Fit.UNWANTED
        and fit(new.after, node) is Fit.WANTED
        for node in related.nodes.values()
    )
