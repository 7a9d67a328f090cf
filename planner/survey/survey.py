"""Takes the snapshot that a plan is made from, in a few rounds of requests that run side by side."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from planner.cluster.client import Cluster, Query
from planner.cluster.reads import ListCache, find_live, gather, look_up, served_address
from planner.cluster.related import RelatedObjectsReader, shipped_drivers
from planner.diff.change import Comparison
from planner.diff.compare import PendingDependencies
from planner.diff.ownership import is_applier, managers
from planner.diff.reconciler_inventory import removed_from_git, signed_objects, usual_reconciler
from planner.diff.rest_mapping import Scoped, scoped
from planner.health.related import RelatedObjects
from planner.kube.applyset import is_member
from planner.kube.hooks import hook_of, hooks_for
from planner.kube.objects import Address, Manifest, Ref, annotations_of, uid_of
from planner.kube.pods import is_rolling
from planner.kube.retention import keep_mark
from planner.kube.scope import definitions
from planner.plan.phases import hook_event
from planner.plan.settings import Settings
from planner.plan.snapshot import ClusterIdentity, Snapshot
from planner.release.names import set_id
from planner.release.record import Operation, Record
from planner.render.gitops.marks import ARGOCD_HOOK
from planner.render.release import RenderedRelease
from planner.survey import probes
from planner.survey.comparisons import Setting, autoscaled_by, compare_all, compare_hooks
from planner.survey.digests import digest_of, hooks_digest
from planner.survey.past import against_its_revision, goes_on_one_way, install_or_upgrade, once_recovered
from planner.survey.status import Found


def survey(
    cluster: Cluster,
    identity: ClusterIdentity,
    release: RenderedRelease,
    record: Record | None,
    settings: Settings,
    *,
    operation: Operation | None,
    as_reconciler: bool = False,
    earlier: Snapshot | None = None,
) -> Snapshot:
    """With `as_reconciler`, objects that Argo CD or Flux applies are compared as that tool would apply them."""
    scope = scoped(cluster, release)
    release = scope.release
    hooks = [manifest for manifest in release.objects if hook_of(manifest)]
    objects = [m for m in release.objects if not hook_of(m) and Address.of(m) not in scope.unserved]
    lists = ListCache(cluster)
    live, looked_up = _read(cluster, scope, record, lists)

    running = _running(cluster, release, objects, live) if as_reconciler and not record else []
    reconciler = usual_reconciler(running)
    if reconciler:
        objects = [manifest for manifest in objects if ARGOCD_HOOK not in annotations_of(manifest)]
    left_alone = [Ref.of(manifest) for manifest in objects if _is_left_alone(manifest, live, release, record)]
    unreadable = [ref for ref in map(Ref.of, objects) if ref not in live]
    digest = digest_of(release.objects, release.rules.secret_env) if operation is not Operation.RESTART else ""
    # To another job, a halted attempt that has come good is the state to return to.
    is_another_job = record is not None and record.attempt is not None and record.attempt.digest != digest
    recovered = once_recovered(cluster, record, live) if record and is_another_job else None
    record = recovered or record
    if goes_on_one_way(cluster, record, release):
        release = replace(release, one_way=True)
    of_hooks = hooks_digest(hooks)
    snapshot = Snapshot(
        cluster=identity,
        operation=operation or install_or_upgrade(record, live),
        release=release,
        record=record,
        digest=digest,
        has_recovered=recovered is not None,
        hooks_digest=of_hooks,
        has_new_hooks=record is None or record.hooks_digest != of_hooks,
        comparisons=(),
        left_alone=left_alone,
        unreadable=unreadable,
        unserved=scope.unserved,
        looked_up={**looked_up, **{ref: manifest for ref, manifest in live.items() if ref.kind == "Namespace"}},
        reconciler=reconciler,
    )
    pending = PendingDependencies(
        new_namespaces={ref.name for ref in snapshot.looked_up if ref.kind == "Namespace" and snapshot.is_missing(ref)},
        new_names={ref.name for ref, manifest in live.items() if manifest is None},
        unserved=scope.coming,
        secret_env=release.rules.secret_env | (record.rules.secret_env if record else frozenset()),
    )
    scalers = [scaler for query in _autoscaler_queries(objects) for scaler in lists.items(query) or ()]
    recorded = record.members if record else {}
    setting = Setting(
        release=release,
        pending=pending,
        # One of ours that has left the input is about to be pruned, and then the count is ours again.
        autoscaled=autoscaled_by([*objects, *(scaler for scaler in scalers if Ref.of(scaler) not in recorded)]),
        restarting=snapshot.resumed.restarting if snapshot.resumed else (),
        reconciler=reconciler,
        earlier=earlier,
    )
    skipped = {*left_alone, *unreadable}
    comparisons = compare_all(cluster, [m for m in objects if Ref.of(m) not in skipped], live, setting)
    leftovers, notes = _leftovers(cluster, snapshot, live, running)
    snapshot = replace(snapshot, comparisons=comparisons, leftovers=leftovers, notes=notes)
    snapshot = against_its_revision(cluster, snapshot)
    if _may_run_hooks(snapshot):
        events = [hook_event(moment, snapshot) for moment in ("pre", "post")]
        due = {Ref.of(hook): hook for event in events for hook in hooks_for(event, hooks)}
        runnable = [hook for hook in due.values() if Address.of(hook) not in scope.unserved]
        snapshot = replace(snapshot, hooks=compare_hooks(cluster, runnable, live, pending))
    return _with_surroundings(cluster, snapshot, settings, lists)


def read_scenes(cluster: Cluster, snapshot: Snapshot, lists: ListCache) -> dict[Ref, RelatedObjects]:
    """For the workloads that change, or that an unfinished attempt has changed."""
    touched = snapshot.attempt.touched if snapshot.attempt else ()
    concerned = [c for c in snapshot.comparisons if is_rolling(c.ref) and (c.change or c.ref in touched)]
    concerned = [comparison for comparison in concerned if not comparison.rejection]
    shipped = shipped_drivers(snapshot.record.members if snapshot.record else ())
    shipped = shipped_drivers(map(Ref.of, snapshot.release.objects)) or shipped
    related_reader = RelatedObjectsReader(cluster, lists, [c.live or c.desired for c in concerned], shipped)
    return {c.ref: related_reader.read(c.desired, c.live) for c in concerned}


def _read(cluster: Cluster, scope: Scoped, record: Record | None, lists: ListCache) -> tuple[Found, Found]:
    """The live state of all that is wanted or recorded, and of the other objects that the checks ask about."""
    release = scope.release
    wanted = {address.ref: address for address in map(Address.of, release.objects)}
    coming = {ref for ref, address in wanted.items() if (address.api_version, address.kind) in scope.coming}
    recorded = {ref: member.address for ref, member in record.members.items()} if record else {}
    former = [served_address(cluster, address) for ref, address in recorded.items() if ref not in wanted]
    addresses = [address for ref, address in wanted.items() if ref not in coming] + former
    # A CRD may only be gaining the version, and then the object can exist under another.
    defined = definitions(release.objects) if coming else {}
    addresses += [served_address(cluster, wanted[ref]) for ref in coming if ref[:2] in defined]

    namespaces = {ref.namespace for ref in wanted if ref.namespace} | {release.namespace}
    others = [Address("v1", "Namespace", "", name) for name in sorted(namespaces)]
    others += [prerequisite.address for prerequisite in release.prerequisites]
    others += [release.resource] if release.resource else []
    answers: list[Any] = gather(
        lambda: find_live(cluster, addresses, set_id(release.name, release.namespace)),
        lambda: look_up(cluster, others),
        lambda: lists.prepare(_autoscaler_queries(release.objects)),
    )
    return dict.fromkeys(coming) | answers[0], answers[1]


def _running(cluster: Cluster, release: RenderedRelease, objects: Sequence[Manifest], live: Found) -> list[Manifest]:
    """What there is of a release that has no record. A change may rename every object, and so name none that exists."""
    named = [found for manifest in objects if (found := live.get(Ref.of(manifest)))]
    if any(manifest["kind"] != "Namespace" for manifest in named):
        return named
    return signed_objects(cluster, release.name, release.namespace)


def _autoscaler_queries(objects: Sequence[Manifest]) -> set[Query]:
    scalable = (ref for ref in map(Ref.of, objects) if is_rolling(ref) and ref.kind != "DaemonSet")
    return {Query("autoscaling/v2", "HorizontalPodAutoscaler", ref.namespace) for ref in scalable}


def _is_left_alone(manifest: Manifest, live: Found, release: RenderedRelease, record: Record | None) -> bool:
    ref = Ref.of(manifest)
    if live.get(ref) is not None:
        return ref in release.rules.create_only
    completed = [record.expiring, record.attempt.expiring if record.attempt else {}] if record else []
    return any(ref in jobs and jobs[ref] == digest_of([manifest]) for jobs in completed)


def _leftovers(
    cluster: Cluster, snapshot: Snapshot, live: Found, running: Sequence[Manifest]
) -> tuple[list[Manifest], list[str]]:
    release, record = snapshot.release, snapshot.record
    wanted = set(map(Ref.of, release.objects))
    if snapshot.reconciler:
        return removed_from_git(cluster, release.name, release.namespace, wanted, running)
    if record is None or snapshot.operation is Operation.RESTART:
        return [], []
    applyset = set_id(release.name, release.namespace)
    hooks = {Ref.of(manifest) for manifest in release.objects if hook_of(manifest)}
    leftovers, notes = [], []
    for ref, member in record.members.items():
        if (ref in wanted and ref not in hooks) or (ref in live and live[ref] is None):
            continue
        if ref in hooks:
            notes.append(f"{ref} has become a Helm hook, and so leaves the release; it is not pruned")
        elif record.revision and record.attempt and ref in record.attempt.adopted:
            notes.append(f"{ref} was adopted by a run that did not finish. It leaves the release, and is not pruned")
        elif (manifest := live.get(ref)) is None:
            notes.append(f"{ref} has left the input, but cannot be read; it is left in place and forgotten")
        elif is_ours(manifest, member.uid, applyset):
            leftovers.append(manifest)
        else:
            notes.append(f"{ref} is no longer this release's: someone has replaced or adopted it. It is left in place")
    return leftovers, notes


def is_ours(live: Manifest, uid: str | None, applyset: str) -> bool:
    is_the_one = uid_of(live) == uid if uid else any(is_applier(entry) for entry in managers(live))
    return is_the_one and is_member(live, applyset)


def _may_run_hooks(snapshot: Snapshot) -> bool:
    if snapshot.reconciler or snapshot.hooks_digest is None:
        return False
    return snapshot.has_new_hooks or snapshot.has_changes or bool(snapshot.leftovers)


def _with_surroundings(cluster: Cluster, snapshot: Snapshot, settings: Settings, lists: ListCache) -> Snapshot:
    release, comparisons = snapshot.release, snapshot.comparisons
    everything: list[Comparison] = [*comparisons, *snapshot.hooks]
    resource = snapshot.looked_up.get(release.resource.ref) if release.resource else None
    going = [m for m in snapshot.leftovers if not keep_mark(m, uninstalling=snapshot.operation is Operation.UNINSTALL)]
    is_running = any(is_rolling(c.ref) and c.live and c.change for c in comparisons)
    shipped = shipped_drivers(map(Ref.of, release.objects)) if is_running else []
    reads = {
        "scenes": lambda: read_scenes(cluster, snapshot, lists),
        "chosen_nodes": lambda: probes.chosen_nodes(cluster, settings.nodes),
        "instances": lambda: probes.crd_instances(cluster, comparisons),
        "pod_verdicts": lambda: probes.pod_verdicts(cluster, everything, snapshot.looked_up),
        "volumes_in_use": lambda: probes.volumes_in_use(cluster, going, [c.desired for c in comparisons]),
        "unprovided": lambda: probes.unprovided_configuration(cluster, release, comparisons),
        "other_releases": lambda: probes.other_releases(cluster, comparisons),
        "operator": lambda: probes.vendor_operator(cluster, release.takeover, resource),
        "notes": lambda: [
            *snapshot.notes,
            *probes.stuck_volumes(cluster, shipped),
            *probes.left_with_resource(cluster, resource, comparisons),
        ],
    }
    answers: dict[str, Any] = dict(zip(reads, gather(*reads.values()), strict=True))
    drivers = {related.driver for related in answers["scenes"].values() if related.driver and related.pods} - {*shipped}
    answers["notes"] += probes.stuck_volumes(cluster, drivers)
    return replace(snapshot, **answers)
