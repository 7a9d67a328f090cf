"""Compares a rendered release with the cluster: what changes, and what is no longer wanted."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from planner.cluster.client import Cluster
from planner.cluster.reads import WIDTH
from planner.diff.change import Comparison
from planner.diff.compare import PendingDependencies, compare, compare_anew
from planner.diff.ignored import drop_ignored
from planner.diff.live import LiveRelease
from planner.diff.lost_ownership import rebuild_ownership
from planner.diff.normalize import REPLICAS, drop_controller_owned_fields, keep_baseline
from planner.diff.ownership import OwnershipPolicy, taken_by_helm
from planner.diff.reconciler_inventory import removed_from_git, signed_objects, usual_reconciler
from planner.diff.reconcilers import FLUX_MANAGER, Reconciler, reconciler_of, share_bookkeeping
from planner.diff.release_diff import Borrowed, LiveObjects, ReleaseDiff
from planner.diff.restarts import stamp_readers
from planner.findings import Notice
from planner.kube.applyset import PART_OF, is_applied_by_planner, is_member
from planner.kube.hooks import MOMENTS, hook_of, hooks_for
from planner.kube.objects import Address, Manifest, Ref, dig, is_same, uid_of
from planner.kube.pods import configuration_read, is_rolling
from planner.kube.retention import is_one_way, runs_once
from planner.kube.scope import definitions, is_crd
from planner.reasons import Reason
from planner.release.contents import UndoEntries
from planner.release.digests import digest_of
from planner.release.model import Attempt, adopted_in, revisions_in_play
from planner.release.names import set_id
from planner.release.operations import Prune
from planner.release.record import Adopted
from planner.render.gitops.previous_needs import kept_for_old_pods

# More requests at once help across a slow network, but with this many objects they only crowd the server.
_MANY = 100


def diff_release(
    cluster: Cluster,
    live: LiveRelease,
    attempt: Attempt,
    adopted: Adopted,
    undo_logs: Sequence[UndoEntries],
    earlier: ReleaseDiff | None = None,
) -> ReleaseDiff:
    """Returns what planner's apply would change, hooks aside.

    What is in `adopted` is disowned, not pruned. `earlier` saves the dry runs of objects that have not changed since.
    """
    release, applyset = live.release, set_id(live.release.name, live.release.namespace)
    wanted, untouched, unreadable = _sorted_out(live, attempt)
    rebuilt = rebuild_ownership(cluster, attempt.earlier, filter(None, (live.objects[ref] for ref in wanted)))
    restarting = attempt.state.transaction.progress.restarting if attempt.is_resumed else frozenset()
    reconfigured = {ref for ref, manifest in wanted.items() if _has_other_data(manifest, live.objects[ref])}
    for ref, desired in wanted.items():
        desired["metadata"].setdefault("labels", {})[PART_OF] = applyset
        drop_ignored(desired, release.rules.ignored.get(ref, ()) if live.objects[ref] else ())
        drop_controller_owned_fields(desired, live.objects[ref], is_autoscaled=ref in live.autoscaled)
    readers, policies = stamp_readers(wanted, live.objects, attempt, undo_logs), {}
    for ref, desired in wanted.items():
        found, is_autoscaled = live.objects[ref], ref in live.autoscaled
        if found and is_rolling(ref):
            is_reconfigured = ref in restarting or bool(configuration_read(desired) & reconfigured)
            keep_baseline(desired, found, is_reconfigured=is_reconfigured)
        policies[ref] = (
            OwnershipPolicy()
            if found is None
            else OwnershipPolicy(
                adopting=not is_member(found, applyset)
                or ref in rebuilt.unknown
                or (ref not in rebuilt.fields and bool(taken_by_helm(found))),
                managers=release.takeover.managers if release.takeover else (),
                resource=release.resource.ref if release.resource else None,
                released=(REPLICAS,) if is_autoscaled else (),
                ignored=release.rules.ignored.get(ref, ()),
                rebuilt_fields=rebuilt.fields.get(ref),
            )
        )
    diff = ReleaseDiff(
        release=release,
        comparisons=_compare_all(cluster, wanted, policies, live.objects, _pending(live, attempt), earlier),
        untouched=untouched,
        reconfigured=readers,
        unreadable=unreadable,
        unserved=live.scope.unserved,
        dependencies=live.dependencies,
    )
    if attempt.intent.prune is Prune.NOTHING:
        return diff
    return _with_unwanted(diff, live.objects, attempt, {**adopted, **adopted_in(attempt.earlier)})


def diff_as_reconciler(cluster: Cluster, live: LiveRelease, attempt: Attempt) -> ReleaseDiff | None:
    """Returns what the next sync of Argo CD or Flux would change, or None if neither applies the release."""
    release = live.release
    wanted, untouched, unreadable = _sorted_out(live, attempt)
    running = [found for ref in (*wanted, *untouched) if (found := live.objects[ref])]
    if all(manifest["kind"] == "Namespace" for manifest in running):  # The change may rename every object.
        running = signed_objects(cluster, release.name, release.namespace)
    if (reconciler := usual_reconciler(running)) is None:
        return None
    policies = {ref: _as_sent_by(reconciler, desired, live.objects[ref]) for ref, desired in wanted.items()}
    given = set(map(Ref.of, release.objects))
    removed, warnings = removed_from_git(cluster, release.name, release.namespace, given, running)
    kept = kept_for_old_pods(release.objects, [*running, *removed], prunes_early=reconciler.manager == FLUX_MANAGER)
    return ReleaseDiff(
        release=release,
        comparisons=_compare_all(cluster, wanted, policies, live.objects, _pending(live, attempt), None),
        prune_candidates=[manifest for manifest in removed if Ref.of(manifest) not in kept],
        untouched=untouched,
        unreadable=unreadable,
        unserved=live.scope.unserved,
        dependencies=live.dependencies,
        reconciler=reconciler,
        findings=[Notice(Reason.NOT_CHECKED, warning) for warning in warnings],
    )


def compare_hooks(cluster: Cluster, live: LiveRelease, attempt: Attempt) -> list[Comparison]:
    """Returns the comparisons of the hooks that the attempt may run."""
    pending = _pending(live, attempt)

    def one(hook: Manifest) -> Comparison:
        if (existing := live.objects.get(Ref.of(hook))) is None:
            return compare(cluster, hook, None, OwnershipPolicy(), pending)
        return compare_anew(cluster, hook, existing, pending)

    events = [f"{moment}-{attempt.intent.hook_event}" for moment in MOMENTS if attempt.intent.hook_event]
    due = {Ref.of(hook): hook for event in events for hook in hooks_for(event, live.release.objects)}
    return cluster.map(one, [hook for hook in due.values() if Address.of(hook) not in live.scope.unserved])


def is_ours(live: Manifest, uid: str | None, applyset: str) -> bool:
    """Whether the live object is the very one that the inventory lists, and nobody has adopted it since."""
    return (uid_of(live) == uid if uid else is_applied_by_planner(live)) and is_member(live, applyset)


def _pending(live: LiveRelease, attempt: Attempt) -> PendingDependencies:
    earlier = (info.rules.secret_env for info in revisions_in_play(attempt.earlier))
    return live.pending(live.release.rules.secret_env.union(*earlier))


def _sorted_out(live: LiveRelease, attempt: Attempt) -> tuple[dict[Ref, Manifest], list[Ref], list[Ref]]:
    """Returns copies of the objects to compare, those to leave untouched, and those that may not be read."""
    record = attempt.earlier.record
    completed = [
        record.current.ttl_jobs if record.current else {},
        attempt.state.transaction.progress.completed_ttl_jobs,
    ]
    wanted, untouched, unreadable = {}, [], []
    for manifest in live.release.objects:
        ref = Ref.of(manifest)
        if hook_of(manifest) or Address.of(manifest) in live.scope.unserved:
            continue
        if ref not in live.objects:
            unreadable.append(ref)
        elif (attempt.intent.undoes_drift_only and (is_one_way(ref) if live.objects[ref] else runs_once(ref))) or (
            ref in live.release.rules.create_only
            if live.objects[ref]
            else any(ref in jobs and jobs[ref] == digest_of([manifest]) for jobs in completed)
        ):
            untouched.append(ref)
        else:  # The copy is adjusted to the live object, while the revision stores the object as it was given.
            wanted[ref] = json.loads(json.dumps(manifest))
    return wanted, untouched, unreadable


def _as_sent_by(usual: Reconciler, desired: Manifest, live: Manifest | None) -> OwnershipPolicy:
    reconciler = (reconciler_of(live) if live else None) or usual
    if live:
        share_bookkeeping(desired, live, reconciler)
    return OwnershipPolicy(manager=reconciler.manager)


def _compare_all(
    cluster: Cluster,
    wanted: Mapping[Ref, Manifest],
    policies: Mapping[Ref, OwnershipPolicy],
    live: LiveObjects,
    pending: PendingDependencies,
    earlier: ReleaseDiff | None,
) -> list[Comparison]:
    known = {comparison.ref: comparison for comparison in earlier.comparisons} if earlier else {}

    def run(refs: Collection[Ref], pending: PendingDependencies) -> dict[Ref, Comparison]:
        def one(ref: Ref) -> Comparison:
            if ref in known and _still_holds(known[ref], wanted[ref], live[ref]):
                return known[ref]
            return compare(cluster, wanted[ref], live[ref], policies[ref], pending)

        return dict(zip(refs, cluster.map(one, refs, width=WIDTH if len(refs) < _MANY else 8), strict=True))

    # A dry run judges a custom resource by its old CRD, so it must be known first which CRDs change.
    kinds = {ref[:2] for ref in wanted}
    done = run([Ref.of(crd) for kind, crd in definitions(wanted.values()).items() if kind in kinds], pending)
    changed = definitions(c.desired for c in done.values() if c.change and is_crd(c.ref))
    done |= run([ref for ref in wanted if ref not in done], replace(pending, changed_definitions=changed.keys()))
    return [done[ref] for ref in wanted]


def _with_unwanted(diff: ReleaseDiff, live: LiveObjects, attempt: Attempt, adopted: Adopted) -> ReleaseDiff:
    """Returns the diff with what becomes of the inventory's objects that are no longer wanted."""
    release, applyset = diff.release, set_id(diff.release.name, diff.release.namespace)
    given = {Ref.of(manifest): manifest for manifest in release.objects}
    candidates, to_disown, notes = [], [], []
    for ref, entry in attempt.earlier.record.inventory.items():
        if ref in given and not hook_of(given[ref]):
            continue
        if ref not in live:
            notes.append(f"{ref} has left the input, but cannot be read; it is left in place and forgotten")
        elif (found := live[ref]) is None or (ref in adopted and not is_member(found, applyset)):
            continue
        elif ref in given:
            notes.append(f"{ref} has become a hook, and so leaves the release; it is not pruned")
        elif not is_ours(found, entry.uid, applyset):
            notes.append(f"{ref} is no longer this release's: someone has replaced or adopted it. It is left in place")
        elif ref in adopted:
            to_disown.append(Borrowed(found, adopted[ref]))
            notes.append(
                f"{ref} was adopted by a change that does not stay, so it leaves the release and is not pruned"
            )
        else:
            candidates.append(found)
    findings = [Notice(Reason.LEFT_IN_PLACE, note) for note in notes]
    return replace(diff, prune_candidates=candidates, to_disown=to_disown, findings=findings)


def _has_other_data(desired: Manifest, live: Manifest | None) -> bool:
    if desired["kind"] != "ConfigMap":
        return False
    return any((desired.get(key) or {}) != dig(live, key, default={}) for key in ("data", "binaryData"))


def _still_holds(comparison: Comparison, desired: Manifest, live: Manifest | None) -> bool:
    then, now = (dig(manifest, "metadata", "resourceVersion") for manifest in (comparison.live, live))
    return then == now and is_same(comparison.desired, desired)
