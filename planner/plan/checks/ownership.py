"""Objects that the plan would write, and that someone else manages."""

import shlex
from collections.abc import Iterator, Mapping

from planner.cluster.client import Cluster
from planner.diff.change import Comparison
from planner.diff.ownership import LAST_APPLIED, helm_release_of, previous_managers
from planner.diff.reconcilers import is_left_as_it_is_by, reconciler_of
from planner.findings import Blocker, Finding, Notice
from planner.kube.applyset import PART_OF, is_applied_by_planner
from planner.kube.hooks import hook_of
from planner.kube.objects import Manifest, annotations_of, entries, labels_of, uid_of
from planner.plan.plan import Plan
from planner.plan.undo_log import is_foreign
from planner.reasons import Reason
from planner.release.names import set_id
from planner.release.store import list_releases


def check(plan: Plan, cluster: Cluster | None) -> Iterator[Finding]:
    if plan.diff.reconciler:
        return
    foreign = {comparison.ref for comparison in plan.diff.comparisons if is_foreign(comparison, plan.basis)}
    is_labelled = any(c.ref in foreign and PART_OF in labels_of(c.live) for c in plan.diff.comparisons)
    releases = (
        {set_id(*each): f"{each[1]}/{each[0]}" for each in list_releases(cluster)} if cluster and is_labelled else {}
    )
    for comparison in plan.diff.comparisons:
        live, ref = comparison.live, comparison.ref
        reconciler = reconciler_of(live) if live and comparison.change else None
        if live and reconciler and not is_left_as_it_is_by(reconciler.manager, live):
            message = f"{reconciler} reconciles {ref} and would undo this. Change it in Git, or stop that first"
            yield Blocker(Reason.RECONCILED_BY_GITOPS, message, f"gitops:{ref.id}", ref)
        if live and ref in foreign:
            yield from _adoption(comparison, live, releases)
    for hook in plan.diff.hooks:
        entry = plan.basis.record.inventory.get(hook.ref)
        if hook.live and not hook_of(hook.live) and not (entry and entry.uid == uid_of(hook.live)):
            message = f"a hook would overwrite {hook.ref}, which belongs to {_owner(hook, hook.live, releases)}"
            yield Blocker(Reason.OWNED_BY_OTHER, message, f"adopt:{hook.ref.id}", hook.ref)


def _adoption(comparison: Comparison, live: Manifest, releases: Mapping[str, str]) -> Iterator[Finding]:
    ref = comparison.ref
    # A namespace is often made by hand for the Secrets that an install needs, and it is never deleted unasked.
    if ref.kind != "Namespace" or PART_OF in labels_of(live):
        message = f"{ref} exists, and belongs to {_owner(comparison, live, releases)}"
        yield Blocker(Reason.OWNED_BY_OTHER, message, f"adopt:{ref.id}", ref)
    # A glob that was given for a vendor's objects must not take these unnoticed.
    if other := releases.get(labels_of(live).get(PART_OF, "")):
        message = f"adopting {ref} takes it from the planner release {other}; remove it from that release's input"
        yield Notice(Reason.PREVIOUS_OWNER, message)
    if helm := helm_release_of(live):
        yield Notice(
            Reason.PREVIOUS_OWNER,
            f"Helm keeps its own record of {helm[1]}, and `helm uninstall` can still delete these objects. "
            "After adopting them, delete that record: "
            + shlex.join(["kubectl", "delete", "secret", "-n", helm[0], "-l", f"owner=helm,name={helm[1]}"]),
        )


def _owner(comparison: Comparison, live: Manifest, releases: Mapping[str, str]) -> str:
    if helm := helm_release_of(live):
        return f"the Helm release {'/'.join(helm)}"
    if applyset := labels_of(live).get(PART_OF):
        if applyset in releases:
            return f"the planner release {releases[applyset]}"
        if is_applied_by_planner(live):
            return "a planner release that was uninstalled, or that these credentials cannot see"
        return f"the ApplySet {applyset}"
    if reconciler := reconciler_of(live):
        return str(reconciler)
    for owner in entries(live, "metadata", "ownerReferences"):
        return f"{owner['kind']} {owner['name']}"
    if LAST_APPLIED in annotations_of(live):
        return "kubectl (client-side apply)"
    names = sorted(previous_managers(live, comparison.desired, comparison.ownership.managers))
    return f"the field manager {', '.join(names)}" if names else "nobody that the cluster remembers"
