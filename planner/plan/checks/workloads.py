"""What a change does to running pods, beyond restarting them."""

from collections.abc import Iterator

from planner.diff.change import Comparison
from planner.errors import Blocker
from planner.health.budgets import deployment_budget
from planner.health.daemonset import is_in_rollout
from planner.kube.objects import Manifest, Ref, dig, entries, labels_of
from planner.kube.placement import Fit, can_schedule, daemon_fit, node_of
from planner.kube.pods import configuration_read, is_daemonset, is_rolling
from planner.kube.retention import claims_scaled_away
from planner.kube.selectors import selects
from planner.plan.phases import is_a_failed_job
from planner.plan.rollouts import changes_template, predicted
from planner.plan.snapshot import Snapshot
from planner.release.record import Operation
from planner.wording import counted, listed


def nodes_that_lose_their_pod(snapshot: Snapshot) -> Iterator[Blocker | str]:
    """The controller removes a pod from a node that no longer matches at once, under no budget."""
    for comparison in _changing(snapshot):
        ref, related = comparison.ref, snapshot.scenes.get(comparison.ref)
        if not is_daemonset(ref) or related is None or related.nodes is None:
            continue
        pod_spec = dig(predicted(comparison), "spec", "template", "spec", default={})
        fits = {name: daemon_fit(pod_spec, node) for name, node in related.nodes.items()}
        running = {node_of(pod) for pod in related.pods} & fits.keys()
        losing = sorted(name for name in running if fits[name] is Fit.UNWANTED)
        in_use = sorted({attachment["spec"]["nodeName"] for attachment in related.attachments} & set(losing))
        remedy = "Check its node selector, affinity and tolerations"
        if losing and len(losing) == len(running):
            message = f"{ref} would no longer match any of the {counted(len(losing), 'node')} that it runs on"
            yield Blocker(f"vacate:{ref.id}", f"{message}, and all its pods would stop at once. {remedy}")
        elif in_use:
            message = f"{ref} would leave {listed(in_use)}, where volumes of {related.driver} are attached"
            yield Blocker(f"vacate:{ref.id}", f"{message}. {remedy}")
        elif losing:
            yield f"{ref} no longer matches {listed(losing)}; its pods there stop at once"
        elif not running and Fit.WANTED not in fits.values():
            yield f"{ref} matches no node, so it will run no pod"


def replicas_that_cannot_be_placed(snapshot: Snapshot) -> Iterator[str]:
    for comparison in _changing(snapshot):
        workload, related = predicted(comparison), snapshot.scenes.get(comparison.ref)
        if comparison.ref.kind != "Deployment" or related is None or related.nodes is None:
            continue
        template, replicas = dig(workload, "spec", "template", default={}), dig(workload, "spec", "replicas", default=1)
        nodes = sum(can_schedule(template.get("spec") or {}, node) for node in related.nodes.values())
        if replicas and not nodes:
            yield f"{comparison.ref} fits no node that is here now, so it will wait for one"
        elif _is_one_per_node(template) and replicas > nodes:
            yield f"{comparison.ref} wants {replicas} replicas on different nodes, and fits only {nodes}; it will wait"
        elif _is_one_per_node(template) and replicas == nodes and _must_surge(comparison, replicas):
            yield (
                f"{comparison.ref} will stall: anti-affinity fills all {counted(nodes, 'node')}, and its strategy "
                "starts a new pod before it stops an old one. Set maxUnavailable to 1"
            )


def claims_lost_by_scaling(snapshot: Snapshot) -> Iterator[Blocker]:
    for comparison in _changing(snapshot):
        workload = predicted(comparison)
        replicas = dig(workload, "spec", "replicas", default=1)
        for claim in claims_scaled_away(comparison.live, workload, replicas) if comparison.live else ():
            message = f"scaling {comparison.ref} to {replicas} would delete {claim} (whenScaled: Delete)"
            yield Blocker(f"delete:{claim.id}", message)


def stale_configuration(snapshot: Snapshot) -> Iterator[str]:
    changed = {c.ref for c in _changing(snapshot) if c.live is not None and changes_data(c)}
    for comparison in snapshot.comparisons if changed else ():
        is_resting = is_rolling(comparison.ref) and comparison.live is not None and not changes_template(comparison)
        for ref in sorted(configuration_read(comparison.desired) & changed) if is_resting else ():
            yield (
                f"{ref} changes, but the pods of {comparison.ref} that read it will not restart. "
                f"If they must: planner restart {snapshot.release.name} -n {snapshot.release.namespace}"
            )


def held_rollouts(snapshot: Snapshot) -> Iterator[str]:
    for comparison in snapshot.comparisons:
        if comparison.live and is_in_rollout(comparison.live):
            yield (
                f"{comparison.ref} is in the middle of a rollout, which planner holds with OnDelete. "
                "An apply goes on with it, and then puts the declared strategy back"
            )


def jobs_that_have_failed(snapshot: Snapshot) -> Iterator[Blocker]:
    """What comes after a Job may rest on what it was to do, as an upgrade does on its migration."""
    kept = snapshot.record.kept if snapshot.record else frozenset()
    is_pruning = any(Ref.of(manifest) not in kept for manifest in snapshot.leftovers)
    has_work = snapshot.has_changes or is_pruning or (snapshot.has_new_hooks and bool(snapshot.hooks))
    for comparison in snapshot.comparisons if has_work and not snapshot.reconciler else ():
        if is_a_failed_job(comparison):
            ref = comparison.ref
            yield Blocker(
                f"failed-job:{ref.id}",
                f"{ref} has failed, and will not run again by itself. "
                f"To run it again first: kubectl delete job -n {ref.namespace} {ref.name}",
            )


def drivers_in_use(snapshot: Snapshot) -> Iterator[Blocker]:
    doing = "uninstalling" if snapshot.operation is Operation.UNINSTALL else "this"
    for driver, volumes in snapshot.volumes_in_use.items():
        if volumes is None:
            yield Blocker(
                None, f"{doing} removes {driver}; allow listing PersistentVolumes, to check that none uses it"
            )
        elif volumes:
            yield Blocker(
                None,
                f"{doing} removes the driver {driver}, which {counted(len(volumes), 'PersistentVolume')} still "
                f"need{'s' * (len(volumes) == 1)}: {listed(list(volumes))}. Migrate or delete them first",
            )


def changes_data(comparison: Comparison) -> bool:
    if comparison.live is None:
        return True
    return any(comparison.live.get(key) != predicted(comparison).get(key) for key in ("data", "binaryData"))


def _changing(snapshot: Snapshot) -> Iterator[Comparison]:
    return (c for c in snapshot.comparisons if c.change and not c.rejection)


def _must_surge(comparison: Comparison, replicas: int) -> bool:
    return replicas > 0 and changes_template(comparison) and not deployment_budget(predicted(comparison), replicas)


def _is_one_per_node(template: Manifest) -> bool:
    terms = entries(template, "spec", "affinity", "podAntiAffinity", "requiredDuringSchedulingIgnoredDuringExecution")
    return any(
        term.get("topologyKey") == "kubernetes.io/hostname" and selects(term.get("labelSelector"), labels_of(template))
        for term in terms
    )
