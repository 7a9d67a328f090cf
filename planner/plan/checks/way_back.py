"""Changes that cannot be restored if their new pods are bad, as far as that can be foreseen."""

from collections.abc import Iterator

from planner.cluster.client import Cluster
from planner.findings import Notice
from planner.kube.objects import dig
from planner.kube.retention import claims_scaled_away, deletes_its_claims, keeps_its_pods
from planner.plan.plan import Plan
from planner.plan.undo_log import adoptions
from planner.reasons import Reason
from planner.release.state import why_no_restore


def check(plan: Plan, _cluster: Cluster | None) -> Iterator[Notice]:
    basis = plan.basis
    is_moot = why_no_restore(basis.transaction) is Reason.HALTED_NO_EARLIER_STATE or plan.diff.reconciler
    if basis.settings.restore and not is_moot and not basis.intent.is_restore and any(s.gate for s in plan.steps()):
        for why in _obstacles(plan):
            yield Notice(Reason.NO_WAY_BACK, f"there is no way back if this fails, and the run then halts: {why}")


def _obstacles(plan: Plan) -> Iterator[str]:
    basis = plan.basis
    if basis.transaction.one_way:
        yield "the upgrade is one-way"
    if basis.undo is None or basis.transaction.undo.is_lost:
        yield "the Secret with the earlier state of an unfinished run has been deleted"
    adopted = adoptions(basis)
    for comparison in plan.diff.changing:
        if (live := comparison.live) is None:
            if comparison.ref in adopted:
                yield f"{comparison.ref} takes over pods that are running, and deleting it would stop them"
        elif (
            comparison.immutable
            and deletes_its_claims(comparison.after)
            and not keeps_its_pods(live, comparison.desired)
        ):
            yield f"replacing {comparison.ref} again would delete its PersistentVolumeClaims (whenDeleted: Delete)"
        elif claims_scaled_away(comparison.after, live, dig(live, "spec", "replicas", default=1)):
            yield f"scaling {comparison.ref} down again would delete PersistentVolumeClaims (whenScaled: Delete)"
