"""The rollout of a DaemonSet that has a NodeRollout: planner's controller replaces its pods, and `apply` never does."""

from dataclasses import replace

from planner.diff.change import Comparison
from planner.findings import Blocker, Finding, Notice
from planner.health.budgets import declared_budget
from planner.kube.objects import Manifest, Ref, annotations_of
from planner.kube.strategy import DRAIN
from planner.plan.basis import Basis
from planner.plan.node_waves import plan_node_waves
from planner.plan.settings import Settings
from planner.plan.steps import Mode, Rollout
from planner.plan.volume_choice import choose_check
from planner.reasons import Reason
from planner.rollout.policy import Policy
from planner.rollout.spec import Spec

# Without these, nothing can be said of the volume that the controller will choose.
_LISTS = frozenset(("list persistentvolumes", "list storageclasses"))


def controller_rollout(
    rollout: Rollout, comparison: Comparison, node_rollout: Manifest, basis: Basis
) -> tuple[Rollout, list[Finding]]:
    """Returns a forecast of what the controller will do. None of this run's own settings reach it."""
    ref, spec, findings = comparison.ref, Spec.of(node_rollout), list[Finding]()
    workload = spec.budgeted(comparison.after)
    budget = declared_budget(workload)
    rollout = replace(
        rollout, mode=Mode.CONTROLLER, node_rollout=Ref.of(node_rollout), budget=f"maxUnavailable {budget}"
    )
    if basis.settings.pause_after_canary or basis.settings.nodes or basis.settings.native:
        remedy = "Leave out --pause-after-canary, --nodes and --rollout; for a pause, set its pauseAfterCanary"
        findings.append(Blocker(Reason.CANNOT_PAUSE, f"{rollout.node_rollout} decides how {ref} is rolled. {remedy}"))
    related = basis.related.get(ref)
    if related is None or related.nodes is None or comparison.live is None:
        return rollout, findings
    policy = Policy(canary_by=spec.canary_by, canary_soak=spec.canary_soak(workload))
    storage = basis.storage.get(ref)
    if related.driver and storage and _LISTS.isdisjoint(storage.lacking_rights) and not basis.intent.is_restore:
        storage = replace(storage, lacking_rights=())  # The controller has rights of its own.
        check = choose_check(spec.volume_check, related.driver, ref.namespace, storage, shipped=())
        if isinstance(check, str):
            rollout = replace(rollout, storage_doubt=check)
        else:
            policy = replace(policy, volume_check=check)
    terms = replace(basis, settings=Settings(timeout=spec.timeout))
    drains = annotations_of(workload).get(DRAIN) == "true"
    rollout, forecast = plan_node_waves(
        replace(rollout, policy=policy), workload, comparison.live, related, terms, drains=drains
    )
    # What would stall the controller does not stop the write, and no --accept could make it skip a node.
    findings += [Notice(each.reason, each.message) for each in forecast]
    policy = replace(rollout.policy, pause_after_canary=spec.pause_after_canary)
    return replace(rollout, policy=policy, stays_held=False), findings


def two_rollers(daemonset: Ref, node_rollout: Manifest) -> Blocker:
    ref = Ref.of(node_rollout)
    message = (
        f"{ref} has planner's controller replace the pods of {daemonset}, and this run would replace them too. To "
        "leave them to the controller, apply the input with --gated. To take them back, first run: "
        f"kubectl delete noderollout {ref.name} -n {ref.namespace}"
    )
    return Blocker(Reason.ROLLED_BY_CONTROLLER, message, subject=daemonset)
