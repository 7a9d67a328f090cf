"""Works out which fields are planner's on objects that have lost their managedFields, as in a restore from backup."""

from collections.abc import Iterable
from dataclasses import dataclass

from planner.cluster.client import Cluster
from planner.cluster.errors import ApiError, Forbidden
from planner.diff.compare import is_denied
from planner.diff.fieldsets import FieldSet
from planner.diff.ownership import our_fields
from planner.kube.applyset import PART_OF, is_applied_by_planner, is_member
from planner.kube.objects import Manifest, Ref, labels_of
from planner.release.archive import Archive
from planner.release.model import ReleaseState, revisions_in_play
from planner.release.names import set_id


@dataclass(frozen=True, slots=True)
class RebuiltOwnership:
    fields: dict[Ref, FieldSet]
    unknown: frozenset[Ref] = frozenset()  # No stored revision shows what planner applied to these.


def rebuild_ownership(cluster: Cluster, state: ReleaseState, objects: Iterable[Manifest]) -> RebuiltOwnership:
    """Returns planner's fields for those live objects that have the release's label and no sign of planner's apply.

    The evidence is the stored revision: a dry run of its manifest shows which fields that apply owns.
    """
    record = state.record
    applyset = set_id(record.name, record.namespace)
    lost = [Ref.of(live) for live in objects if is_member(live, applyset) and not is_applied_by_planner(live)]
    if not lost:
        return RebuiltOwnership({})
    archive = Archive(cluster, record.name, record.namespace)

    def fields_of(manifest: Manifest) -> FieldSet | None:
        metadata = manifest["metadata"] | {"labels": labels_of(manifest) | {PART_OF: applyset}}
        try:
            return our_fields(cluster.apply(manifest | {"metadata": metadata}, dry_run=True))
        except ApiError as error:
            if is_denied(error):
                raise
            return None

    try:
        revisions = filter(None, (archive.revision(info.number) for info in revisions_in_play(state)))
        stored = {Ref.of(manifest): manifest for revision in revisions for manifest in revision.objects}
        known = [ref for ref in lost if ref in stored]
        answers = zip(known, cluster.map(fields_of, [stored[ref] for ref in known]), strict=True)
    except Forbidden:  # Such credentials cannot apply, and their diff is an estimate anyway.
        return RebuiltOwnership({})
    fields = {ref: answer for ref, answer in answers if answer}
    return RebuiltOwnership(fields, frozenset(lost) - fields.keys())
