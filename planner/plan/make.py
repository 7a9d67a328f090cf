"""Turns an attempt and its diff into a plan. The preflight checks come afterwards, and add only findings."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from planner.diff.change import Action, Change, Comparison, FieldChange
from planner.diff.fields import created_fields
from planner.diff.renames import Rename, find_renames
from planner.findings import Finding, Notice
from planner.kube.applyset import PART_OF
from planner.kube.hooks import hook_of
from planner.kube.objects import Address, Manifest, Ref, dig, labels_of, namespace_ref, stub
from planner.kube.order import Tier
from planner.kube.pods import is_rolling
from planner.kube.strategy import is_held
from planner.plan.basis import Basis
from planner.plan.gates import is_unverified
from planner.plan.hooks import failure_notices, hook_phase
from planner.plan.in_the_way import in_the_way
from planner.plan.phases import deleting_steps, writing_phases
from planner.plan.plan import Plan
from planner.plan.pruning import pending_warning, retained_warnings, sort_prune_candidates
from planner.plan.restore import restoring_phases, templates_to_return_to
from planner.plan.risks.find import find_risks
from planner.plan.rollouts import plan_rollout, without_release_of_hold
from planner.plan.steps import Apply, Disown, Phase, RemoveFinalizer, Rollout, RunHook, Step
from planner.plan.volume_checks import doubt_notices, with_volume_checks
from planner.reasons import Reason
from planner.release.model import in_force
from planner.release.operations import Prune
from planner.release.record import InventoryEntry


def make_plan(basis: Basis) -> Plan:
    release, intent = basis.release, basis.intent
    findings: list[Finding] = [*release.blockers, *(Notice(Reason.INPUT, text) for text in release.warnings)]
    findings += basis.diff.findings
    rollouts = {}
    for comparison in (each for each in basis.diff.comparisons if is_rolling(each.ref)):
        rollout, found = plan_rollout(comparison, basis)
        findings += found
        if rollout:
            rollouts[comparison.ref] = rollout
    unreachable = sorted({node for rollout in rollouts.values() for node in rollout.unreachable})
    basis, rollouts = _minding_holds(basis, rollouts)

    to_delete, retained = sort_prune_candidates(basis)
    findings += retained_warnings(retained, basis)
    pending: frozenset[Ref] = frozenset()
    if unreachable and to_delete and not intent.is_restore:
        pending, to_delete = frozenset(map(Ref.of, to_delete)), []
        findings.append(pending_warning(pending, unreachable))

    basis, first = (basis, frozenset()) if intent.is_restore or basis.diff.reconciler else in_the_way(basis, to_delete)
    doubts: list[str] = []
    if intent.is_restore:
        writes = restoring_phases(basis, rollouts)
    else:
        with_hooks = _calls_for_hooks(basis, to_delete)
        writes = _with_own_namespace(list(writing_phases(basis, rollouts, with_hooks=with_hooks)), basis)
        findings += failure_notices(basis) if with_hooks else ()
        writes, doubts = (writes, []) if basis.diff.reconciler else with_volume_checks(writes, basis)
        doubts += sorted({each.storage_doubt for each in rollouts.values() if each.storage_doubt} - set(doubts))
        findings += doubt_notices(doubts)
    disowning = (Disown(address=Address.of(live), live=live, owner=owner) for live, owner in basis.diff.to_disown)
    phases = [
        *writes,
        Phase("takeover", tuple(_takeover_steps(basis))),
        Phase("disown", tuple(disowning)),
        *_deleting_phases(to_delete, basis),
    ]
    phases = [phase for phase in _with_first(phases, first) if phase.steps]
    # An intent that prunes nothing has not looked at what earlier ones kept.
    earlier = in_force(basis.attempt.earlier) if intent.prune is Prune.NOTHING else None
    changes = (*_changes(phases, basis), *_impossible_changes(basis))
    plan = Plan(
        basis=basis,
        changes=changes,
        renames=_renames(changes, basis),
        hook_edits=tuple(each.change for each in basis.diff.hook_edits or () if each.change),
        phases=tuple(phases),
        retained=tuple(sorted(earlier.retained) if earlier else retained),
        pending_prune=earlier.pending_prune if earlier else pending,
        storage_doubts=tuple(doubts),
        inventory=_inventory(basis),
    )
    return replace(plan, risks=find_risks(plan)).with_findings(findings)


def _with_first(phases: Sequence[Phase], first: Collection[Ref]) -> Iterator[Phase]:
    """Moves the steps on these objects ahead of all else."""
    yield Phase("clear-the-way", tuple(step for phase in phases for step in phase.steps if step.ref in first))
    yield from (replace(phase, steps=tuple(step for step in phase.steps if step.ref not in first)) for phase in phases)


def _renames(changes: Sequence[Change], basis: Basis) -> tuple[Rename, ...]:
    """An object that an earlier run has kept is no candidate, since it left the input then and not now."""
    earlier = in_force(basis.attempt.earlier)
    left_before = {*earlier.retained, *earlier.pending_prune}
    leaving = [live for live in basis.diff.prune_candidates if Ref.of(live) not in left_before]
    if not leaving:
        return ()
    created = {change.ref for change in changes if change.action is Action.CREATE}
    new = (each.desired for each in basis.diff.comparisons if each.ref in created)
    return tuple(find_renames(leaving, new, basis.secret_env))


def _calls_for_hooks(basis: Basis, to_delete: Sequence[Manifest]) -> bool:
    """Whether the plan has news. What a committed run had left for later, its hooks have seen already."""
    put_off = in_force(basis.attempt.earlier).pending_prune
    changes = (
        without_release_of_hold(c).fields if is_held(c.live or {}) else c.change
        for c in basis.diff.comparisons
        if c.change
    )
    is_news = any(changes) or any(Ref.of(live) not in put_off for live in to_delete)
    return is_news or basis.intent.removes_release or basis.attempt.follows_unfinished or basis.has_new_hooks


def _minding_holds(basis: Basis, rollouts: Mapping[Ref, Rollout]) -> tuple[Basis, dict[Ref, Rollout]]:
    """Returns the basis and the rollouts without what will not happen to a DaemonSet that stays held.

    If the end of its hold was its only change and no node can be rolled, there is nothing to do for it.
    """
    comparisons, remaining = [], dict(rollouts)
    for comparison in basis.diff.comparisons:
        if (rollout := rollouts.get(comparison.ref)) and rollout.stays_held and comparison.change:
            change = without_release_of_hold(comparison)
            # The waves lead to the DaemonSet's own template. A restore may also take nodes back to older ones.
            has_nodes_to_roll = rollout.waves or templates_to_return_to(comparison.ref, basis)
            if change.fields or has_nodes_to_roll or is_unverified(comparison, basis):
                comparison = replace(comparison, change=change)
            else:
                comparison = replace(comparison, change=None, predicted=comparison.live)
                del remaining[comparison.ref]
        comparisons.append(comparison)
    return replace(basis, diff=replace(basis.diff, comparisons=comparisons)), remaining


def _inventory(basis: Basis) -> dict[Ref, InventoryEntry]:
    """Returns all that is wanted, and all that is still ours."""
    recorded, diff = basis.record.inventory, basis.diff
    if basis.intent.prune is Prune.NOTHING:
        return dict(recorded)

    def entry(manifest: Manifest, live: Manifest | None) -> InventoryEntry:
        return InventoryEntry(Address.of(manifest), dig(live, "metadata", "uid"))

    def is_written(comparison: Comparison) -> bool:
        """A restore also compares bystanders, and puts back what a hook has overwritten."""
        return not basis.intent.is_restore or (
            comparison.ref in (basis.undo or {}) and PART_OF in labels_of(comparison.desired)
        )

    found = {Ref.of(live): entry(live, live) for live in (*diff.prune_candidates, *(b.live for b in diff.to_disown))}
    found |= {ref: recorded[ref] for ref in (*diff.untouched, *diff.unreadable) if ref in recorded}
    for comparison in diff.comparisons:
        if is_written(comparison):
            is_replaced = comparison.change is not None and comparison.change.action is Action.REPLACE
            found[comparison.ref] = entry(comparison.desired, None if is_replaced else comparison.live)
        elif comparison.ref in recorded:
            found[comparison.ref] = recorded[comparison.ref]
    return found


def _with_own_namespace(phases: list[Phase], basis: Basis) -> list[Phase]:
    """Adds the release's namespace, if the input does not bring it. It holds the record, and is never pruned."""
    diff, ref = basis.diff, namespace_ref(basis.release.namespace)
    if not diff.is_missing(ref) or diff.reconciler or any(comparison.ref == ref for comparison in diff.comparisons):
        return phases
    address, name = Address("v1", ref.kind, "", ref.name), Tier.FOUNDATION.name.lower()
    others = next((phase.steps for phase in phases if phase.name == name), ())
    first = Phase(name, (Apply(address=address, desired=stub(address)), *others))
    return [first, *(phase for phase in phases if phase.name != name)]


def _takeover_steps(basis: Basis) -> Iterator[Step]:
    """Yields the removal of the operator's finalizer. It follows the writes, which cut the objects loose."""
    resource, takeover = basis.diff.resource, basis.release.takeover
    if resource and takeover and takeover.finalizer in resource["metadata"].get("finalizers", ()):
        yield RemoveFinalizer(address=Address.of(resource), live=resource, finalizer=takeover.finalizer)


def _deleting_phases(objects: Sequence[Manifest], basis: Basis) -> Iterator[Phase]:
    named = deleting_steps(objects, basis)
    if not basis.intent.removes_release:
        name = "restore-remove-new" if basis.intent.is_restore else "prune"
        yield Phase(name, tuple(step for _, step in named), needs_every_node=True)
        return
    # The hooks that come after a removal may need the namespace, which goes last.
    groups = [(name, tuple(step for _, step in pairs)) for name, pairs in groupby(named, key=lambda pair: pair[0])]
    last = Tier.FOUNDATION.name.lower()
    yield from (Phase(f"remove-{name}", steps) for name, steps in groups if name != last)
    yield hook_phase("post", basis)
    yield from (Phase(f"remove-{name}", steps) for name, steps in groups if name == last)


def _changes(phases: Sequence[Phase], basis: Basis) -> Iterator[Change]:
    compared = {comparison.ref: comparison.change for comparison in (*basis.diff.comparisons, *basis.diff.hooks)}
    seen = set()
    for step in (step for phase in phases for step in phase.steps):
        if step.action is None or step.ref in seen:
            continue
        seen.add(step.ref)
        change = compared.get(step.ref) or Change(action=step.action, address=step.address)
        match step:
            case RunHook():
                change = replace(change, action=step.action, hook=step.event)
            case RemoveFinalizer():
                before = step.live["metadata"]["finalizers"]
                after = [finalizer for finalizer in before if finalizer != step.finalizer]
                change = replace(change, fields=(FieldChange("metadata.finalizers", before, after or None),))
            case Disown():
                label = FieldChange(f'metadata.labels["{PART_OF}"]', labels_of(step.live).get(PART_OF), step.owner)
                change = replace(change, fields=(label,))
        yield change


def _impossible_changes(basis: Basis) -> Iterator[Change]:
    """Yields the objects whose kind is not served. Without them, a diff would say that the cluster matches."""
    for manifest in basis.release.objects if basis.diff.unserved else ():
        if (address := Address.of(manifest)) in basis.diff.unserved and not hook_of(manifest):
            fields = created_fields(manifest, basis.release.rules.secret_env)
            yield Change(action=Action.CREATE, address=address, fields=fields, unchecked="its kind is not served")
