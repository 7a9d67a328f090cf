"""Which objects a plan waits for, and on what terms."""

from dataclasses import replace

from planner.diff.change import Action, Comparison
from planner.health.assess import assess, has_health
from planner.health.daemonset import node_states
from planner.health.pods import pod_symptom
from planner.health.related import RelatedObjects
from planner.health.verdict import Health
from planner.kube.node_rollout import daemonset_of, is_node_rollout
from planner.kube.objects import Ref, dig, is_deleting, uid_of
from planner.kube.placement import node_of
from planner.kube.pods import is_daemonset, is_rolling
from planner.kube.scope import is_built_in
from planner.kube.strategy import is_held, is_on_delete
from planner.plan.basis import Basis
from planner.plan.steps import Gate, Mode, Rollout
from planner.rollout.policy import Policy

_DESCRIPTIONS = {
    "APIService": "available",
    "CustomResourceDefinition": "established",
    "DaemonSet": "available on every node",
    "Deployment": "every replica updated and available",
    "Job": "complete",
    "PersistentVolumeClaim": "bound",
    "Pod": "ready, or complete",
    "Service": "has an external address",
    "StatefulSet": "every replica updated and available",
}


def gate_for(comparison: Comparison, basis: Basis, rollout: Rollout | None) -> Gate | None:
    ref, progress, is_restore = comparison.ref, basis.transaction.progress, basis.intent.is_restore
    is_gated = is_unverified(comparison, basis) or (
        comparison.change and (rollout or not _was_unhealthy(comparison, basis))
    )
    if is_gated and (node_rollout := _followed(comparison, basis)):
        until = f"rolled by planner's controller, until NodeRollout {node_rollout.name} is Ready"
        return Gate(description=until, policy=Policy(), has_new_pods=bool(rollout), node_rollout=node_rollout)
    if not is_gated or (description := _description(comparison, basis, rollout)) is None:
        return None
    has_new_pods = is_rolling(ref) and (rollout is not None or comparison.live is None or ref in progress.restarting)
    # An earlier template needs no soak while pods of it still run well. With none left, it gets a canary.
    needs_soak = has_new_pods and (not is_restore or (rollout is not None and rollout.has_canary))
    policy = rollout.policy if rollout else Policy(unhealthy_before=progress.unhealthy_before.get(ref, frozenset()))
    if not needs_soak:
        policy = replace(policy, canary_soak=0)
    if not is_restore and (storage := basis.storage.get(ref)):
        policy = replace(policy, use=storage.use, mounted=storage.mounted)
    return Gate(
        description=description,
        policy=replace(policy, soak=basis.soak if needs_soak else 0, grace=basis.settings.grace),
        has_new_pods=has_new_pods,
        replaceable=_replaceable(comparison, basis),
        pauses=not is_restore and (policy.pause_after_canary or policy.chosen is not None),
    )


def _followed(comparison: Comparison, basis: Basis) -> Ref | None:
    """Returns the NodeRollout that a running DaemonSet's gate follows."""
    node_rollout = basis.node_rollout_of(comparison.ref)
    is_handed_over = comparison.live and is_on_delete(comparison.desired) and not is_held(comparison.desired)
    return Ref.of(node_rollout) if node_rollout and is_handed_over else None


def is_unverified(comparison: Comparison, basis: Basis) -> bool:
    """Whether an earlier run may have written the object, and has not seen the whole change through."""
    if not basis.intent.is_restore:
        return comparison.ref in basis.transaction.progress.gated
    entry = (basis.undo or {}).get(comparison.ref)
    then, now = (dig(each, "metadata", "generation") for each in (entry and entry.before, comparison.live))
    return entry is not None and is_rolling(comparison.ref) and then != now


def is_failed_job(comparison: Comparison) -> bool:
    """Whether it is a Job that has failed, and that the plan does not run again."""
    if comparison.ref[:2] != ("batch", "Job") or comparison.live is None:
        return False
    is_replaced = comparison.change is not None and comparison.change.action is Action.REPLACE
    return not is_replaced and assess(comparison.live, RelatedObjects(now=0)).state is Health.FAILED


def _was_unhealthy(comparison: Comparison, basis: Basis) -> bool:
    """Whether the workload is unhealthy already. A change that starts no new pod is not blamed for that."""
    live, related = comparison.live, basis.related.get(comparison.ref)
    if live is None or related is None or is_deleting(live):
        return False
    return assess(live, related).state is not Health.READY and not comparison.immutable


def _description(comparison: Comparison, basis: Basis, rollout: Rollout | None) -> str | None:
    ref = comparison.ref
    if rollout and rollout.mode is Mode.STAGED:
        # No controller replaces the pods that a failed change has broken, once the workload is back at OnDelete.
        is_needed = basis.intent.is_restore and is_on_delete(comparison.desired) and _replaceable(comparison, basis)
        return "its broken pods replaced" if is_needed else None
    if not has_health(ref) or is_failed_job(comparison):
        return None
    if is_node_rollout(ref):  # A running DaemonSet's gate follows it, and can tell which template its status is about.
        is_followed = any(c.live and c.ref == daemonset_of(comparison.desired) for c in basis.diff.comparisons)
        return None if is_followed else "Ready"
    if not is_built_in(ref.group):
        return "ready, if it reports readiness"
    if ref.kind == "Service" and dig(comparison.desired, "spec", "type") != "LoadBalancer":
        return None
    related = basis.related.get(ref)
    return _DESCRIPTIONS[ref.kind] + (f", and {related.driver} registered there" if related and related.driver else "")


def _replaceable(comparison: Comparison, basis: Basis) -> frozenset[str]:
    """Returns the pods whose trouble, if they have any, came before this plan and may be cured by it.

    A pod in a crash loop waits ever longer between its tries, so it could fail the gate of the change that fixes it.
    """
    ref, related = comparison.ref, basis.related.get(comparison.ref)
    if related is None or comparison.live is None or basis.node_rollout_of(ref):
        return frozenset()
    if basis.intent.is_restore:
        entry = (basis.undo or {}).get(ref)
        pods = [pod for pod in related.pods if entry and uid_of(pod) not in entry.pod_uids]
    else:
        symptoms = ((pod, pod_symptom(pod, related)) for pod in related.pods)
        pods = [pod for pod, symptom in symptoms if symptom and symptom.is_error and symptom.is_from_workload]
    if pods and is_daemonset(ref) and related.nodes is not None:
        states = node_states(comparison.after, related, None)
        reachable = {s.name for s in states if s.alive and not s.blocked_by_taint and not basis.settings.skips(s.name)}
        in_scope = reachable if basis.chosen_nodes is None else reachable & basis.chosen_nodes
        pods = [pod for pod in pods if node_of(pod) in in_scope]
    return frozenset(map(uid_of, pods))
