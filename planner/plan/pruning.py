"""Which of the objects that are no longer wanted are deleted, and which are kept."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping

from planner.diff.reconcilers import is_ignored_by, reconciler_of
from planner.findings import Notice
from planner.kube.objects import Manifest, Ref, dig
from planner.kube.retention import deletes_its_claims, keep_mark, stores_data
from planner.kube.scope import is_crd
from planner.plan.basis import Basis
from planner.reasons import Reason
from planner.release.state import revisions_in_play
from planner.wording import listed

_WORTH_FOLDING = 4


def sort_prune_candidates(basis: Basis) -> tuple[list[Manifest], dict[Ref, str]]:
    """Returns the objects to delete, and for each of the others the reason to keep it."""
    candidates = {Ref.of(live): live for live in basis.diff.prune_candidates}
    retained = {ref: reason for ref, live in candidates.items() if (reason := _reason_to_keep(live, basis))}
    staying = [*retained, *(c.ref for c in basis.diff.comparisons), *(Ref.of(b.live) for b in basis.diff.to_disown)]
    for ref, live in candidates.items():
        if ref not in retained and stores_data(ref) and (inside := _contents(live, staying, basis)):
            retained[ref] = f"deleting it would take {inside} with it"
    return [live for ref, live in candidates.items() if ref not in retained], retained


def retained_warnings(retained: Mapping[Ref, str], basis: Basis) -> Iterator[Notice]:
    """Yields a warning for each object. Many of one kind that are kept for one reason share one."""
    is_removal = basis.intent.removes_release
    alike = defaultdict(list)
    for ref, reason in retained.items():
        alike[ref.kind, reason.replace(ref.id, f"{ref.kind}/NAME")].append(ref)
    left = "is kept" if is_removal else "has left the input, and is kept"
    for (kind, reason), refs in alike.items():
        if len(refs) < _WORTH_FOLDING:
            yield from (Notice(Reason.RETAINED, f"{ref} {left}: {retained[ref]}") for ref in refs)
        else:
            names = ", ".join(str(ref).removeprefix(f"{kind} ") for ref in refs)
            yield Notice(Reason.RETAINED, f"each of {len(refs)} {kind} objects {left}: {reason}. They are {names}")
    for hook in basis.diff.hooks if is_removal and any(map(stores_data, retained)) else ():
        if hook.ref.kind in ("Job", "Pod"):
            yield Notice(
                Reason.DELETE_HOOK,
                f"the delete hook {hook.ref} runs the chart's own code, which may delete what planner keeps, "
                "data included. Read what it does first",
            )


def pending_warning(pending: Collection[Ref], nodes: list[str]) -> Notice:
    names = listed([str(ref) for ref in sorted(pending)])
    message = f"not pruned yet, since the old pods on {listed(nodes)} may still need it: {names}"
    return Notice(Reason.PRUNE_PENDING, f"{message}. The first run that reaches every node prunes it")


def _reason_to_keep(live: Manifest, basis: Basis) -> str | None:
    ref, tool = Ref.of(live), basis.diff.reconciler
    if mark := keep_mark(live, uninstalling=basis.intent.removes_release):
        return f"it is marked {mark}"
    if tool:  # Argo CD and Flux spare only what is marked.
        return f"{tool.tool} is told to ignore it" if is_ignored_by(tool.manager, live) else None
    if basis.settings.accepts_deleting(ref):
        return None
    waiver = f"--accept delete:{ref.id} deletes it"
    if stores_data(ref) or any(ref in info.rules.create_only for info in revisions_in_play(basis.attempt.earlier)):
        return f"it may hold data; {waiver}"
    if deletes_its_claims(live):
        return f"its PersistentVolumeClaims would go with it (whenDeleted: Delete); {waiver}"
    reconciler = reconciler_of(live)
    return f"{reconciler} reconciles it now; {waiver}" if reconciler else None


def _contents(container: Manifest, staying: list[Ref], basis: Basis) -> str | None:
    """Returns something that stays, and that would be deleted along with this CRD or namespace."""
    ref = Ref.of(container)
    if basis.diff.reconciler:
        return None
    if is_crd(ref):
        defined = dig(container, "spec", "group"), dig(container, "spec", "names", "kind")
        return next((str(other) for other in staying if other[:2] == defined), None)
    if ref.kind != "Namespace":
        return None
    if ref.name == basis.release.namespace and not basis.intent.removes_release:
        return "the release's record"
    return next((str(other) for other in staying if other.namespace == ref.name), None)
