"""Whether a change restarts a workload's pods, who replaces them, and under which budget."""

from dataclasses import replace

from planner.diff.change import Action, Change, Comparison, FieldChange
from planner.findings import Blocker, Finding
from planner.health.budgets import daemon_budget, declared_budget, deployment_budget, stateful_budget, surges
from planner.health.workloads import is_staged
from planner.kube.objects import Manifest, Ref, annotations_of, dig, uid_of
from planner.kube.pods import RESTARTED_FOR, configuration_read, containers, is_daemonset
from planner.kube.strategy import DRAIN, ROLLOUT_MARKER, ROLLOUT_MODE, is_held, with_on_delete
from planner.plan.basis import Basis
from planner.plan.canaries import probe_notices, with_canary_terms
from planner.plan.node_rollouts import controller_rollout, two_rollers
from planner.plan.node_waves import plan_node_waves
from planner.plan.steps import Mode, Rollout
from planner.reasons import Reason
from planner.render.release import CONFIG_HASH, BundleRules
from planner.rollout.policy import Policy

_HOLD_PATHS = ("spec.updateStrategy", f'metadata.annotations["{ROLLOUT_MARKER}"]')


def changes_template(comparison: Comparison) -> bool:
    live = comparison.live
    return live is not None and dig(live, "spec", "template") != dig(comparison.after, "spec", "template")


def asks_for_draining(workload: Manifest, rules: BundleRules) -> bool:
    return Ref.of(workload) in rules.drain or annotations_of(workload).get(DRAIN) == "true"


def is_about_hold(field: FieldChange) -> bool:
    """Whether the field of a held DaemonSet differs only because planner holds it."""
    return field.path.startswith(_HOLD_PATHS) and field.changed_by is None


def without_release_of_hold(comparison: Comparison) -> Change:
    """Returns the change that a DaemonSet gets if it is held now, and stays so."""
    assert comparison.change
    then, now = (annotations_of(m).get(ROLLOUT_MARKER) for m in (comparison.live, with_on_delete(comparison.desired)))
    if then != now:  # The declared strategy changes too.
        return comparison.change
    return replace(comparison.change, fields=tuple(f for f in comparison.change.fields if not is_about_hold(f)))


def plan_rollout(comparison: Comparison, basis: Basis) -> tuple[Rollout | None, list[Finding]]:
    live, change, ref, settings = comparison.live, comparison.change, comparison.ref, basis.settings
    if live is None or change is None or comparison.rejection:
        return None, []
    workload, spared = comparison.after, _spared(comparison, basis)
    # Planner replaces these pods even if the DaemonSet declares OnDelete.
    is_forced = is_daemonset(ref) and (basis.intent.restarts_pods or spared is not None)
    # Leaving OnDelete hands every old pod to the controller, so it is a rollout even with the same template.
    is_released = is_staged(live) and not is_staged(workload)
    if not (changes_template(comparison) or is_released or spared is not None or (is_held(live) and is_forced)):
        return None, []
    rollout = native_rollout(workload, live, _cause(comparison, basis))
    if change.action is Action.REPLACE:
        return replace(rollout, at_once=rollout.pods, budget="it is deleted and created again"), []
    node_rollout = basis.node_rollout_of(ref)
    if node_rollout and is_staged(workload) and not is_held(workload):
        return controller_rollout(rollout, comparison, node_rollout, basis)
    if is_staged(workload) and not is_forced:
        return replace(rollout, mode=Mode.STAGED, at_once=0), []
    is_annotated = annotations_of(workload).get(ROLLOUT_MODE) == "native"
    asks_for_native = (surges(workload) or is_annotated) and not is_staged(workload)
    # When a first gated change is undone, the DaemonSet's own controller replaces just the pods of that change.
    is_ungating = node_rollout is not None and basis.intent.is_restore
    is_native = settings.native or basis.diff.reconciler or asks_for_native or is_ungating
    if ref.kind == "StatefulSet":
        return _minding_the_gate(rollout, comparison, basis), []
    if not is_daemonset(ref) or (is_native and spared is None):
        if is_daemonset(ref) and (settings.pause_after_canary or settings.nodes):
            declared = f"{ROLLOUT_MODE}: native" if is_annotated else "maxSurge"
            message = f"{ref} declares {declared}, so its controller would roll every node: it cannot stop part-way"
            return rollout, [Blocker(Reason.CANNOT_PAUSE, f"{message}. Leave out --pause-after-canary and --nodes")]
        return rollout, []
    if node_rollout:
        return replace(rollout, mode=Mode.NODES), [two_rollers(ref, node_rollout)]
    policy = Policy(
        replaces_pods=True,
        pause_after_canary=settings.pause_after_canary,
        chosen=basis.chosen_nodes,
        spared=spared or frozenset(),
    )
    rollout = replace(rollout, mode=Mode.NODES, policy=policy)
    related = basis.related.get(ref)
    if related is None or related.nodes is None:
        return rollout, []
    # The failed change may be what first asked for draining. Its restore must end its cordons and spare its mounts.
    asking = [workload, live] if basis.intent.is_restore else [workload]
    drains = any(asks_for_draining(each, basis.release.rules) for each in asking)
    rollout = replace(rollout, policy=with_canary_terms(policy, workload, basis, drains=drains))
    rollout, findings = plan_node_waves(rollout, workload, live, related, basis, drains=drains)
    return rollout, [*findings, *(probe_notices(workload, basis) if rollout.has_canary else ())]


def native_rollout(workload: Manifest, live: Manifest, cause: str = "") -> Rollout:
    """Returns how the workload's own controller would replace the pods that are running now."""
    budget = f"maxUnavailable {declared_budget(workload)}"
    if workload["kind"] == "DaemonSet":
        pods = dig(live, "status", "currentNumberScheduled", default=0)
        at_once = 0 if surges(workload) else daemon_budget(workload, pods)
    elif workload["kind"] == "Deployment":
        pods = dig(live, "spec", "replicas", default=1)
        at_once = deployment_budget(workload, dig(workload, "spec", "replicas", default=pods))
        budget = "strategy Recreate" if dig(workload, "spec", "strategy", "type") == "Recreate" else budget
    else:
        partition = dig(workload, "spec", "updateStrategy", "rollingUpdate", "partition", default=0)
        pods = max(dig(live, "spec", "replicas", default=1) - partition, 0)
        at_once = stateful_budget(workload, dig(workload, "spec", "replicas", default=pods + partition))
    return Rollout(mode=Mode.NATIVE, pods=pods, at_once=min(at_once, pods), budget=budget, cause=cause)


def _minding_the_gate(rollout: Rollout, comparison: Comparison, basis: Basis) -> Rollout:
    """Returns a StatefulSet's rollout at one pod at a time, unless the server has shown that it keeps maxUnavailable.

    It drops that field unless a feature gate is on, which it is not by default.
    """
    asked = declared_budget(comparison.desired)
    # Without a cluster, `live` is only the base. Without a dry run, `predicted` is only an estimate.
    is_dry_run = not (comparison.estimated or (comparison.change and comparison.change.unchecked))
    stored = (comparison.predicted if is_dry_run else comparison.live) if basis.cluster.server else None
    if asked == 1 or dig(stored, "spec", "updateStrategy", "rollingUpdate", "maxUnavailable") is not None:
        return rollout
    budget = f"maxUnavailable {asked} counts only with the feature gate MaxUnavailableStatefulSet"
    return replace(rollout, at_once=min(rollout.pods, 1), budget=budget)


def _spared(comparison: Comparison, basis: Basis) -> frozenset[str] | None:
    """Returns the pods that a restore must leave alone, if the DaemonSet had old pods on purpose before the change."""
    entry = (basis.undo or {}).get(comparison.ref) if basis.intent.is_restore else None
    if entry is None or entry.before is None or not is_daemonset(comparison.ref) or not is_staged(entry.before):
        return None
    related = basis.related.get(comparison.ref)
    has_others = related is not None and any(uid_of(pod) not in entry.pod_uids for pod in related.pods)
    return entry.pod_uids if has_others or is_held(entry.before) else None


def _cause(comparison: Comparison, basis: Basis) -> str:
    if basis.intent.restarts_pods:
        return "a restart was asked for"
    if not changes_template(comparison):
        return "an earlier rollout goes on" if is_held(comparison.live or {}) else "it no longer holds its pods back"
    states = (comparison.live or {}, comparison.after)
    old_images, new_images = (
        {str(each.get("name")): each.get("image") for each in containers(state)} for state in states
    )
    has_new_image = any(old_images.get(name, image) != image for name, image in new_images.items())
    before, after = (annotations_of(dig(state, "spec", "template")) for state in states)
    if any(before.get(key) != after.get(key) for key in (CONFIG_HASH, RESTARTED_FOR)):
        changed = basis.diff.changed
        if read := sorted(configuration_read(comparison.desired) & changed.keys(), key=changed.__getitem__):
            reads = f"it reads {', '.join(ref.name for ref in read)}, which changes"
            return f"its image changes, and {reads}" if has_new_image else reads
    return "its pod template changes"
