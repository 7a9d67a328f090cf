"""The objects that an intent asks for: rendered from the input, read from a revision, or taken from the cluster."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import assert_never

from planner.cluster.client import Cluster
from planner.cluster.reads import look_up
from planner.diff.lost_ownership import rebuild_ownership
from planner.diff.normalize import template_annotations
from planner.diff.ownership import owned_part
from planner.diff.release_diff import LiveObjects
from planner.engine.charts import read_earlier
from planner.engine.command import Command
from planner.engine.facts import facts_from
from planner.engine.generated import render_keeping
from planner.engine.load import no_such_revision
from planner.engine.sealed import not_compared, sealed_objects, with_values_from
from planner.errors import PlannerError
from planner.findings import Blocker, Finding, Notice
from planner.kube.applyset import is_member
from planner.kube.hooks import hook_of
from planner.kube.objects import Address, Manifest, Ref, dig, is_same, is_secret
from planner.kube.pods import is_rolling
from planner.kube.strategy import with_original_strategy
from planner.plan.settings import Settings
from planner.reasons import Reason
from planner.release import operations as op
from planner.release.archive import Archive
from planner.release.contents import Revision
from planner.release.model import ReleaseState, in_force, transactions_of
from planner.release.names import RESTARTED_AT, revision_name, set_id
from planner.release.record import Adopted, Outcome, Record, RevisionInfo
from planner.render.facts import Facts
from planner.render.release import RenderedRelease
from planner.render.render import render


@dataclass(frozen=True, slots=True, kw_only=True)
class Desired:
    release: RenderedRelease
    is_whole: bool = True  # Its objects are all of the release, and are stored as the new revision.
    stored_instead: Revision | None = None
    from_revision: int | None = None
    adopted_since: Adopted = field(default_factory=dict)  # By the revisions that a rollback goes back past.
    findings: Sequence[Finding] = ()


def desired_for(
    cluster: Cluster, command: Command, state: ReleaseState, source: op.Source, found: LiveObjects, settings: Settings
) -> Desired:
    """`found` is the answer to the lookups of the command's input."""
    record, archive = state.record, Archive(cluster, command.name, command.namespace)
    match source:
        case op.FromInput():
            request = command.request
            assert request, "this operation has an input"
            facts = facts_from(cluster, request, request.lookups, found, record.version) if request.lookups else Facts()
            if request.overrides.cluster and command.target is None:
                request.overrides.cluster.check(facts.cluster_id)
            earlier = read_earlier(cluster, request, state)
            release = render_keeping(
                request, earlier, settings, partial(render, facts=facts, for_cluster=command.target)
            )
            notices = [*not_compared(release), *(release.chart.notices if release.chart else ())]
            live = look_up(cluster, map(Address.of, sealed_objects(release)))
            return Desired(release=with_values_from(release, live), findings=notices)
        case op.FromRevision(number, keeps_secrets):
            desired = _from_revision(archive, state, number)
            return replace(desired, release=_with_live_secrets(cluster, desired.release)) if keeps_secrets else desired
        case op.FromLiveWorkloads(stamp, only):
            # A rollback to the restart's revision must find the whole release there, or nothing.
            current = archive.revision(record.revision)
            stored = current and replace(current, adopted={})
            release = _release(record, in_force(state), _stamped_workloads(cluster, state, stamp, only))
            return Desired(release=release, is_whole=False, stored_instead=stored)
        case op.HooksOnly(number):
            revision = archive.revision(number)
            hooks = [manifest for manifest in revision.objects if hook_of(manifest)] if revision else []
            is_lost = revision is None and in_force(state).hooks_digest is not None
            lost = Notice(Reason.REVISION_LOST, f"revision {number} is lost, so its delete hooks, if any, do not run")
            return Desired(release=_release(record, in_force(state), hooks), is_whole=False, findings=[lost] * is_lost)
        case op.FromUndoLog():
            raise ValueError("a restore is planned from the undo log")
    assert_never(source)


def _release(record: Record, source: Revision | RevisionInfo, objects: Sequence[Manifest]) -> RenderedRelease:
    return RenderedRelease(
        name=record.name,
        namespace=record.namespace,
        objects=tuple(objects),
        bundle=source.bundle,
        version=source.version,
        rules=source.rules,
    )


def _from_revision(archive: Archive, state: ReleaseState, number: int | None) -> Desired:
    record, read = state.record, cache(archive.revision)
    applied = [entry.revision for entry in record.history if entry.outcome is Outcome.APPLIED]

    def differs(earlier: int) -> bool:
        """A lost revision may have been the one that the user means, so it is never passed over."""
        one, other = read(earlier), read(record.revision)
        return one is None or other is None or not is_same(list(one.objects), list(other.objects))

    number = number or next((each for each in reversed(applied) if each < record.revision and differs(each)), None)
    if number is None:
        problem = f"{record.name} has no earlier revision that was applied and has other objects"
        remedy = f"name one from `planner history {record.name} -n {record.namespace}` with --to"
        raise PlannerError(problem, remedy=remedy, reason=Reason.NO_SUCH_REVISION)
    if (entry := record.history_entry(number)) is None:
        raise no_such_revision(record, number)
    if (revision := read(number)) is None:
        raise PlannerError(
            f"revision {number} of {record.name} is lost: the Secret {revision_name(record.name, number)} is missing, "
            "damaged, or does not hold the whole release",
            remedy="`planner apply` the input that should run, or choose another revision with --to",
            reason=Reason.REVISION_LOST,
        )

    later = {each.revision: read(each.revision) for each in record.history if each.revision > number}
    one_way = {each.version for each in later.values() if each and each.one_way}
    one_way |= {transaction.target.version for transaction in transactions_of(state) if transaction.one_way}
    findings: list[Finding] = [
        Blocker(
            Reason.ONE_WAY, f"the upgrade to {version} is one-way: {revision.version} may not work after it", "one-way"
        )
        for version in sorted(map(str, one_way - {revision.version}))
    ]
    if entry.outcome is not Outcome.APPLIED:
        findings.append(
            Notice(Reason.REVISION_INCOMPLETE, f"revision {number} was never applied in full ({entry.outcome})")
        )
    # An adoption holds for as long as every applied revision has the object. After a prune, a new one is our own.
    adopted: dict[Ref, str | None] = {}
    for each in (later[each] for each in applied if each > number):
        refs = set(map(Ref.of, each.objects)) if each else adopted.keys()
        adopted = {ref: owner for ref, owner in adopted.items() if ref in refs} | dict(each.adopted if each else {})
    if lost := [each for each in applied if each > number and later[each] is None]:
        findings += _unknown_origins(state, revision, lost[0], adopted)
    release = _release(record, revision, revision.objects)
    return Desired(release=release, from_revision=number, adopted_since=adopted, findings=findings)


def _with_live_secrets(cluster: Cluster, release: RenderedRelease) -> RenderedRelease:
    """Returns the release with the live value for each key of its Secrets that has one."""
    found = look_up(cluster, [Address.of(each) for each in release.objects if is_secret(Ref.of(each))])

    def keeping(manifest: Manifest) -> Manifest:
        live = found.get(Ref.of(manifest))
        if live is None:
            return manifest
        # Keys that later revisions have added stay too. Those of other managers are not taken over.
        keys = {*dig(manifest, "data", default=()), *dig(owned_part(live), "data", default=())}
        kept = {key: value for key, value in dig(live, "data", default={}).items() if key in keys}
        return manifest | {"data": dig(manifest, "data", default={}) | kept} if kept else manifest

    return replace(release, objects=tuple(map(keeping, release.objects)))


def _unknown_origins(state: ReleaseState, revision: Revision, lost: int, adopted: Adopted) -> list[Blocker]:
    staying = {*map(Ref.of, revision.objects), *adopted, *in_force(state).retained}
    return [
        Blocker(
            Reason.REVISION_LOST,
            f"{ref} would be deleted, but revision {lost} is lost, so it is not known whether planner created it or "
            "adopted it from someone else",
            f"delete:{ref.id}",
            ref,
        )
        for ref in state.record.inventory
        if ref not in staying
    ]


def _stamped_workloads(
    cluster: Cluster, state: ReleaseState, stamp: str, only: frozenset[Ref] | None
) -> list[Manifest]:
    """Returns the workloads as they run now, with a new stamp. Drift stays, since a restart is no change."""
    record, info = state.record, in_force(state)
    unwanted, applyset = info.retained | info.pending_prune, set_id(record.name, record.namespace)
    addresses = [entry.address for ref, entry in record.inventory.items() if is_rolling(ref) and ref not in unwanted]
    addresses = [address for address in addresses if only is None or address.ref in only]
    found = [live for live in look_up(cluster, addresses).values() if live and is_member(live, applyset)]
    if not found:
        raise PlannerError(f"{record.name} has no DaemonSet, Deployment or StatefulSet to restart")
    rebuilt = rebuild_ownership(cluster, state, found)
    if rebuilt.unknown:
        raise PlannerError(
            f"{min(rebuilt.unknown)} has lost its managedFields, and no revision shows which fields are planner's",
            remedy="`planner apply` the input that is running, and then restart",
            reason=Reason.OWNERSHIP_LOST,
        )
    workloads = [with_original_strategy(owned_part(live, rebuilt.fields.get(Ref.of(live)))) for live in found]
    for workload in workloads:
        if (annotations := template_annotations(workload)) is not None:
            annotations[RESTARTED_AT] = stamp
    return workloads
