"""A release's state and its history."""

from collections.abc import Iterator

from planner.cli.output.progress import STATE_COLOURS
from planner.cli.output.terminal import paint, printable
from planner.engine.status import Status
from planner.health.assess import has_health
from planner.health.verdict import Health
from planner.kube.objects import Manifest
from planner.reasons import Reason
from planner.release.record import HistoryEntry, Outcome, Record
from planner.wording import counted


def status_json(status: Status) -> Manifest:
    return {
        "release": status.release,
        "namespace": status.namespace,
        "state": status.state,
        "reason": status.reason,
        "message": status.message,
        "version": status.version,
        "revision": status.revision,
        "lastAttempt": status.last_attempt and _history_entry(status.last_attempt),
        "objects": [
            {
                "apiVersion": item.address.api_version,
                "kind": item.address.kind,
                "namespace": item.address.namespace or None,
                "name": item.address.name,
                "state": item.state,
                "reason": item.reason,
                "message": item.message,
            }
            for item in status.objects
        ],
    }


def status_lines(status: Status) -> Iterator[str]:
    facts = [
        f"namespace {status.namespace}" * bool(status.namespace),
        f"version {status.version}" * bool(status.version),
    ]
    facts.append(f"revision {status.revision}" * bool(status.revision))
    yield f"{paint(status.release, bold=True)} {printable('(' + ', '.join(filter(None, facts)) + ')')}"
    yield f"{paint(f'{status.state}:', STATE_COLOURS[status.state], bold=True)} {printable(status.message)}"
    shown = [
        o
        for o in status.objects
        if o.reason is not Reason.EXISTS and (has_health(o.address.ref) or o.state is not Health.READY)
    ]
    width = max((len(item.address.ref.id) for item in shown), default=0)
    for item in shown:
        state = paint(item.state.ljust(len(Health.PROGRESSING)), STATE_COLOURS[item.state])
        yield f"  {state}  {printable(item.address.ref.id.ljust(width))}  {printable(item.message)}"
    if shown and (others := len(status.objects) - len(shown)):
        yield paint(f"  and {counted(others, 'other object')}", dim=True)


def history_json(record: Record) -> Manifest:
    revisions = [_history_entry(entry) | {"current": entry.revision == record.revision} for entry in record.history]
    return {"release": record.name, "namespace": record.namespace, "revisions": revisions}


def _history_entry(entry: HistoryEntry) -> Manifest:
    return {
        "revision": entry.revision,
        "operation": entry.operation,
        "outcome": entry.outcome,
        "version": entry.version,
        "started": entry.started,
        "message": entry.message,
    }


def history_lines(record: Record) -> Iterator[str]:
    rows = [("REVISION", "STARTED", "OPERATION", "VERSION", "OUTCOME", "NOTE")]
    for entry in record.history:
        number = f"{entry.revision} (current)" if entry.revision == record.revision else str(entry.revision)
        outcome = "failed, restored" if entry.outcome is Outcome.RESTORED else entry.outcome
        rows.append((number, entry.started, entry.operation, entry.version or "-", outcome, entry.message))
    widths = [max(len(row[column]) for row in rows) for column in range(len(rows[0]))]
    for row in rows:
        yield printable("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())
