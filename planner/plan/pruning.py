"""Which of the objects that left the input are deleted, and which are kept."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from planner.diff.reconcilers import is_ignored_by, reconciler_of
from planner.kube.objects import Manifest, Ref, dig
from planner.kube.retention import deletes_its_claims, keep_mark, stores_data
from planner.kube.scope import is_crd
from planner.plan.settings import Settings
from planner.plan.snapshot import Snapshot
from planner.release.record import Operation

_WORTH_FOLDING = 4


def sort_leftovers(snapshot: Snapshot, settings: Settings) -> tuple[list[Manifest], dict[Ref, str]]:
    """The objects to delete, and for each of the others the reason to keep it."""
    reasons = {Ref.of(manifest): _reason_to_keep(manifest, snapshot, settings) for manifest in snapshot.leftovers}
    kept = {ref: reason for ref, reason in reasons.items() if reason}
    staying = [*kept, *(comparison.ref for comparison in snapshot.comparisons)]
    for manifest in snapshot.leftovers:
        ref = Ref.of(manifest)
        if ref not in kept and stores_data(ref) and (inside := _contents(manifest, staying, snapshot)):
            kept[ref] = f"deleting it would take {inside} with it"
    return [manifest for manifest in snapshot.leftovers if Ref.of(manifest) not in kept], kept


def kept_warnings(kept: Mapping[Ref, str], snapshot: Snapshot) -> Iterator[str]:
    """Many of one kind that are kept for one reason share a line."""
    is_uninstall = snapshot.operation is Operation.UNINSTALL
    alike = defaultdict(list)
    for ref, reason in kept.items():
        alike[ref.kind, reason.replace(ref.id, f"{ref.kind}/NAME")].append(ref)
    left = "is kept" if is_uninstall else "has left the input, and is kept"
    for (kind, reason), refs in alike.items():
        if len(refs) < _WORTH_FOLDING:
            yield from (f"{ref} {left}: {kept[ref]}" for ref in refs)
        else:
            names = ", ".join(str(ref).removeprefix(f"{kind} ") for ref in refs)
            yield f"each of {len(refs)} {kind} objects {left}: {reason}. They are {names}"
    for hook in snapshot.hooks if is_uninstall and any(map(stores_data, kept)) else ():
        if hook.ref.kind in ("Job", "Pod"):
            yield (
                f"the delete hook {hook.ref} runs the chart's own code, which may delete what planner keeps, "
                "data included. Read what it does first"
            )


def _reason_to_keep(manifest: Manifest, snapshot: Snapshot, settings: Settings) -> str | None:
    ref = Ref.of(manifest)
    if mark := keep_mark(manifest, uninstalling=snapshot.operation is Operation.UNINSTALL):
        return f"it is marked {mark}"
    if snapshot.reconciler and is_ignored_by(snapshot.reconciler.manager, manifest):
        return f"{snapshot.reconciler.tool} is told to ignore it"
    # Argo CD and Flux spare only what is marked.
    if snapshot.reconciler or settings.accepts_deleting(ref):
        return None
    waiver = f"--accept delete:{ref.id} deletes it"
    if stores_data(ref) or (snapshot.record is not None and ref in snapshot.record.rules.create_only):
        return f"it may hold data; {waiver}"
    if deletes_its_claims(manifest):
        return f"its PersistentVolumeClaims would go with it (whenDeleted: Delete); {waiver}"
    reconciler = reconciler_of(manifest)
    return f"{reconciler} reconciles it now; {waiver}" if reconciler else None


def _contents(container: Manifest, staying: list[Ref], snapshot: Snapshot) -> str | None:
    ref = Ref.of(container)
    if snapshot.reconciler:
        return None
    if is_crd(ref):
        defined = dig(container, "spec", "group"), dig(container, "spec", "names", "kind")
        return next((str(other) for other in staying if other[:2] == defined), None)
    if ref.kind != "Namespace":
        return None
    if ref.name == snapshot.release.namespace and snapshot.operation is not Operation.UNINSTALL:
        return "the release's record"
    return next((str(other) for other in staying if other.namespace == ref.name), None)
