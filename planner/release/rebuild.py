"""Rebuilds a lost record from evidence: the release's revisions, its undo log, and the labels on its objects."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from planner.cluster.client import Cluster
from planner.cluster.reads import members_query, served_address, try_list
from planner.health.verdict import DEFAULT_GRACE, DEFAULT_TIMEOUT
from planner.kube.applyset import is_applied_by_planner
from planner.kube.hooks import hook_of
from planner.kube.objects import Address, Manifest, Ref, uid_of
from planner.release import format_1, formats
from planner.release.archive import Archive, history_in
from planner.release.digests import digest_of, revision_info
from planner.release.model import Absent, Deployed, Halted, Open, Paused, ReleaseState
from planner.release.names import revision_name, set_id
from planner.release.record import HistoryEntry, InventoryEntry, Outcome, Record, Transaction, UndoLog
from planner.release.state import running


def rebuild(cluster: Cluster, name: str, namespace: str, index: Sequence[Manifest]) -> ReleaseState:
    """`index` is the metadata of the release's Secrets."""
    archive, history = Archive(cluster, name, namespace), history_in(index)
    if logged := _logged_state(archive, name, namespace, index, history):
        return logged

    revisions = {entry.revision: each for entry in history if (each := archive.revision(entry.revision))}
    applied = max((e.revision for e in history if e.outcome is Outcome.APPLIED and e.revision in revisions), default=0)
    wanted = {n: [Address.of(m) for m in revision.objects if not hook_of(m)] for n, revision in revisions.items()}
    named = {address.ref: address for addresses in wanted.values() for address in addresses}
    found = _members(cluster, named, set_id(name, namespace))
    # What the current revision has and the cluster lacks is listed too, so that `status` misses it.
    inventory = {address.ref: InventoryEntry(address, None) for address in wanted.get(applied, ())}
    current = applied and replace(
        revision_info(revisions[applied]), number=applied, retained=frozenset(found.keys() - inventory.keys())
    )
    newest = history[-1] if history else None
    record = Record(
        name=name,
        namespace=namespace,
        current=current or None,
        last_revision=newest.revision if newest else 0,
        inventory=inventory | found,
        history=tuple(history),
        failed_attempt=newest.revision if newest and newest.outcome is Outcome.RESTORED else None,
    )
    if newest is None or newest.outcome.is_final or newest.revision not in revisions:
        return Deployed(record) if current else Absent(record)

    # The newest revision was left unfinished. Only in format 1 is its undo log still to be found, inside it.
    revision, secret = revisions[newest.revision], revision_name(name, newest.revision)
    content = archive.content(secret) or {}
    undo = UndoLog(secret=secret, adopted=format_1.adopted(content, set_id(name, namespace)))
    if "before" not in content:
        # Whatever no applied revision has may have been adopted, so none of it is ours to delete.
        undo = UndoLog(adopted=dict.fromkeys(found.keys() - inventory.keys()), is_lost=True)
    transaction = Transaction(
        operation=newest.operation,
        target=replace(revision_info(revision), number=newest.revision),
        digest=digest_of(revision.objects, revision.rules.secret_env),
        grace=DEFAULT_GRACE,
        timeout=DEFAULT_TIMEOUT,
        undo=undo,
        one_way=revision.one_way,
    )
    return _open_state(record, transaction, newest.outcome)


def _logged_state(
    archive: Archive, name: str, namespace: str, index: Sequence[Manifest], history: Sequence[HistoryEntry]
) -> Open | None:
    """Returns the state that the newest undo log was stored with, unless its transaction has since ended."""
    annotated = {entry.revision: entry for entry in history}
    applied = max((entry.revision for entry in history if entry.outcome is Outcome.APPLIED), default=0)
    candidates = []
    for content in filter(None, map(archive.content, archive.undo_logs_in(index))):
        state = formats.load_state(content["record"], name, namespace)
        assert isinstance(state, Open), "an undo log belongs to a transaction"
        number = state.transaction.target.number
        outcome = annotated[number].outcome if number in annotated else Outcome.UNFINISHED
        if number > applied and not outcome.is_final:
            candidates.append(((number, len(content["entries"])), state, outcome))
    if not candidates:
        return None
    (number, _), state, outcome = max(candidates, key=lambda candidate: candidate[0])
    entries = {entry.revision: entry for entry in state.record.history}
    entries |= {revision: entry for revision, entry in annotated.items() if revision >= number}
    record = replace(state.record, uid=None, history=tuple(entries[revision] for revision in sorted(entries)))
    return _open_state(record, state.transaction, outcome)


def _open_state(record: Record, transaction: Transaction, outcome: Outcome) -> Open:
    if outcome is Outcome.PAUSED:
        return Paused(record, replace(transaction, has_paused=True))
    if outcome is Outcome.HALTED:
        return Halted(record, replace(transaction, has_paused=False))
    return running(record, transaction)


def _members(cluster: Cluster, named: dict[Ref, Address], applyset: str) -> dict[Ref, InventoryEntry]:
    """Returns the live objects that have the release's label, and that a revision names or planner has applied."""
    queries = sorted({members_query(served_address(cluster, address), applyset) for address in named.values()})
    answers: Iterable[list[Manifest] | None] = cluster.map(lambda query: try_list(cluster, query), queries)
    return {
        Ref.of(live): InventoryEntry(Address.of(live), uid_of(live))
        for answer in answers
        for live in answer or ()
        if Ref.of(live) in named or is_applied_by_planner(live)
    }
