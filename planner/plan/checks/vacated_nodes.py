"""Nodes that a DaemonSet would no longer match. Its controller removes those pods at once, under no budget."""

from collections.abc import Iterator

from planner.cluster.client import Cluster
from planner.findings import Blocker, Finding, Notice
from planner.kube.objects import dig
from planner.kube.placement import Fit, daemon_fit, node_of
from planner.kube.pods import is_daemonset
from planner.plan.plan import Plan
from planner.plan.rollouts import predicted
from planner.reasons import Reason
from planner.wording import counted, listed

_REMEDY = "Check its node selector, affinity and tolerations"


def check(plan: Plan, _cluster: Cluster | None) -> Iterator[Finding]:
    for comparison in plan.diff.changing:
        ref, related = comparison.ref, plan.basis.related.get(comparison.ref)
        if not is_daemonset(ref) or related is None or related.nodes is None:
            continue
        pod_spec = dig(predicted(comparison), "spec", "template", "spec", default={})
        fits = {name: daemon_fit(pod_spec, node) for name, node in related.nodes.items()}
        running = {node_of(pod) for pod in related.pods} & fits.keys()
        losing = sorted(name for name in running if fits[name] is Fit.UNWANTED)
        in_use = sorted({attachment["spec"]["nodeName"] for attachment in related.attachments} & set(losing))
        if losing and len(losing) == len(running):
            message = f"{ref} would no longer match any of the {counted(len(losing), 'node')} that it runs on"
            message += f", and all its pods would stop at once. {_REMEDY}"
            yield Blocker(Reason.NODES_VACATED, message, f"vacate:{ref.id}", ref)
        elif in_use:
            message = f"{ref} would leave {listed(in_use)}, where volumes of {related.driver} are attached. {_REMEDY}"
            yield Blocker(Reason.NODES_VACATED, message, f"vacate:{ref.id}", ref)
        elif losing:
            yield Notice(Reason.NODES_VACATED, f"{ref} no longer matches {listed(losing)}; its pods there stop at once")
        elif not running and Fit.WANTED not in fits.values():
            yield Notice(Reason.NO_NODE_MATCHES, f"{ref} matches no node, so it will run no pod")
