"""Every transition between a release's states. Pure, and the only module that compares operations.

A command calls these in order: `refresh` brings the stored state up to date, `decide` turns an operation into an
intent, `prepare` opens or resumes a transaction for what was rendered, and `transition` follows the run.
"""

from dataclasses import replace
from typing import TypeVar, assert_never

from planner.health.canary import Canary, Trial
from planner.kube.objects import Ref
from planner.reasons import Reason
from planner.release import milestones as on
from planner.release import operations as op
from planner.release.model import (
    Absent,
    Applying,
    Attempt,
    Deployed,
    Halted,
    Observation,
    Open,
    Paused,
    Proposal,
    ReleaseState,
    Restoring,
    Uninstalling,
    in_force,
    transaction_of,
    transactions_of,
)
from planner.release.operations import Intent, OperationKind, Prune, Refusal
from planner.release.record import HistoryEntry, Outcome, Record, RevisionInfo, Transaction, UndoLog
from planner.render.bundles.versions import rank

HISTORY_LENGTH = 10
_LONGEST_MESSAGE = 1000


_State = TypeVar("_State", bound=ReleaseState)


# For each kind of operation: the command that finishes it, its Helm hooks, and what it prunes.
_TRAITS = {
    OperationKind.INSTALL: ("apply", "install", Prune.UNWANTED),
    OperationKind.UPGRADE: ("apply", "upgrade", Prune.UNWANTED),
    OperationKind.ROLLBACK: ("rollback", "rollback", Prune.UNWANTED),
    OperationKind.RESTART: ("restart", None, Prune.NOTHING),
    OperationKind.REPAIR: ("apply", None, Prune.UNWANTED),
    OperationKind.UNINSTALL: ("uninstall", "delete", Prune.EVERYTHING),
}


def pinned(operation: op.Operation, attempt: Attempt) -> op.Operation:
    """Returns the operation with the choice that was made for it, so that planning it again has the same aim."""
    return (
        replace(operation, to=attempt.state.transaction.from_revision)
        if isinstance(operation, op.RollBack)
        else operation
    )


def command_for(transaction: Transaction) -> str:
    return _TRAITS[transaction.operation][0]


def is_removal(transaction: Transaction) -> bool:
    return transaction.operation is OperationKind.UNINSTALL


def states_an_input(kind: OperationKind) -> bool:
    """Returns whether the operation says what should run, as against acting on what runs already."""
    return kind in (OperationKind.INSTALL, OperationKind.UPGRADE, OperationKind.ROLLBACK)


def inputs_undone(attempt: Attempt) -> int:
    """Returns how many inputs have been written, and not restored, since the revision that the attempt returns to."""
    start, own = attempt.state.transaction.from_revision, attempt.state.transaction.target.number
    later = [e for e in attempt.state.record.history if start is not None and start < e.revision != own]
    # Attempts that are still unfinished count as one, since no revision lies between them.
    is_open = any(e.revision > attempt.state.record.revision and not e.outcome.is_final for e in later)
    return is_open + sum(e.outcome is Outcome.APPLIED and states_an_input(e.operation) for e in later)


def has_stored_revision(state: ReleaseState) -> bool:
    """Returns whether the revision in force is known to have been stored, so that a missing one has been lost.

    A run stores its revision just after the record, and may be killed between the two.
    """
    return not isinstance(state, Applying) or state.transaction.has_paused


def running(record: Record, transaction: Transaction) -> Applying | Uninstalling:
    return (Uninstalling if is_removal(transaction) else Applying)(record, transaction)


def refresh(stored: ReleaseState, live: Observation) -> ReleaseState:
    """Returns the state as it truly is, given what has happened in the cluster since it was stored."""
    record = replace(stored.record, last_revision=max(stored.record.last_revision, live.highest_revision))
    if _is_from_backup(record, live):
        inventory = {ref: e._replace(uid=live.member_uids.get(ref, e.uid)) for ref, e in record.inventory.items()}
        record = replace(record, uid=live.record_uid, inventory=inventory)
    state = replace(stored, record=record)
    if not isinstance(state, Halted):
        return state
    for ref, digest in state.template_hashes.items():
        if live.template_hashes.get(ref, digest) != digest:
            return replace(state, edited=ref)
    if state.is_fully_written and live.is_healthy:
        committed = _commit(state, on.Finished("it halted, and its pods then recovered"))
        return Deployed(committed.record, recovered=state.transaction)
    return state


def _is_from_backup(record: Record, live: Observation) -> bool:
    """Returns whether the record was created anew with its objects, whose new UIDs are then no sign of a stranger."""
    if record.uid and live.record_uid:
        return record.uid != live.record_uid
    # A record that does not know its own UID has only the objects of its namespace for evidence.
    known = [(e.uid, live.member_uids.get(ref)) for ref, e in record.inventory.items() if ref.namespace and e.uid]
    return any(now for _, now in known) and all(then != now for then, now in known)


def is_installed(state: ReleaseState) -> bool:
    """Whether the state shows that the release runs, so that to apply an input is an upgrade."""
    # Until the first commit, the oldest open transaction knows whether anything ran before planner came.
    unfinished = list(transactions_of(state))
    return bool(state.record.current or (unfinished and not _has_no_earlier_state(unfinished[-1])))


def is_as_installed(state: ReleaseState) -> bool:
    """Whether the current revision is the one that installed the release."""
    entry = state.record.history_entry(state.record.revision)
    return isinstance(state, Deployed) and entry is not None and entry.operation is OperationKind.INSTALL


def decide(state: ReleaseState, operation: op.Operation) -> Intent | Refusal:
    record, transaction = state.record, transaction_of(state)
    if isinstance(operation, op.ApplyInput):
        return _intent(OperationKind.UPGRADE if is_installed(state) else OperationKind.INSTALL, op.FromInput())
    if isinstance(state, Absent) and not record.history:
        problem = f"there is no release {record.name} in namespace {record.namespace}"
        return Refusal(Reason.NO_SUCH_RELEASE, problem, "check the name and -n")
    match operation:
        case op.Uninstall():
            return _intent(OperationKind.UNINSTALL, op.HooksOnly(record.revision or in_force(state).number))
        case op.RollBack(to, keeps_secrets):
            if transaction:  # The same command finishes a rollback. After any other, it returns to what last worked.
                to = to or transaction.from_revision or record.revision
            return (
                _intent(OperationKind.ROLLBACK, op.FromRevision(to, keeps_secrets))
                if to or record.current
                else _never(record)
            )
        case op.Restart(stamp, only):
            earlier = state.recovered if isinstance(state, Deployed) else transaction
            source = op.FromLiveWorkloads((earlier and earlier.restart_stamp) or stamp, only)
            return _unless_busy(state, _intent(OperationKind.RESTART, source))
        case op.Repair():
            return _unless_busy(state, _intent(OperationKind.REPAIR, op.FromRevision(record.revision)))
    assert_never(operation)


def _intent(kind: OperationKind, source: op.Source) -> Intent:
    command, hook_event, prune = _TRAITS[kind]
    return Intent(
        kind=kind,
        source=source,
        command=command,
        hook_event=hook_event,
        prune=prune,
        undoes_drift_only=kind is OperationKind.REPAIR,
    )


def _unless_busy(state: ReleaseState, intent: Intent) -> Intent | Refusal:
    """Refuses an intent that acts on the current revision while there is none, or another change is half done."""
    record, transaction = state.record, transaction_of(state)
    if transaction and transaction.operation is not intent.kind:
        rollback = f"planner rollback {record.name} -n {record.namespace} --to {record.revision}"
        way_back = f", or `{rollback}`" if record.revision else ""
        return Refusal(
            Reason.OPERATION_UNFINISHED,
            f"the {transaction.operation} of {record.name} is not finished",
            f"run `planner {command_for(transaction)}` again{way_back}, and then {intent.command}",
        )
    return intent if record.current else _never(record)


def _never(record: Record) -> Refusal:
    problem = f"{record.name} has never been applied in full"
    return Refusal(Reason.NEVER_APPLIED, problem, "`planner apply` the input that should run")


def prepare(state: ReleaseState, intent: Intent, proposal: Proposal) -> Attempt:
    """Resumes the open transaction if the proposal is the same change, and otherwise opens a new one."""
    record, earlier = state.record, transaction_of(state)
    if intent.kind is OperationKind.INSTALL and proposal.finds_workloads and earlier is None:
        intent = _intent(OperationKind.UPGRADE, intent.source)
    digest = "" if intent.kind is OperationKind.RESTART else proposal.digest
    if earlier and (earlier.operation, earlier.digest) == (intent.kind, digest) and not proposal.is_other_change:
        if isinstance(state, Restoring):
            return restoring(state)
        resumed = replace(
            earlier,
            target=replace(_target(state, intent, proposal), number=earlier.target.number),
            grace=proposal.grace,
            timeout=proposal.timeout,
        )
        return Attempt(intent=intent, state=running(record, resumed), earlier=state, is_resumed=True)

    transaction = Transaction(
        operation=intent.kind,
        target=_target(state, intent, proposal),
        digest=digest,
        grace=proposal.grace,
        timeout=proposal.timeout,
        one_way=proposal.one_way or _continues_one_way(state, proposal.info.version),
        restart_stamp=intent.source.stamp if isinstance(intent.source, op.FromLiveWorkloads) else None,
        from_revision=proposal.from_revision,
        is_from_nothing=not (record.current or proposal.finds_workloads),
    )
    if earlier:
        # What the earlier runs did to the cluster still holds. What they knew of their own input does not.
        progress = replace(
            earlier.progress, unhealthy_before={}, finished_hooks=frozenset(), canaries=_handed_on(state, earlier)
        )
        # A run that exited 0 is a state to return to. One that failed or was killed is undone along with this one.
        undo, paused_before = (UndoLog(), earlier) if earlier.has_paused else (earlier.undo, earlier.paused_before)
        transaction = replace(
            transaction,
            progress=progress,
            undo=undo,
            paused_before=paused_before,
            is_from_nothing=not earlier.has_paused and _has_no_earlier_state(earlier),
        )
    return Attempt(intent=intent, state=running(record, transaction), earlier=state)


def _handed_on(state: ReleaseState, earlier: Transaction) -> dict[Ref, tuple[Canary, ...]]:
    """Returns what the next input must know of the canaries of a change that failed or was killed. None vouches for it.

    That change may have broken storage, so a new baseline would excuse one that is just as bad. And a canary that has
    failed must be tried first, or each further input would break one more node.
    """
    has_failed = isinstance(state, Halted) and state.has_failed_check

    def kept(canary: Canary) -> Canary:
        is_failed = canary.trial is Trial.FAILED or (has_failed and canary.trial is Trial.OPEN and canary.old_pod)
        trial = Trial.FAILED if is_failed else Trial.OPEN
        return Canary(node=canary.node, baseline=canary.baseline or None, deletes=canary.deletes, trial=trial)

    found = {
        ref: tuple(each for each in map(kept, canaries) if each.baseline or each.trial is Trial.FAILED)
        for ref, canaries in earlier.progress.canaries.items()
    }
    return {} if earlier.has_paused else {ref: canaries for ref, canaries in found.items() if canaries}


def _target(state: ReleaseState, intent: Intent, proposal: Proposal) -> RevisionInfo:
    if intent.kind is OperationKind.UNINSTALL:  # It has no revision of its own.
        return in_force(state)
    info = in_force(state) if intent.kind is OperationKind.RESTART else proposal.info
    return replace(info, number=state.record.last_revision + 1)


def _continues_one_way(state: ReleaseState, version: str | None) -> bool:
    """Returns whether an unfinished adoption came from a version that cannot safely return.

    Once it has written every workload, and while nothing is committed, only its transaction knows that.
    """
    earlier = transaction_of(state)
    if earlier is None or not earlier.one_way or state.record.version:
        return False
    return bool(version and earlier.target.version and rank(version) >= rank(earlier.target.version))


def restoring(state: Restoring) -> Attempt:
    """Returns the attempt that undoes the state's transaction."""
    intent = replace(_intent(state.transaction.operation, op.FromUndoLog()), hook_event=None, prune=Prune.UNWANTED)
    return Attempt(intent=intent, state=state, earlier=state, is_resumed=True)


def _has_no_earlier_state(transaction: Transaction) -> bool:
    is_first = transaction.operation is OperationKind.INSTALL and not transaction.paused_before
    return is_first or is_removal(transaction) or transaction.is_from_nothing


def why_no_restore(transaction: Transaction) -> Reason | None:
    """Returns why the transaction must halt if its new pods are bad, or None if it can be undone."""
    if _has_no_earlier_state(transaction):
        return Reason.HALTED_NO_EARLIER_STATE
    if transaction.one_way:
        return Reason.HALTED_ONE_WAY
    return Reason.HALTED_UNDO_LOG_LOST if transaction.undo.is_lost else None


def transition(state: ReleaseState, event: on.Milestone) -> ReleaseState:
    """Returns the state after the event. Raises ValueError for an event that cannot happen in this state."""
    match state, event:
        case Deployed(), on.Confirmed():
            return _confirm(state, event)
        case Applying() | Uninstalling(), on.Started():
            return _start(state, event)
        case Applying() | Uninstalling() | Restoring(), _ if isinstance(event, on.Advance):
            return _advance(state, event)
        case Applying(), on.Finished():
            return _commit(state, event)
        case Uninstalling(record), on.Finished():
            return Absent(Record(name=record.name, namespace=record.namespace))
        case Applying(_, transaction), on.PauseReached(message):
            return Paused(_noted(state, Outcome.PAUSED, message), replace(transaction, has_paused=True))
        case Applying(_, transaction) | Uninstalling(_, transaction) | Restoring(_, transaction), on.GaveUp(message):
            record, failed = _noted(state, Outcome.HALTED, message), replace(transaction, has_paused=False)
            halted = Halted(record, failed, template_hashes=event.template_hashes, cause=event.cause)
            may_recover = event.is_fully_written and isinstance(state, Applying) and not halted.has_failed_check
            return replace(halted, is_fully_written=may_recover)
        case Applying(_, transaction) | Restoring(_, transaction), on.RestoreStarted(message, culprit, inventory):
            record = replace(_noted(state, Outcome.UNFINISHED, message), inventory=inventory)
            return Restoring(record, replace(transaction, has_paused=False), culprit)
        case Restoring(), on.RestoreFinished():
            return _undo(state, event)
    raise ValueError(f"{type(event).__name__} cannot happen to a release that is {type(state).__name__}")


def _confirm(state: Deployed, event: on.Confirmed) -> Deployed:
    return Deployed(
        replace(
            state.record,
            inventory=event.inventory,
            current=replace(in_force(state), retained=event.retained, pending_prune=event.pending_prune),
            failed_attempt=None if event.is_input else state.record.failed_attempt,
        )
    )


def _start(state: Applying | Uninstalling, event: on.Started) -> Applying | Uninstalling:
    record, transaction = replace(state.record, inventory=event.inventory), state.transaction
    target, before = transaction.target, transaction.progress
    progress = replace(
        before,
        gated=before.gated.intersection(event.inventory) | event.progress.gated,
        finished_hooks=before.finished_hooks | event.progress.finished_hooks,
        restarting=before.restarting | event.progress.restarting,
        reconfigured={**before.reconfigured, **event.progress.reconfigured},
        unhealthy_before={**before.unhealthy_before, **event.progress.unhealthy_before},
    )
    if isinstance(state, Applying):
        begun = record.history_entry(target.number)  # A run that only finishes a change does not make it its own.
        entry = HistoryEntry(
            revision=target.number,
            operation=transaction.operation,
            outcome=Outcome.UNFINISHED,
            version=target.version,
            started=event.at,
            author=begun.author if begun and any(begun.author) else event.author,
        )
        history = (*(other for other in record.history if other.revision != target.number), entry)
        history = tuple(sorted(history, key=lambda each: each.revision))
        record = replace(record, last_revision=max(record.last_revision, target.number), history=history)
    target = replace(target, retained=event.retained, pending_prune=event.pending_prune)
    return _trimmed(running(record, replace(transaction, target=target, undo=event.undo, progress=progress)))


def _trimmed(state: _State) -> _State:
    """Returns the state without the oldest history, but for the revisions that it may yet return to."""
    record = state.record
    needed = {
        record.revision,
        record.failed_attempt,
        *(n for t in transactions_of(state) for n in (t.target.number, t.from_revision)),
    }
    needed.update(entry.revision for entry in record.history[-HISTORY_LENGTH:])
    return replace(state, record=replace(record, history=tuple(e for e in record.history if e.revision in needed)))


def _advance(state: Applying | Uninstalling | Restoring, event: on.Advance) -> Open:
    transaction, progress = state.transaction, state.transaction.progress
    match event:
        case on.HookFinished(key):
            progress = replace(progress, finished_hooks=progress.finished_hooks | {key})
        case on.GatePassed(ref) if ref in transaction.target.ttl_jobs:
            # Such a Job leaves no other trace, so the next run would start it again.
            completed = {**progress.completed_ttl_jobs, ref: transaction.target.ttl_jobs[ref]}
            progress = replace(progress, completed_ttl_jobs=completed)
        case on.CanariesChanged(ref, canaries) if not isinstance(state, Restoring):  # They vouch for no input.
            progress = replace(progress, canaries={**progress.canaries, ref: canaries})
        case on.Wrote(uids, removed):
            inventory = {
                ref: entry._replace(uid=uids[ref]) if ref in uids else entry
                for ref, entry in state.record.inventory.items()
                if ref not in removed
            }
            return replace(state, record=replace(state.record, inventory=inventory))
    return (
        state
        if progress is transaction.progress
        else replace(state, transaction=replace(transaction, progress=progress))
    )


def _commit(state: Applying | Halted, event: on.Finished) -> Deployed:
    record, transaction = _noted(state, Outcome.APPLIED, event.message), state.transaction
    current = replace(transaction.target, pending_prune=transaction.target.pending_prune | event.pending_prune)
    failed_attempt = None if states_an_input(transaction.operation) else record.failed_attempt
    return _trimmed(Deployed(replace(record, current=current, failed_attempt=failed_attempt)))


def _undo(state: Restoring, event: on.RestoreFinished) -> Absent | Deployed | Paused:
    transaction = state.transaction
    record = replace(_noted(state, Outcome.RESTORED, None), failed_attempt=transaction.target.number)

    def keeping(info: RevisionInfo) -> RevisionInfo:
        return replace(
            info,
            retained=(info.retained | event.retained).intersection(record.inventory),
            pending_prune=info.pending_prune.intersection(record.inventory),
        )

    if paused := transaction.paused_before:
        back = Paused(record, replace(paused, target=keeping(paused.target)))
        return replace(back, record=_noted(back, Outcome.PAUSED, None))
    return Deployed(replace(record, current=keeping(record.current))) if record.current else Absent(record)


def _noted(state: Open, outcome: Outcome, message: str | None) -> Record:
    """Returns the record with this outcome in the transaction's line of history. With None, its message stays."""
    if is_removal(state.transaction):
        return state.record
    history = tuple(
        replace(entry, outcome=outcome, message=entry.message if message is None else message[:_LONGEST_MESSAGE])
        if entry.revision == state.transaction.target.number
        else entry
        for entry in state.record.history
    )
    return replace(state.record, history=history)
