"""A snapshot of the cluster in, a plan out."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from planner.diff.change import Action, Change, FieldChange
from planner.diff.fields import created_fields
from planner.errors import Blocker
from planner.kube.hooks import hook_of
from planner.kube.objects import Address, Manifest, Ref, dig, namespace_ref, stub
from planner.kube.order import Tier
from planner.plan.checks.registry import CHECKS
from planner.plan.phases import deleting_steps, hook_event, hook_phase, writing_phases
from planner.plan.plan import Phase, Plan, Step, Task
from planner.plan.pruning import kept_warnings, sort_leftovers
from planner.plan.rollouts import Finding, plan_rollout
from planner.plan.settings import Settings
from planner.plan.snapshot import Snapshot
from planner.release.record import Member, Operation


def make_plan(snapshot: Snapshot, settings: Settings) -> Plan:
    findings: list[Finding] = [*snapshot.release.blockers, *snapshot.release.warnings, *snapshot.notes]
    rollouts = {}
    for comparison in snapshot.comparisons:
        rollout, found = plan_rollout(comparison, snapshot, settings)
        findings += found
        if rollout:
            rollouts[comparison.ref] = rollout
    findings += [finding for check in CHECKS for finding in check(snapshot)]
    doomed, kept = sort_leftovers(snapshot, settings)
    findings += kept_warnings(kept, snapshot)

    with_hooks = bool(doomed) or snapshot.has_changes or snapshot.has_new_hooks
    phases = [
        *writing_phases(snapshot, rollouts, with_hooks=with_hooks),
        Phase("takeover", tuple(_takeover_steps(snapshot))),
        *_deleting_phases(doomed, snapshot),
    ]
    phases = [phase for phase in _with_home(phases, snapshot) if phase.steps]
    plan = Plan(
        snapshot=snapshot,
        settings=settings,
        changes=(*_changes(phases, snapshot), *_impossible_changes(snapshot)),
        phases=tuple(phases),
        blockers=(),
        accepted=(),
        warnings=(),
        kept=tuple(kept),
        members=_members(snapshot),
        is_idle=not phases and not snapshot.is_unstored and _is_recorded(snapshot, frozenset(kept)),
    )
    return with_findings(plan, findings)


def with_findings(plan: Plan, findings: Iterable[Finding]) -> Plan:
    unique = list(dict.fromkeys([*plan.blockers, *plan.accepted, *plan.warnings, *findings]))
    blockers = [finding for finding in unique if isinstance(finding, Blocker)]
    return replace(
        plan,
        blockers=tuple(blocker for blocker in blockers if not plan.settings.accepts(blocker.id)),
        accepted=tuple(blocker for blocker in blockers if plan.settings.accepts(blocker.id)),
        warnings=tuple(finding for finding in unique if isinstance(finding, str)),
    )


def _members(snapshot: Snapshot) -> dict[Ref, Member]:
    """The inventory before the first write: all that is wanted, and all that is still ours."""
    found = {Ref.of(manifest): _member(manifest, manifest) for manifest in snapshot.leftovers}
    recorded = snapshot.record.members if snapshot.record else {}
    if snapshot.operation is Operation.RESTART:
        return dict(recorded)
    found |= {ref: recorded[ref] for ref in (*snapshot.left_alone, *snapshot.unreadable) if ref in recorded}
    for comparison in snapshot.comparisons:
        is_replaced = comparison.change is not None and comparison.change.action is Action.REPLACE
        found[comparison.ref] = _member(comparison.desired, None if is_replaced else comparison.live)
    return found


def _member(manifest: Manifest, live: Manifest | None) -> Member:
    return Member(Address.of(manifest), dig(live, "metadata", "uid"))


def _is_recorded(snapshot: Snapshot, kept: frozenset[Ref]) -> bool:
    record, release = snapshot.record, snapshot.release
    if snapshot.operation is Operation.UNINSTALL or record is None or record.attempt or snapshot.has_recovered:
        return False
    stored = (record.bundle, record.version, record.rules, record.members, record.kept)
    return stored == (release.bundle, release.version, release.rules, _members(snapshot), kept)


def _with_home(phases: Sequence[Phase], snapshot: Snapshot) -> list[Phase]:
    """Adds the release's own namespace, if the input does not bring it. It holds the record, and is never pruned."""
    home = namespace_ref(snapshot.release.namespace)
    if not snapshot.is_missing(home) or snapshot.reconciler or any(c.ref == home for c in snapshot.comparisons):
        return list(phases)
    address = Address("v1", home.kind, "", home.name)
    step = Step(task=Task.WRITE, action=Action.CREATE, address=address, desired=stub(address))
    name = Tier.FOUNDATION.name.lower()
    others = next((phase.steps for phase in phases if phase.name == name), ())
    return [Phase(name, (step, *others)), *(phase for phase in phases if phase.name != name)]


def _takeover_steps(snapshot: Snapshot) -> Iterator[Step]:
    """Comes after the writes that remove its owner references: once the finalizer is gone, it can be deleted."""
    resource, takeover = snapshot.operator.resource, snapshot.release.takeover
    if resource and takeover and takeover.finalizer in resource["metadata"].get("finalizers", ()):
        address = Address.of(resource)
        yield Step(task=Task.UNFINALIZE, action=Action.UPDATE, address=address, live=resource, note=takeover.finalizer)


def _deleting_phases(doomed: Sequence[Manifest], snapshot: Snapshot) -> Iterator[Phase]:
    named = list(deleting_steps(doomed, snapshot))
    if snapshot.operation is not Operation.UNINSTALL:
        yield Phase("prune", tuple(step for _, step in named))
        return
    # The hooks that come after a removal may need the namespace, which goes last.
    groups = [(name, tuple(step for _, step in pairs)) for name, pairs in groupby(named, key=lambda pair: pair[0])]
    last = Tier.FOUNDATION.name.lower()
    yield from (Phase(f"remove-{name}", steps) for name, steps in groups if name != last)
    yield hook_phase(hook_event("post", snapshot), snapshot)
    yield from (Phase(f"remove-{name}", steps) for name, steps in groups if name == last)


def _changes(phases: Sequence[Phase], snapshot: Snapshot) -> Iterator[Change]:
    compared = {comparison.ref: comparison.change for comparison in (*snapshot.comparisons, *snapshot.hooks)}
    seen = set()
    for step in (step for phase in phases for step in phase.steps):
        if step.action is None or step.ref in seen:
            continue
        seen.add(step.ref)
        change = compared.get(step.ref) or Change(action=step.action, address=step.address)
        if step.task is Task.HOOK:
            change = replace(change, action=step.action, hook=step.note)
        elif step.task is Task.UNFINALIZE:
            before = dig(step.live, "metadata", "finalizers")
            after = [finalizer for finalizer in before if finalizer != step.note]
            change = replace(change, fields=(FieldChange("metadata.finalizers", before, after or None),))
        yield change


def _impossible_changes(snapshot: Snapshot) -> Iterator[Change]:
    """A blocker speaks of these too, but a diff without them would say that the cluster matches the input."""
    for manifest in snapshot.release.objects if snapshot.unserved else ():
        if (address := Address.of(manifest)) in snapshot.unserved and not hook_of(manifest):
            fields = created_fields(manifest, snapshot.release.rules.secret_env)
            yield Change(action=Action.CREATE, address=address, fields=fields, unchecked="its kind is not served")
