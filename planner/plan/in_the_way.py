"""The release's own webhooks that stop the plan, and that the plan would remove anyway. Those go first."""

from collections.abc import Sequence
from dataclasses import replace

from planner.diff.change import Comparison
from planner.kube.objects import Manifest, Ref, entries
from planner.kube.order import WEBHOOK_KINDS
from planner.plan.basis import Basis


def in_the_way(basis: Basis, to_delete: Sequence[Manifest]) -> tuple[Basis, frozenset[Ref]]:
    """Returns the webhook configurations to delete or update first, and the basis without those webhooks' refusals."""
    comparisons = basis.diff.comparisons
    if not (stopping := {each.stopped_by for each in comparisons if each.stopped_by}):
        return basis, frozenset()
    leaving = {Ref.of(live): _webhooks(live) for live in to_delete}
    leaving |= {each.ref: _webhooks(each.live) - _webhooks(each.desired) for each in comparisons if each.live}
    first = {ref: names & stopping for ref, names in leaving.items() if ref.kind in WEBHOOK_KINDS and names & stopping}
    gone = set[str]().union(*first.values())

    def cleared(comparison: Comparison) -> Comparison:
        if comparison.stopped_by not in gone or comparison.change is None:
            return comparison
        change = replace(comparison.change, unchecked=f"the webhook {comparison.stopped_by} stops it, and goes first")
        return replace(comparison, change=change, rejection=None)

    return replace(basis, diff=replace(basis.diff, comparisons=list(map(cleared, comparisons)))), frozenset(first)


def _webhooks(manifest: Manifest) -> set[str]:
    return {str(each.get("name")) for each in entries(manifest, "webhooks")}
