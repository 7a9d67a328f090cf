"""Objects that someone else manages."""

from collections.abc import Iterator

from planner.diff.change import Comparison
from planner.diff.ownership import LAST_APPLIED, is_applier, managers, previous_managers
from planner.diff.reconcilers import is_left_as_it_is_by, reconciler_of
from planner.errors import Blocker
from planner.kube.applyset import PART_OF
from planner.kube.hooks import hook_of
from planner.kube.objects import Manifest, Ref, annotations_of, dig, entries, labels_of
from planner.plan.snapshot import Snapshot


def objects_of_others(snapshot: Snapshot) -> Iterator[Blocker | str]:
    if snapshot.reconciler:
        return
    members = snapshot.record.members if snapshot.record else {}
    for comparison in snapshot.comparisons:
        live, ref = comparison.live, comparison.ref
        if live is None:
            continue
        reconciler = reconciler_of(live) if comparison.change else None
        if reconciler and not is_left_as_it_is_by(reconciler.manager, live):
            message = f"{reconciler} reconciles {ref} and would undo this. Change it in Git, or stop that first"
            yield Blocker(f"gitops:{ref.id}", message)
        is_listed = ref in members and members[ref].uid == live["metadata"]["uid"] and PART_OF not in labels_of(live)
        # A namespace is made by hand for the Secrets that an install needs, and is never deleted unasked.
        is_bare_namespace = ref.kind == "Namespace" and PART_OF not in labels_of(live)
        if comparison.ownership.adopting and not is_listed and not is_bare_namespace:
            yield Blocker(f"adopt:{ref.id}", f"{ref} exists, and belongs to {_owner(comparison, live, snapshot)}")
        # A glob given for a vendor's objects must not take these unnoticed.
        if comparison.ownership.adopting and (other := snapshot.other_releases.get(labels_of(live).get(PART_OF, ""))):
            yield f"adopting {ref} takes it from the planner release {other}; remove it from that release's input"
        if comparison.ownership.adopting and (helm := _helm_release(live)):
            yield (
                f"Helm keeps its own record of {helm[1]}, and `helm uninstall` can still delete these objects. "
                f"After adopting them, delete that record: "
                f"kubectl delete secret -n {helm[0]} -l owner=helm,name={helm[1]}"
            )
    for hook in snapshot.hooks:
        is_ours = hook.ref in members and members[hook.ref].uid == dig(hook.live, "metadata", "uid")
        if hook.live and not hook_of(hook.live) and not is_ours:
            message = f"a hook would overwrite {hook.ref}, which belongs to {_owner(hook, hook.live, snapshot)}"
            yield Blocker(f"adopt:{hook.ref.id}", message)


def running_operator(snapshot: Snapshot) -> Iterator[Blocker | str]:
    operator = snapshot.operator
    if operator.resource is None or snapshot.reconciler:
        return
    resource = Ref.of(operator.resource)
    if operator.deployments is None:
        message = f"cannot list Deployments, so cannot tell whether the vendor's operator still acts on {resource}"
        is_taking_over = any(comparison.ownership.adopting for comparison in snapshot.comparisons)
        yield Blocker("operator-stopped", f"{message}. Accept this once it is stopped") if is_taking_over else message
        return
    for deployment in operator.deployments:
        ref = Ref.of(deployment)
        keepers = [f"{product} ({Ref.of(other)})" for product, other in operator.supervisors if _runs(other)]
        owners = entries(deployment, "metadata", "ownerReferences")
        keepers += [f"OLM ({o['kind']} {o['name']})" for o in owners if o["kind"] == "ClusterServiceVersion"]
        if keepers:
            state = "runs" if _runs(deployment) else "is stopped"
            yield Blocker(
                None,
                f"the vendor's operator, {ref}, {state}, and {' and '.join(keepers)} would restart it to undo this. "
                "Stop or remove that first, and keep the custom resource and its CRD",
            )
        elif _runs(deployment):
            yield Blocker(
                None,
                f"the vendor's operator, {ref}, still runs and would undo this. Stop it, and keep the custom "
                f"resource and its CRD: kubectl scale -n {ref.namespace} deployment/{ref.name} --replicas=0",
            )


def _runs(deployment: Manifest) -> bool:
    return bool(dig(deployment, "spec", "replicas", default=1) or dig(deployment, "status", "replicas"))


def _helm_release(live: Manifest) -> tuple[str, str] | None:
    annotations = annotations_of(live)
    name = annotations.get("meta.helm.sh/release-name")
    return (annotations.get("meta.helm.sh/release-namespace", "default"), name) if name else None


def _owner(comparison: Comparison, live: Manifest, snapshot: Snapshot) -> str:
    if applyset := labels_of(live).get(PART_OF):
        other = snapshot.other_releases.get(applyset)
        if other:
            return f"the planner release {other}"
        if any(map(is_applier, managers(live))):
            return "a planner release that was uninstalled, or that these credentials cannot see"
        return f"the ApplySet {applyset}"
    if helm := _helm_release(live):
        return f"the Helm release {'/'.join(helm)}"
    if reconciler := reconciler_of(live):
        return str(reconciler)
    for owner in entries(live, "metadata", "ownerReferences"):
        return f"{owner['kind']} {owner['name']}"
    if LAST_APPLIED in annotations_of(live):
        return "kubectl (client-side apply)"
    names = sorted(previous_managers(live, comparison.desired, comparison.ownership.managers))
    return f"the field manager {', '.join(names)}" if names else "nobody that the cluster remembers"
