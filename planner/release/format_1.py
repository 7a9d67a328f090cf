"""Reads what format 1 stored. Pure. The next write stores it in the present format.

Format 1 had no typed state. It kept the history in annotations on the revisions' Secrets, and the undo log inside
the revision of the unfinished attempt.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace

from planner.health.verdict import DEFAULT_GRACE, DEFAULT_TIMEOUT
from planner.kube.applyset import PART_OF
from planner.kube.objects import Manifest, Ref, annotations_of, dig, labels_of
from planner.release.contents import Revision, UndoEntries, UndoEntry
from planner.release.digests import revision_info
from planner.release.formats import load_by_ref, load_inventory, load_refs, load_revision, load_rules
from planner.release.model import Absent, Deployed, Halted, Paused, ReleaseState
from planner.release.names import RESTARTED_AT, revision_name, set_id
from planner.release.operations import OperationKind
from planner.release.record import HistoryEntry, Outcome, Progress, Record, RevisionInfo, Transaction, UndoLog
from planner.release.state import is_removal, running


def unfinished_revision(content: Manifest) -> int | None:
    """Returns the number of the revision whose content `migrate` needs, if it needs one."""
    if content["attempt"]:
        return int(content["attempt"]["revision"])
    return None if content["revision"] else content["attempts"]


def migrate(
    content: Manifest, name: str, namespace: str, history: Sequence[HistoryEntry], unfinished: Manifest | None
) -> ReleaseState:
    """Returns the state that a record means. `unfinished` is the stored content of `unfinished_revision`."""
    info = RevisionInfo(
        number=content["revision"],
        bundle=content["bundle"],
        version=content["version"],
        rules=load_rules(content["rules"]),
        hooks_digest=content["hooksDigest"],
        ttl_jobs=load_by_ref(content["expiring"]),
        retained=load_refs(content["kept"]),
    )
    newest = history[-1] if history else None
    record = Record(
        name=name,
        namespace=namespace,
        current=info if info.number else None,
        last_revision=content["attempts"],
        inventory=load_inventory(content["members"]),
        history=tuple(history),
        failed_attempt=newest.revision if newest and newest.outcome is Outcome.RESTORED else None,
    )
    if record.current:
        record = _with_entry(record, info, OperationKind("upgrade" if info.number > 1 else "install"), Outcome.APPLIED)
    attempt = content["attempt"] or (None if record.current else _restored_first_adoption(content))
    if attempt is None:
        return Deployed(record) if record.current else Absent(record)

    transaction, outcome = _transaction(attempt, record, info, unfinished), Outcome(attempt["outcome"])
    if content["attempt"] and not is_removal(transaction):
        record = _with_entry(record, transaction.target, transaction.operation, outcome)
    if outcome is Outcome.HALTED:
        is_fully_written = not attempt["unwritten"] and not is_removal(transaction)
        return Halted(record, transaction, is_fully_written, load_by_ref(attempt.get("podsLeft", ())))
    if outcome is Outcome.PAUSED:
        return Paused(record, replace(transaction, has_paused=True))
    return running(record, transaction)


def revision(content: Manifest, applyset: str) -> Revision:
    return load_revision({**content, "adopted": adopted(content, applyset).items()})


def undo_entries(content: Manifest, applied: Collection[Ref]) -> UndoEntries:
    """Returns the undo log inside a revision. `applied` has the objects of the current revision."""
    return {
        ref: UndoEntry(before=before, was_in_inventory=ref in applied)
        for ref, before in load_by_ref(content["before"]).items()
    }


def adopted(content: Manifest, applyset: str) -> dict[Ref, str | None]:
    """Returns the objects that a revision found without the release's label, each with the ApplySet that it was in."""
    earlier = load_by_ref(content.get("before", ()))
    owners = {ref: labels_of(before).get(PART_OF) for ref, before in earlier.items() if before}
    return {ref: owner for ref, owner in owners.items() if owner != applyset}


def is_partial(content: Manifest) -> bool:
    """Returns whether a restart stored only the live workloads, as format 1 did if the current revision was missing.

    A rollback to such a revision would prune everything else, so it counts as lost.
    """
    templates = [dig(manifest, "spec", "template") for manifest in content["objects"]]
    return all(RESTARTED_AT in annotations_of(template) for template in templates)


def _restored_first_adoption(content: Manifest) -> Manifest | None:
    """Returns an attempt for a first adoption that was restored, since format 1 left its objects in the inventory."""
    adopted_refs = load_inventory(content["members"]).keys() - load_refs(content["kept"])
    if not adopted_refs:
        return None
    return {
        "revision": content["attempts"],
        "operation": "upgrade",
        "version": None,
        "digest": "",
        "outcome": "halted",
        "unwritten": 1,
        "adopted": adopted_refs,
    }


def _transaction(attempt: Manifest, record: Record, info: RevisionInfo, stored: Manifest | None) -> Transaction:
    number = attempt["revision"]
    written = revision(stored, set_id(record.name, record.namespace)) if stored else None
    target = replace(revision_info(written), retained=info.retained) if written else info
    owners = written.adopted if written else {}
    # An uninstall bore the number of the attempt before it, whose undo log means nothing once that has ended.
    entry = record.history_entry(number)
    has_ended = number == record.revision or (entry is not None and entry.outcome.is_final)
    transaction = Transaction(
        operation=OperationKind(attempt["operation"]),
        target=replace(target, number=number, version=attempt["version"]),
        digest=attempt["digest"],
        grace=attempt.get("grace", DEFAULT_GRACE),
        timeout=attempt.get("timeout", DEFAULT_TIMEOUT),
        undo=UndoLog(
            secret=None if has_ended else revision_name(record.name, number),
            adopted={ref: owners.get(ref) for ref in load_refs(attempt.get("adopted", ()))},
        ),
        progress=Progress(
            gated=load_refs(attempt.get("touched", ())),
            restarting=load_refs(attempt.get("restarting", ())),
            completed_ttl_jobs=load_by_ref(attempt.get("expiring", ())),
            unhealthy_before={Ref(*ref): frozenset(nodes) for ref, nodes in attempt.get("damaged", ())},
            finished_hooks=frozenset(attempt.get("hooksDone", ())),
        ),
        one_way=written is not None and written.one_way,
        restart_stamp=attempt.get("restartedAt"),
        from_revision=attempt.get("returningTo"),
    )
    return replace(transaction, target=info) if is_removal(transaction) and record.current else transaction


def _with_entry(record: Record, info: RevisionInfo, operation: OperationKind, outcome: Outcome) -> Record:
    """Returns the record with this outcome for the revision, which is listed even if its Secret is lost."""
    entry = record.history_entry(info.number) or HistoryEntry(
        revision=info.number, operation=operation, outcome=outcome, version=info.version, started=""
    )
    others = (other for other in record.history if other.revision != info.number)
    return replace(record, history=tuple(sorted((*others, replace(entry, outcome=outcome)), key=lambda e: e.revision)))
