"""Deployments whose replicas will find no node."""

from collections.abc import Iterator

from planner.cluster.client import Cluster
from planner.diff.change import Comparison
from planner.findings import Notice
from planner.health.budgets import deployment_budget
from planner.kube.objects import Manifest, dig, entries, labels_of
from planner.kube.placement import can_schedule
from planner.kube.selectors import selects
from planner.plan.plan import Plan
from planner.plan.rollouts import changes_template
from planner.reasons import Reason
from planner.wording import counted


def check(plan: Plan, _cluster: Cluster | None) -> Iterator[Notice]:
    for comparison in plan.diff.changing:
        related = plan.basis.related.get(comparison.ref)
        if comparison.ref.kind != "Deployment" or related is None or related.nodes is None:
            continue
        pod_spec = dig(comparison.after, "spec", "template", "spec", default={})
        if problem := _problem(comparison, sum(can_schedule(pod_spec, node) for node in related.nodes.values())):
            yield Notice(Reason.CANNOT_SCHEDULE, f"{comparison.ref} {problem}")


def _problem(comparison: Comparison, nodes: int) -> str | None:
    workload = comparison.after
    replicas = dig(workload, "spec", "replicas", default=1)
    if replicas and not nodes:
        return "fits no node that is here now, so it will wait for one"
    if not replicas or not (cause := _why_one_per_node(dig(workload, "spec", "template", default={}))):
        return None
    if replicas > nodes:
        return f"wants {replicas} replicas on different nodes, and fits only {nodes}; it will wait"
    if replicas == nodes and changes_template(comparison) and not deployment_budget(workload, replicas):
        return (
            f"will stall: {cause} fills all {counted(nodes, 'node')}, and its strategy "
            "starts a new pod before it stops an old one. Set maxUnavailable to 1"
        )
    return None


def _why_one_per_node(template: Manifest) -> str | None:
    ports = [port for container in entries(template, "spec", "containers") for port in entries(container, "ports")]
    if any(port.get("hostPort") or dig(template, "spec", "hostNetwork") for port in ports):
        return "its host port"
    terms = entries(template, "spec", "affinity", "podAntiAffinity", "requiredDuringSchedulingIgnoredDuringExecution")
    by_host = (term for term in terms if term.get("topologyKey") == "kubernetes.io/hostname")
    return "anti-affinity" if any(selects(term.get("labelSelector"), labels_of(template)) for term in by_host) else None
