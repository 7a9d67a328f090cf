"""Objects that cannot change in place, and so must be deleted and created again."""

from collections.abc import Iterator

from planner.cluster.client import Cluster
from planner.diff.change import Action, Comparison
from planner.findings import Blocker, Finding, Notice
from planner.kube.graph import Surroundings
from planner.kube.objects import is_deleting
from planner.kube.pods import is_daemonset
from planner.kube.retention import keeps_its_pods, stores_data, why_holds_data
from planner.plan.plan import Plan
from planner.reasons import Reason

_CONSEQUENCES = {
    "Deployment": "all of its pods stop before new ones start",
    "Job": "it runs again",
    "Pod": "it stops, and starts again",
    "Service": "it has no address for a moment, and may get another",
    "StatefulSet": "all of its pods stop, and its claims stay",
    "ClusterRoleBinding": "its subjects lack their rights for a moment",
    "RoleBinding": "its subjects lack their rights for a moment",
}


def check(plan: Plan, _cluster: Cluster | None) -> Iterator[Finding]:
    for comparison in plan.diff.comparisons:
        ref, change = comparison.ref, comparison.change
        if change is None or change.action is not Action.REPLACE:
            continue
        if is_deleting(comparison.live or {}):
            if stores_data(ref) and ref.kind != "Namespace":
                yield Blocker(Reason.BEING_DELETED, f"{ref} is being deleted; wait until it is gone", subject=ref)
            continue
        if reconciler := plan.diff.reconciler:
            message = f"{reconciler.tool} replaces {ref} only if it is told to use force; otherwise its sync fails"
            yield Notice(Reason.REPLACEMENT, message)
        # The server's own name for CSIDriver's attachRequired is not the field's.
        fields = ", ".join(comparison.immutable).replace("attachedRequired", "attachRequired")
        problem = plan.release.located(ref, f"{ref} cannot change in place ({fields})")
        if harm := _harm(comparison, plan.basis.surroundings):
            yield Blocker(Reason.CANNOT_REPLACE, f"{problem}, and replacing it {harm}", subject=ref)
        else:
            message = f"{problem}, so it must be deleted and created again{_cost(comparison)}"
            yield Blocker(Reason.REPLACEMENT, message, f"replace:{ref.id}", ref)


def _harm(comparison: Comparison, surroundings: Surroundings) -> str | None:
    """Returns why the object is never replaced, and what to do instead."""
    live = comparison.live or {}
    is_lost = why_holds_data(live) or surroundings.claims_owned_by(live)
    if is_lost and comparison.ref.kind != "StatefulSet":
        return "could destroy data. Keep the live value, or use a new name"
    if is_daemonset(comparison.ref):
        remedy = "Keep the live selector; a label may still be added to the pod template alone"
        return f"would stop its pod on every node at once. {remedy}"
    if is_lost and not keeps_its_pods(live, comparison.desired):
        remedy = "First apply it with persistentVolumeClaimRetentionPolicy.whenDeleted: Retain"
        return f"would delete its PersistentVolumeClaims. {remedy}"
    return None


def _cost(comparison: Comparison) -> str:
    if keeps_its_pods(comparison.live, comparison.desired):
        return ": its pods and claims stay"
    consequence = _CONSEQUENCES.get(comparison.ref.kind)
    return f": {consequence}" if consequence else ""
