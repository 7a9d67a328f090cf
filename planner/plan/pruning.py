"""Which of the objects that left the input are deleted, and which are kept."""

from planner.model import Manifest, Ref, dig
from planner.plan.settings import Settings
from planner.plan.snapshot import Snapshot
from planner.release.record import Operation
from planner.render.keeping import holds_data, keep_mark
from planner.render.scope import is_crd


def sort_leftovers(snapshot: Snapshot, settings: Settings) -> tuple[list[Manifest], dict[Ref, str]]:
    """The objects to delete, and for each of the others the reason to keep it."""
    reasons = {Ref.of(manifest): _reason_to_keep(manifest, snapshot, settings) for manifest in snapshot.leftovers}
    kept = {ref: reason for ref, reason in reasons.items() if reason}
    staying = [*kept, *(comparison.ref for comparison in snapshot.comparisons)]
    for manifest in snapshot.leftovers:
        ref = Ref.of(manifest)
        if ref not in kept and holds_data(ref) and (inside := _contents(manifest, staying, snapshot)):
            kept[ref] = f"deleting it would take {inside} with it"
    return [manifest for manifest in snapshot.leftovers if Ref.of(manifest) not in kept], kept


def _reason_to_keep(manifest: Manifest, snapshot: Snapshot, settings: Settings) -> str | None:
    ref = Ref.of(manifest)
    if mark := keep_mark(manifest, uninstalling=snapshot.operation is Operation.UNINSTALL):
        return f"it is marked {mark}"
    is_admins = snapshot.record is not None and ref in snapshot.record.rules.create_only
    # Argo CD and Flux spare only what is marked.
    if (holds_data(ref) or is_admins) and not snapshot.reconciler and not settings.accepts_deleting(ref):
        return f"it may hold data; --accept delete:{ref.id} deletes it"
    return None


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
