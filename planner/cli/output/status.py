"""A release's state and its history."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from planner.cli.output.progress import STATE_COLOURS
from planner.cli.output.terminal import paint, printable
from planner.engine.releases import Listed
from planner.engine.status import Status
from planner.health.assess import has_health
from planner.health.verdict import Health
from planner.kube.objects import Manifest
from planner.reasons import Reason
from planner.release.record import HistoryEntry, Outcome, Record
from planner.wording import counted, duration, shortened


def status_json(status: Status) -> Manifest:
    return {
        "release": status.release,
        "namespace": status.namespace,
        "state": status.state,
        "reason": status.reason,
        "message": status.message,
        "version": status.version,
        "nextVersion": status.next_version,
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
        f"version {_versions(status)}" * bool(status.version),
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
        **{key: value or None for key, value in entry.author._asdict().items()},
    }


def history_lines(record: Record) -> Iterator[str]:
    rows = [("REVISION", "STARTED", "USER", "COMMIT", "OPERATION", "VERSION", "OUTCOME", "NOTE")]
    for entry in record.history:
        number = f"{entry.revision} (current)" if entry.revision == record.revision else str(entry.revision)
        outcome = "failed, restored" if entry.outcome is Outcome.RESTORED else entry.outcome
        user, commit, note = entry.author
        commit = commit[:8] + "-dirty" * commit.endswith("-dirty")
        said = "; ".join(filter(None, (note and f'"{note}"', entry.message)))
        rows.append(
            (number, entry.started, user or "-", commit or "-", entry.operation, entry.version or "-", outcome, said)
        )
    return _table(rows)


def list_json(releases: Sequence[Listed]) -> Manifest:
    def item(each: Listed) -> Manifest:
        known = status_json(each.status) if each.status else {"message": each.problem}
        keys = ("state", "reason", "message", "version", "nextVersion", "revision")
        identity = {"release": each.name, "namespace": each.namespace}
        return identity | {key: known.get(key) for key in keys} | {"updated": each.updated}

    return {"releases": list(map(item, releases))}


def list_lines(releases: Sequence[Listed], now: float) -> Iterator[str]:
    rows = [("NAMESPACE", "RELEASE", "STATE", "VERSION", "REVISION", "AGE", "")]
    for each in releases:
        if (status := each.status) is None:
            rows.append((each.namespace, each.name, "unknown", "-", "-", "-", each.problem))
            continue
        age = duration(max(0, round(now - datetime.fromisoformat(each.updated).timestamp()))) if each.updated else "-"
        is_plain = status.state is Health.READY and not status.last_attempt
        why = "" if is_plain else shortened(status.message, 100)
        rows.append((each.namespace, each.name, status.state, _versions(status) or "-", str(status.revision), age, why))
    return _table(rows)


def _versions(status: Status) -> str:
    return " -> ".join(filter(None, (status.version, status.next_version)))


def _table(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """A line break in a cell must not pass for another row."""
    widths = [max(len(row[column]) for row in rows) for column in range(len(rows[0]))]
    for row in rows:
        line = "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True))
        yield printable(line.rstrip().replace("\n", "\\n"))
