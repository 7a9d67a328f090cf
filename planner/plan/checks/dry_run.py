"""What the server said to the dry runs, and what it could not be asked."""

from collections.abc import Iterator

from planner.diff.change import Action, Comparison
from planner.errors import Blocker
from planner.kube.objects import Ref, dig, is_deleting
from planner.kube.pods import is_daemonset
from planner.kube.retention import deletes_its_claims, stores_data
from planner.plan.checks.crds import dropped_versions
from planner.plan.snapshot import Snapshot
from planner.wording import counted

_CONSEQUENCES = {
    "Deployment": "all of its pods stop before new ones start",
    "Job": "it runs again",
    "Pod": "it stops, and starts again",
    "Service": "it has no address for a moment, and may get another",
    "StatefulSet": "all of its pods stop, and its claims stay",
    "ClusterRoleBinding": "its subjects lack their rights for a moment",
    "RoleBinding": "its subjects lack their rights for a moment",
}


def rejections(snapshot: Snapshot) -> Iterator[Blocker]:
    for comparison in (*snapshot.comparisons, *snapshot.hooks):
        if comparison.rejection and not dropped_versions(comparison):
            where = _where(comparison.ref, snapshot)
            yield Blocker(None, f"{where}the server rejects {comparison.ref}: {comparison.rejection}")


def replacements(snapshot: Snapshot) -> Iterator[Blocker | str]:
    for comparison in snapshot.comparisons:
        ref, change = comparison.ref, comparison.change
        if change is None or change.action is not Action.REPLACE:
            continue
        if is_deleting(comparison.live or {}):
            if stores_data(ref) and ref.kind != "Namespace":
                yield Blocker(None, f"{ref} is being deleted; wait until it is gone")
            continue
        if snapshot.reconciler:
            yield f"{snapshot.reconciler.tool} replaces {ref} only if it is told to use force; otherwise its sync fails"
        # The server's own name for CSIDriver's attachRequired is not the field's.
        fields = ", ".join(comparison.immutable).replace("attachedRequired", "attachRequired")
        problem = f"{_where(ref, snapshot)}{ref} cannot change in place ({fields})"
        if stores_data(ref):
            yield Blocker(
                None, f"{problem}, and replacing it could destroy data. Keep the live value, or use a new name"
            )
        elif is_daemonset(ref):
            remedy = "Keep the live selector; a label may still be added to the pod template alone"
            yield Blocker(None, f"{problem}, and replacing it would stop its pod on every node at once. {remedy}")
        elif deletes_its_claims(comparison.live) and not keeps_its_pods(comparison.live, comparison.desired):
            remedy = "First apply it with persistentVolumeClaimRetentionPolicy.whenDeleted: Retain"
            yield Blocker(None, f"{problem}, and replacing it would delete its PersistentVolumeClaims. {remedy}")
        else:
            yield Blocker(f"replace:{ref.id}", f"{problem}, so it must be deleted and created again{_cost(comparison)}")


def blind_spots(snapshot: Snapshot) -> Iterator[str]:
    if estimated := sum(comparison.estimated for comparison in snapshot.comparisons):
        yield (
            f"this is an estimate: these credentials may not dry-run, so {counted(estimated, 'object')} "
            "could not be put to the server's validation and admission"
        )
    for ref in snapshot.unreadable:
        yield f"{ref} is unknown: these credentials cannot read it, so it may or may not change"


def keeps_its_pods(live: object, desired: object) -> bool:
    """Whether a new StatefulSet will pick up the old one's pods, if those are orphaned."""
    same_selector = dig(live, "spec", "selector") == dig(desired, "spec", "selector")
    return dig(desired, "kind") == "StatefulSet" and bool(same_selector)


def _cost(comparison: Comparison) -> str:
    if keeps_its_pods(comparison.live, comparison.desired):
        return ": its pods and claims stay"
    consequence = _CONSEQUENCES.get(comparison.ref.kind)
    return f": {consequence}" if consequence else ""


def _where(ref: Ref, snapshot: Snapshot) -> str:
    origin = snapshot.release.origins.get(ref)
    return f"{origin}: " if origin else ""
