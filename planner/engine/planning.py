"""From a command to a checked plan for one cluster: load, refresh, decide, render, diff and plan. It writes nothing."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from planner.cluster.client import Cluster
from planner.cluster.errors import ApiError, Forbidden
from planner.cluster.reads import ListCache, gather, look_up, look_up_configuration, trimmed
from planner.cluster.related import RelatedObjectsReader, shipped_drivers
from planner.cluster.surroundings import read_surroundings
from planner.diff.desired import compare_hooks, diff_as_reconciler, diff_release
from planner.diff.live import LiveRelease, read_live
from planner.diff.reconcilers import reconciler_of
from planner.diff.release_diff import ReleaseDiff
from planner.diff.undo import diff_undo
from planner.engine.command import ClusterPlan, Command
from planner.engine.desired import Desired, desired_for
from planner.engine.driver_storage import read_driver_storage, read_quotable_secrets
from planner.engine.leaving_drivers import with_leaving_drivers
from planner.engine.load import Loaded, load, no_such_release, was_running
from planner.engine.node_rollouts import read_node_rollouts
from planner.errors import PlannerError
from planner.findings import Finding, Notice
from planner.health.csi import is_node_plugin
from planner.kube.hooks import hook_of
from planner.kube.node_rollout import has_digest
from planner.kube.objects import Manifest, Ref, dig, is_same, labels_of, name_of
from planner.kube.pods import configuration_read, is_daemonset, is_rolling
from planner.kube.strategy import is_held
from planner.plan.basis import Basis, ClusterIdentity
from planner.plan.checks import access
from planner.plan.checks.registry import checked
from planner.plan.gates import is_unverified
from planner.plan.make import make_plan
from planner.plan.plan import Plan
from planner.plan.pruning import objects_in_question
from planner.plan.redaction import redacted
from planner.plan.restore import around_blockers
from planner.plan.settings import Settings
from planner.plan.volume_checks import is_csi_controller
from planner.reasons import Reason
from planner.release.archive import Archive
from planner.release.contents import Revision, UndoEntries
from planner.release.digests import digest_of, revision_info
from planner.release.model import Attempt, Open, Paused, Proposal, ReleaseState, Restoring, in_force
from planner.release.operations import Intent, Refusal
from planner.release.state import decide, has_stored_revision, pinned, prepare, restoring
from planner.render.cluster_settings import SYSTEM_NAMESPACE
from planner.render.gitops.marks import RELEASE_LABEL
from planner.render.release import as_secret
from planner.render.request import RenderRequest
from planner.wording import listed


def plan_command(
    cluster: Cluster,
    command: Command,
    settings: Settings,
    *,
    is_review: bool = False,
    earlier: ReleaseDiff | None = None,
) -> ClusterPlan:
    """With `is_review`, the question is only how the input differs, as Argo CD or Flux would apply it if one does.

    `earlier` saves the dry runs of the objects that have not changed since that diff.
    """
    lookups = (SYSTEM_NAMESPACE, *(command.request.lookups if command.request else ()))
    answers: list[Any] = gather(
        cluster,
        lambda: load(cluster, command.name, command.namespace),
        lambda: look_up(cluster, lookups),
        cluster.version,
    )
    loaded, found, state = answers[0], answers[1], answers[0].state
    identity = ClusterIdentity(cluster.name, cluster.server, dig(found.get(SYSTEM_NAMESPACE.ref), "metadata", "uid"))
    intent = _decided(cluster, state, command)
    desired = desired_for(cluster, command, state, intent.source, found, settings)
    live = read_live(cluster, desired.release, state.record.inventory)
    if is_review and command.request and not loaded.stored.exists and _is_synced_gated(command.request, live):
        command = replace(command, request=replace(command.request, gated=True))
        desired = desired_for(cluster, command, state, intent.source, found, settings)
        live = read_live(cluster, desired.release, state.record.inventory)
    release = live.release
    whole = Revision(
        bundle=release.bundle,
        version=release.version,
        objects=release.objects,
        rules=release.rules,
        one_way=release.one_way,
    )

    proposal = _proposal(cluster, state, desired, live, whole, settings)
    attempt = prepare(state, intent, proposal)
    undo = read_undo_log(cluster, attempt.state)
    if attempt.intent.is_restore and undo is not None and not is_review:
        assert isinstance(state, Restoring)
        plan = plan_restore(cluster, identity, state, undo, settings)
        diff = plan.diff
    else:
        if attempt.intent.is_restore:
            attempt = prepare(state, intent, replace(proposal, is_other_change=True))
        by_tool = diff_as_reconciler(cluster, live, attempt) if is_review and not loaded.stored.exists else None
        diff = by_tool or diff_release(
            cluster, live, attempt, desired.adopted_since, [undo or {}, *_paused_log(cluster, attempt)], earlier
        )
        basis = Basis(cluster=identity, attempt=attempt, diff=diff, settings=settings, undo=undo)
        basis = _with_hooks(
            cluster, _against_current_revision(cluster, basis, whole) if desired.is_whole else basis, live
        )
        plan = _checked_plan(cluster, basis, desired.findings, is_review=is_review)
    quotable = [*found.values(), *command.earlier_secrets, *_configuration_outside(cluster, plan, is_review=is_review)]
    quotable += [as_secret(release.chart.secret_texts)] if release.chart else []
    quotable += [] if is_review else read_quotable_secrets(cluster, plan)
    return ClusterPlan(
        cluster=cluster,
        command=replace(command, operation=pinned(command.operation, attempt)),
        plan=redacted(plan, quotable).with_findings([*_notices(loaded, plan), *_server_warnings(cluster)]),
        release=release,
        diff=diff,
        stored=loaded.stored,
        revision=whole if desired.is_whole else desired.stored_instead,
    )


def _is_synced_gated(request: RenderRequest, live: LiveRelease) -> bool:
    """Whether Argo CD or Flux applies a gated render of the input. Like `--for`, that flag is not in the input."""
    is_rendered = any(has_digest(each) or RELEASE_LABEL in labels_of(each) for each in live.release.objects)
    is_gated = any(each and has_digest(each) and reconciler_of(each) for each in live.objects.values())
    return request.gated is None and is_gated and not is_rendered


def _configuration_outside(cluster: Cluster, plan: Plan, *, is_review: bool) -> list[Manifest]:
    """Returns what the plan's pods read and the plan does not hold, so that its values are hidden too.

    A review goes by the live workloads alone. Its input may come from a pull request, which could otherwise name any
    Secret and test guesses at its value.
    """
    if plan.is_idle and not plan.blockers:
        return []
    compared = plan.diff.comparisons
    workloads = [each.live for each in compared if each.live] + [each.desired for each in compared if not is_review]
    return look_up_configuration(cluster, workloads, {*(each.ref for each in compared), *plan.diff.dependencies})


def plan_to_run(
    cluster: Cluster, command: Command, settings: Settings, *, earlier: ReleaseDiff | None = None
) -> ClusterPlan:
    """Returns the plan, checked also for the rights that running it needs."""
    planned = plan_command(cluster, command, settings, earlier=earlier)
    return replace(planned, plan=planned.plan.with_findings(access.check(planned.plan, cluster)))


def plan_restore(
    cluster: Cluster, identity: ClusterIdentity, state: Restoring, undo: UndoEntries, settings: Settings
) -> Plan:
    diff = diff_undo(cluster, state, undo)
    basis = Basis(cluster=identity, attempt=restoring(state), diff=diff, settings=settings.for_restore(), undo=undo)
    plan = _checked_plan(cluster, basis)
    return around_blockers(plan.with_findings(access.check_restore(plan, cluster)))


def read_undo_log(cluster: Cluster, state: Open) -> UndoEntries | None:
    record = state.record
    try:
        return Archive(cluster, record.name, record.namespace).undo_entries(state)
    except Forbidden:  # Such credentials cannot apply, and so never restore.
        return {}


def _paused_log(cluster: Cluster, attempt: Attempt) -> list[UndoEntries]:
    """Returns the undo log of the pause that the attempt begins on, if no other run has touched its pods since."""
    paused = attempt.earlier
    if (
        not isinstance(paused, Paused)
        or attempt.is_resumed
        or paused.transaction.target.number != paused.record.last_revision
    ):
        return []
    return [read_undo_log(cluster, paused) or {}]


def _decided(cluster: Cluster, state: ReleaseState, command: Command) -> Intent:
    decision = decide(state, command.operation)
    if not isinstance(decision, Refusal):
        return decision
    if decision.reason is Reason.NO_SUCH_RELEASE:
        raise no_such_release(cluster, command.name, command.namespace)
    raise PlannerError(decision.problem, remedy=decision.remedy, reason=decision.reason)


def _proposal(
    cluster: Cluster, state: ReleaseState, desired: Desired, live: LiveRelease, revision: Revision, settings: Settings
) -> Proposal:
    digest = digest_of(revision.objects, revision.rules.secret_env)
    has_same_digest = desired.is_whole and isinstance(state, Open) and state.transaction.digest == digest
    return Proposal(
        info=revision_info(revision),
        digest=digest,
        grace=settings.grace,
        timeout=settings.timeout,
        one_way=revision.one_way,
        from_revision=desired.from_revision,
        is_other_change=has_same_digest and _may_differ(cluster, state, revision),
        finds_workloads=any(found and was_running(found, state.record) for found in live.objects.values()),
    )


def _may_differ(cluster: Cluster, state: ReleaseState, revision: Revision) -> bool:
    """Whether an input with the open transaction's digest may be another change all the same.

    The digest leaves out the values of Secrets, so only the stored revision can show that they are the same.
    """
    try:
        stored = Archive(cluster, state.record.name, state.record.namespace).revision(in_force(state).number)
    except Forbidden:  # Such credentials cannot apply.
        return False
    return has_stored_revision(state) if stored is None else bool(_differing(stored.objects, revision.objects))


def _differing(one: Sequence[Manifest], other: Sequence[Manifest]) -> list[Manifest]:
    """Returns the objects that are not the same on both sides."""
    left, right = ({Ref.of(manifest): manifest for manifest in side} for side in (one, other))
    return [manifest for ref, manifest in (left | right).items() if not is_same(left.get(ref), right.get(ref))]


def _against_current_revision(cluster: Cluster, basis: Basis, revision: Revision) -> Basis:
    """The cluster may match an input that no revision holds, as after a hotfix that was then committed to Git."""
    record, target = basis.record, basis.transaction.target
    if record.current is None:
        return replace(basis, needs_new_revision=True, has_new_hooks=True)
    is_same_bundle = (target.bundle, target.version, target.rules) == (
        record.current.bundle,
        record.version,
        record.current.rules,
    )
    basis = replace(
        basis, needs_new_revision=not is_same_bundle, has_new_hooks=target.hooks_digest != record.current.hooks_digest
    )
    # The revision is large, so it is read only if the plan may otherwise be idle. A held DaemonSet may stay as it is.
    if basis.attempt.follows_unfinished or any(c.change and not is_held(c.live or {}) for c in basis.diff.comparisons):
        return basis
    try:
        stored = Archive(cluster, record.name, record.namespace).revision(record.revision)
    except Forbidden:  # Such credentials cannot apply.
        return basis
    differing = _differing(stored.objects, revision.objects) if stored else []
    return replace(
        basis,
        needs_new_revision=basis.needs_new_revision or stored is None or bool(differing),
        # The digest misses a Secret's new value, and one that 0.1.0 stored leaves out Argo CD's hooks.
        has_new_hooks=any(map(hook_of, differing)) if stored else basis.has_new_hooks,
    )


def _with_hooks(cluster: Cluster, basis: Basis, live: LiveRelease) -> Basis:
    may_run = basis.has_new_hooks or basis.has_changes or basis.diff.prune_candidates or basis.intent.removes_release
    if basis.diff.reconciler or not may_run:
        return basis
    return replace(basis, diff=replace(basis.diff, hooks=compare_hooks(cluster, live, basis.attempt)))


def _checked_plan(cluster: Cluster, basis: Basis, findings: Sequence[Finding] = (), *, is_review: bool = False) -> Plan:
    """Reads the pods and nodes of the workloads that change, or that an earlier run has changed, and plans."""
    at_issue = [
        comparison
        for comparison in basis.diff.comparisons
        if is_rolling(comparison.ref)
        and not comparison.rejection
        and (comparison.change or is_unverified(comparison, basis))
    ]
    if not basis.intent.is_restore and any(each.live and is_csi_controller(each.desired) for each in at_issue):
        # A changed controller is proved through its plugin, even if that stays as it is.
        known = {each.ref for each in at_issue}
        others = (each for each in basis.diff.comparisons if each.live and is_daemonset(each.ref))
        at_issue += [each for each in others if each.ref not in known and is_node_plugin(each.desired)]
    shipped = shipped_drivers(map(Ref.of, basis.release.objects)) or shipped_drivers(basis.record.inventory)
    lists, workloads = ListCache(cluster), [each.live or each.desired for each in at_issue]
    reader = RelatedObjectsReader(cluster, ListCache(cluster, trimmed), workloads, shipped)
    related = {comparison.ref: reader.read(comparison.desired, comparison.live) for comparison in at_issue}
    # A reviewer's credentials say nothing of those that will apply the change.
    asks_rights = not (is_review or basis.intent.is_restore)
    storage = {
        ref: read_driver_storage(cluster, lists, each.driver, ref.namespace, asks_rights=asks_rights)
        for ref, each in related.items()
        if each.driver and each.pods
    }
    # A DaemonSet that keeps its pods is of interest too, if what it reads changes.
    changing = {each.ref for each in basis.diff.changing}
    readers = (c for c in basis.diff.comparisons if is_daemonset(c.ref) and configuration_read(c.desired) & changing)
    node_rollouts, presumed = read_node_rollouts(cluster, lists, (c.live for c in (*at_issue, *readers) if c.live))
    surroundings = read_surroundings(cluster, objects_in_question(basis))
    basis = replace(
        basis,
        related=related,
        storage=storage,
        node_rollouts=presumed | node_rollouts,
        surroundings=surroundings,
        chosen_nodes=_chosen_nodes(cluster, basis.settings.nodes),
    )
    return checked(make_plan(with_leaving_drivers(cluster, basis)).with_findings(findings), cluster)


def _chosen_nodes(cluster: Cluster, selector: str | None) -> frozenset[str] | None:
    if selector is None:
        return None
    remedy = "give a label selector, such as kubernetes.io/hostname=NAME or topology.kubernetes.io/zone=ZONE"
    try:
        nodes = cluster.list("v1", "Node", labels=selector, metadata_only=True)
    except ApiError as error:
        raise PlannerError(f"--nodes {selector}: {error.message}", remedy=remedy) from None
    if not nodes:
        raise PlannerError(f"--nodes {selector} matches no node", remedy=remedy, reason=Reason.NO_NODE_MATCHES)
    return frozenset(map(name_of, nodes))


def _notices(loaded: Loaded, plan: Plan) -> Iterator[Notice]:
    name = loaded.state.record.name
    if loaded.stored.is_rebuilt:
        yield Notice(Reason.RECORD_REBUILT, f"the record of {name} is missing, and has been rebuilt from its revisions")
    if isinstance(loaded.state, Restoring):
        outlook = "this finishes the restore, and does not try the change again"
        if not plan.basis.intent.is_restore:
            outlook = "the command that was interrupted would finish the restore, and any other goes on from here"
        yield Notice(
            Reason.RESTORE_UNFINISHED, f"a change to {name} failed, and its restore was interrupted: {outlook}"
        )


def _server_warnings(cluster: Cluster) -> Iterator[Notice]:
    for text, objects in sorted(cluster.server_warnings().items()):
        # These are about levels of Pod Security that are not enforced. A check speaks for the one that is.
        if "would violate PodSecurity" not in text:
            yield Notice(
                Reason.SERVER_WARNING, f"the server warns: {text}" + (f" ({listed(objects, 3)})" if objects else "")
            )
