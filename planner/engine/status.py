"""`status`: a release's state, and the health of its objects, in one verdict."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from planner.cluster.client import Cluster
from planner.cluster.errors import Forbidden
from planner.cluster.lock import current_holder
from planner.diff.reconciler_inventory import find_release, usual_reconciler
from planner.diff.release_diff import LiveObjects
from planner.engine.health import ObjectStatus, Thresholds, judge_objects, judge_release, read_members
from planner.engine.load import locate, no_such_release
from planner.engine.ways_out import way_back
from planner.health.verdict import Health, worst_of
from planner.kube.objects import Address, Ref, annotations_of
from planner.reasons import Reason
from planner.redact import Redactor
from planner.release.model import Absent, Deployed, Halted, Open, Paused, ReleaseState, Restoring, in_force
from planner.release.names import lock_address
from planner.release.record import HistoryEntry, Record
from planner.release.state import command_for
from planner.render.gitops.marks import VERSION_MARK
from planner.wording import counted, listed


@dataclass(frozen=True, slots=True, kw_only=True)
class Status:
    release: str
    namespace: str
    state: Health
    reason: Reason
    message: str
    version: str | None
    revision: int | None  # The last one that was committed: 0 before the first, and None if another tool applies it.
    objects: tuple[ObjectStatus, ...]
    next_version: str | None = None  # That of an unfinished change, if it differs.
    last_attempt: HistoryEntry | None = None  # The last change that was tried, if it is not what runs.
    targets: tuple[str, ...] = ()  # The release's other clusters, which this says nothing about.


_DEFAULTS = Thresholds()


class _Verdict(NamedTuple):
    state: Health
    reason: Reason
    message: str


def read_status(cluster: Cluster, name: str, namespace: str | None, thresholds: Thresholds) -> Status:
    if loaded := locate(cluster, name, namespace):
        return status_of(cluster, loaded.state, thresholds)
    found = find_release(cluster, name, namespace)
    if not found:
        raise no_such_release(cluster, name, namespace)
    live = {Ref.of(manifest): manifest for manifest in found}
    objects = judge_objects(cluster, [Address.of(manifest) for manifest in found], live, (), thresholds)
    verdict, reconciler = _sum_up(objects), usual_reconciler(found)
    versions = sorted({annotations_of(manifest).get(VERSION_MARK, "") for manifest in found} - {""})
    return Status(
        release=name,
        namespace=namespace or next((ref.namespace for ref in live if ref.namespace), ""),
        state=verdict.state,
        reason=verdict.reason,
        message=f"{verdict.message} (applied by {reconciler.tool})" if reconciler else verdict.message,
        version=", ".join(versions) or None,
        revision=None,
        objects=tuple(objects),
    )


def redacted_history(record: Record, redactor: Redactor) -> Record:
    """An earlier planner may have stored a credential in a message."""
    return replace(record, history=tuple(map(redactor.message, record.history)))


def status_of(
    cluster: Cluster, state: ReleaseState, thresholds: Thresholds = _DEFAULTS, known: LiveObjects | None = None
) -> Status:
    """`known` has objects that were read or written a moment ago."""
    record, info = state.record, in_force(state)
    live = read_members(cluster, state, known)
    objects = judge_release(cluster, state, live, thresholds)
    verdict, attempt = _sum_up(objects), record.history_entry(record.failed_attempt)
    if isinstance(state, Absent):
        verdict = _Verdict(
            Health.FAILED, Reason.NEVER_APPLIED, "nothing is installed: the first apply failed and was undone"
        )
    elif isinstance(state, Deployed):
        if state.pending_prune and verdict.state is Health.READY:
            waiting = listed([str(ref) for ref in sorted(state.pending_prune)], 3)
            verdict = _Verdict(
                Health.PROGRESSING, Reason.PRUNE_PENDING, f"still to be pruned: {waiting}; run `planner apply`"
            )
    else:
        verdict = _with_unfinished(cluster, state, verdict)
        attempt = attempt if isinstance(state, Paused) else None
        attempt = attempt or record.history_entry(info.number if info.number != record.revision else None)
    is_restored = attempt is not None and attempt.revision == record.failed_attempt and not isinstance(state, Absent)
    note = (
        f". The last {attempt.operation}, revision {attempt.revision}, failed and is not what runs"
        if attempt and is_restored
        else ""
    )
    return Status(
        release=record.name,
        namespace=record.namespace,
        state=verdict.state,
        reason=verdict.reason,
        message=verdict.message + note,
        version=(record.current or info).version,
        next_version=info.version if record.current and info.version != record.version else None,
        revision=record.revision,
        objects=tuple(objects),
        last_attempt=attempt and Redactor(live.values(), info.rules.secret_env).message(attempt),
        targets=(record.current or info).rules.targets,
    )


def _sum_up(objects: Sequence[ObjectStatus]) -> _Verdict:
    state = worst_of({each.state for each in objects})
    if state is Health.READY:
        return _Verdict(state, Reason.HEALTHY, f"{counted(len(objects), 'object')}, all ready")
    worst = sorted((each for each in objects if each.state is state), key=lambda each: each.reason is Reason.MISSING)
    more = f" (and {counted(len(worst) - 1, 'other object')})" if len(worst) > 1 else ""
    return _Verdict(state, worst[0].reason, f"{worst[0].address.ref}: {worst[0].message}{more}")


def _with_unfinished(cluster: Cluster, state: Open, objects: _Verdict) -> _Verdict:
    """Returns the verdict on the objects, with what keeps the transaction open and how to go on."""
    transaction, record = state.transaction, state.record
    what, again = f"the {transaction.operation}", f"run `planner {command_for(transaction)}` again to go on"
    if transaction.target.version not in (None, record.version):
        what += f" {'to' if record.current else 'of'} {transaction.target.version}"
    what = f"the restore after {what}" if isinstance(state, Restoring) else what
    holder = None
    if isinstance(state, Paused):
        reason, note = Reason.PAUSED, f"{what} is paused on request; {again}"
    elif isinstance(state, Halted) and state.edited:
        note = f"{what} halted, and someone has since changed {state.edited}; `planner apply` what should run"
        reason = Reason.EDITED_AFTER_HALT
    elif isinstance(state, Halted):
        if state.has_failed_check and objects.state is not Health.FAILED:
            objects = _Verdict(
                Health.FAILED, Reason.UNHEALTHY, f"{state.cause}, and no run has passed that check since"
            )
        reason, note = Reason.HALTED, f"{what} halted; {again}, or give it up with `{way_back(cluster, state)}`"
    elif holder := _holder(cluster, record):
        reason, note = Reason.RUN_UNDER_WAY, f"{what} is under way, by {holder}; if that has stopped, {again}"
    else:
        reason, note = Reason.INTERRUPTED, f"{what} was interrupted; {again}"
    message = note if objects.state is Health.READY else f"{objects.message}. {note[0].upper()}{note[1:]}"
    # While a run holds the lock, it alone decides whether the change has failed.
    return _Verdict(
        Health.FAILED if objects.state is Health.FAILED and not holder else Health.PROGRESSING, reason, message
    )


def _holder(cluster: Cluster, record: Record) -> str | None:
    try:
        return current_holder(cluster, lock_address(record.name, record.namespace))
    except Forbidden:
        return "a run whose lock these credentials cannot read"
