"""A release's state and its history."""

from collections.abc import Iterator, Sequence

from planner.cli.output.progress import STATE_COLOURS
from planner.cli.output.terminal import paint, printable
from planner.health.assess import has_health
from planner.health.verdict import Health
from planner.kube.objects import Manifest
from planner.release.record import Outcome, Record
from planner.release.revisions import Summary
from planner.survey.status import Status
from planner.wording import counted


def status_json(status: Status) -> Manifest:
    return {
        "release": status.release,
        "namespace": status.namespace,
        "state": status.state,
        "message": status.message,
        "version": status.version,
        "revision": status.revision,
        "objects": [
            {
                "apiVersion": item.address.api_version,
                "kind": item.address.kind,
                "namespace": item.address.namespace or None,
                "name": item.address.name,
                "state": item.state,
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
        if o.message != "exists" and (has_health(o.address.ref) or o.state is not Health.READY)
    ]
    width = max((len(item.address.ref.id) for item in shown), default=0)
    for item in shown:
        state = paint(item.state.ljust(len(Health.PROGRESSING)), STATE_COLOURS[item.state])
        yield f"  {state}  {printable(item.address.ref.id.ljust(width))}  {printable(item.message)}"
    if shown and (others := len(status.objects) - len(shown)):
        yield paint(f"  and {counted(others, 'other object')}", dim=True)


def history_json(record: Record, history: Sequence[Summary]) -> Manifest:
    return {
        "release": record.name,
        "namespace": record.namespace,
        "revisions": [
            {
                "revision": summary.number,
                "operation": summary.operation,
                "outcome": summary.outcome,
                "version": summary.version,
                "started": summary.started,
                "message": summary.message,
                "current": summary.number == record.revision,
            }
            for summary in history
        ],
    }


def history_lines(record: Record, history: Sequence[Summary]) -> Iterator[str]:
    rows = [("REVISION", "STARTED", "OPERATION", "VERSION", "OUTCOME", "NOTE")]
    for summary in history:
        number = f"{summary.number} (current)" if summary.number == record.revision else str(summary.number)
        outcome = "failed, restored" if summary.outcome is Outcome.RESTORED else summary.outcome
        rows.append((number, summary.started, summary.operation, summary.version or "-", outcome, summary.message))
    widths = [max(len(row[column]) for row in rows) for column in range(len(rows[0]))]
    for row in rows:
        yield printable("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())
