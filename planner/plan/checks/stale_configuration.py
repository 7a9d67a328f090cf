"""Pods that go on running with a Secret or a ConfigMap that the plan changes."""

import shlex
from collections.abc import Iterator

from planner.cluster.client import Cluster
from planner.diff.change import Comparison
from planner.findings import Notice
from planner.kube.objects import Ref
from planner.kube.pods import configuration_read, is_rolling, keys_read_at_start
from planner.plan.plan import Plan
from planner.plan.rollouts import changes_template
from planner.plan.summary import is_offline
from planner.reasons import Reason


def check(plan: Plan, _cluster: Cluster | None) -> Iterator[Notice]:
    changed = {
        comparison.ref
        for comparison in plan.diff.changing
        if comparison.live and any(comparison.live.get(k) != comparison.after.get(k) for k in ("data", "binaryData"))
    }
    for comparison in plan.diff.comparisons if changed else ():
        keeps_pods = is_rolling(comparison.ref) and comparison.live is not None and not changes_template(comparison)
        for ref in sorted(configuration_read(comparison.desired) & changed) if keeps_pods else ():
            yield Notice(Reason.PODS_NOT_RESTARTED, f"{ref} changes, {_outlook(ref, comparison, plan)}")


def _outlook(ref: Ref, reader: Comparison, plan: Plan) -> str:
    restart = shlex.join(["kubectl", "rollout", "restart", "-n", reader.ref.namespace, reader.ref.id.lower()])
    if node_rollout := plan.basis.node_rollout_of(reader.ref):
        why = f"{Ref.of(node_rollout)} sees only changes of the pod template"
        return f"which restarts no pod of {reader.ref}: {why}. To roll them through its gates: {restart}"
    if is_offline(plan) and ref in keys_read_at_start(reader.desired):
        return f"and the pods of {reader.ref} read it. `planner apply` restarts them, but Argo CD and Flux do not"
    command = restart if plan.diff.reconciler else f"planner restart {plan.release.name} -n {plan.release.namespace}"
    return f"but the pods of {reader.ref} that read it will not restart. If they must: {command}"
