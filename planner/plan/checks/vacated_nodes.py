"""Nodes that a DaemonSet would no longer match. Its controller removes those pods at once, under no budget."""

from collections.abc import Iterator

from planner.cluster.client import Cluster
from planner.cluster.surroundings import read_driver_use
from planner.findings import Blocker, Finding, Notice
from planner.health.budgets import daemon_budget
from planner.health.related import RelatedObjects
from planner.kube.objects import Manifest, dig
from planner.kube.placement import Fit, daemon_fit, node_of
from planner.kube.pods import is_daemonset
from planner.plan.plan import Plan
from planner.reasons import Reason
from planner.wording import counted, listed


def check(plan: Plan, cluster: Cluster | None) -> Iterator[Finding]:
    for comparison in plan.diff.changing:
        ref, related, daemonset = comparison.ref, plan.basis.related.get(comparison.ref), comparison.after
        if cluster is None or not is_daemonset(ref) or related is None or related.nodes is None:
            continue
        pod_spec = dig(daemonset, "spec", "template", "spec", default={})
        fits = {name: daemon_fit(pod_spec, node) for name, node in related.nodes.items()}
        running = {node_of(pod) for pod in related.pods} & fits.keys()
        if losing := sorted(name for name in running if fits[name] is Fit.UNWANTED):
            problem = _in_use(cluster, related, losing) or _too_many(plan, daemonset, len(running), losing)
            if problem:
                message = f"{ref} {problem}. Check its node selector, affinity and tolerations"
                yield Blocker(Reason.NODES_VACATED, message, f"vacate:{ref.id}", ref)
            else:
                yield Notice(
                    Reason.NODES_VACATED, f"{ref} no longer matches {listed(losing)}; its pods there stop at once"
                )
        elif not running and Fit.WANTED not in fits.values():
            yield Notice(Reason.NO_NODE_MATCHES, f"{ref} matches no node, so it will run no pod")


def _in_use(cluster: Cluster, related: RelatedObjects, losing: list[str]) -> str | None:
    use = read_driver_use(cluster, related.driver) if related.driver else {}
    if use is None:
        return f"would leave {listed(losing)}, and these credentials may not list what uses {related.driver} there"
    nodes = [node for node in losing if node in use]
    return (
        f"would leave {listed(nodes)}, where {related.driver} is in use by {listed(use[nodes[0]], 2)}"
        if nodes
        else None
    )


def _too_many(plan: Plan, daemonset: Manifest, running: int, losing: list[str]) -> str | None:
    if plan.basis.intent.is_restore:  # The earlier template had no pod on these nodes.
        return None
    if len(losing) == running:
        return f"would no longer match any of its {counted(running, 'node')}, and all its pods would stop at once"
    if len(losing) > (budget := daemon_budget(daemonset, running)):
        return f"would no longer match {listed(losing)}, whose pods would stop at once, past its budget of {budget}"
    return None
