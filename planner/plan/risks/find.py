"""Runs every rule over a plan, and puts what they find in the verdict's order."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from planner.diff.change import Action, Comparison
from planner.diff.hooks import does_work
from planner.kube.objects import Ref
from planner.plan.plan import Plan
from planner.plan.risks import budget, capacity, data, privileges, rights, versions
from planner.plan.risks.risk import Altered, Risk, RiskKind

_Found = Iterator[tuple[RiskKind, Ref, str]]

_RULES: dict[RiskKind, Callable[[Altered], Iterable[str]]] = {
    RiskKind.DATA: data.endangered,
    RiskKind.RIGHTS: rights.gained,
    RiskKind.PRIVILEGES: privileges.gained,
    RiskKind.BUDGET: budget.widened,
    RiskKind.RESOURCES: capacity.lower_resources,
    RiskKind.REPLICAS: capacity.fewer_replicas,
    RiskKind.VERSION: versions.moved,
}


def find_risks(plan: Plan) -> tuple[Risk, ...]:
    """Returns the plan's risks. They are made from the real values, and so must pass the redactor."""
    found: dict[RiskKind, dict[Ref, dict[str, None]]] = {kind: defaultdict(dict) for kind in RiskKind}
    for kind, ref, detail in (*_of_release(plan), *_of_removals(plan), *_of_writes(plan), *_of_hooks(plan)):
        found[kind][ref][detail] = None
    return tuple(
        Risk(kind, _id(kind, ref, plan), ref, tuple(details))
        for kind, subjects in found.items()
        for ref, details in subjects.items()
    )


def _id(kind: RiskKind, ref: Ref, plan: Plan) -> str:
    is_elsewhere = ref.namespace not in ("", plan.release.namespace)
    return f"{kind}:{ref.kind}/{ref.namespace}/{ref.name}" if is_elsewhere else f"{kind}:{ref.id}"


def _of_release(plan: Plan) -> _Found:
    ref, current = Ref("", "Release", "", plan.release.name), plan.basis.record.current
    yield from ((RiskKind.VERSION, ref, detail) for detail in versions.of_release(plan))
    if current:
        yield from ((RiskKind.BUDGET, ref, each) for each in budget.of_release(current.rules, plan.release.rules))


def _of_removals(plan: Plan) -> _Found:
    yield from ((RiskKind.DATA, ref, detail) for ref, detail in data.left_behind(plan))
    renames = {rename.old.ref: rename for rename in plan.renames}
    for change in (change for change in plan.changes if change.action is Action.DELETE):
        if not (rename := renames.get(change.ref)):
            yield RiskKind.DELETION, change.ref, "deleted"
        elif not rename.is_generated:
            yield RiskKind.DELETION, change.ref, f"deleted, and created again as {rename.new.ref}"


def _of_writes(plan: Plan) -> _Found:
    renames = {rename.new.ref: rename for rename in plan.renames}
    for each in (each for each in plan.diff.comparisons if each.change):
        assert each.change
        if each.change.action is Action.REPLACE:
            why = f", since {', '.join(each.immutable)} cannot change in place" if each.immutable else ""
            yield RiskKind.REPLACEMENT, each.ref, f"deleted and created again{why}"
        if rename := renames.get(each.ref):
            yield from _judged(Altered(each.ref, rename.before, each.desired, rename.fields))
        else:
            yield from _judged(_altered(each))


def _of_hooks(plan: Plan) -> _Found:
    """Hooks run again for each change, so only what is new in them is judged, as far as that is known."""
    for change in plan.changes:
        if change.hook and change.action is Action.REPLACE and not does_work(change.ref):
            yield RiskKind.REPLACEMENT, change.ref, f"deleted and created again, as a {change.hook} hook"
    if plan.diff.hook_edits is None:
        written = {change.ref for change in plan.changes} if plan.basis.has_new_hooks else set()
        for each in (each for each in plan.diff.hooks if each.ref in written):
            yield from _judged(Altered(each.ref, None, each.desired, ()))
    for each in plan.diff.hook_edits or ():
        if each.change and each.change.action is not Action.DELETE:
            yield from _judged(_altered(each))


def _altered(comparison: Comparison) -> Altered:
    fields = comparison.change.fields if comparison.change and comparison.live else ()
    return Altered(comparison.ref, comparison.live, comparison.after, fields)


def _judged(altered: Altered) -> _Found:
    return ((kind, altered.ref, detail) for kind, rule in _RULES.items() for detail in rule(altered))
