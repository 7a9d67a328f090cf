"""A run's events: as JSON lines, as plain lines for CI, or live on a terminal."""

import json
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from planner.cli.output.terminal import clock_time, inert, paint, printable, say
from planner.events import Emit, Event, EventType
from planner.health.verdict import Health
from planner.kube.objects import Ref

STATE_COLOURS = {Health.READY: "green", Health.PROGRESSING: "yellow", Health.FAILED: "red"}
_QUIET_FOR = 1.0  # Between two lines on what one object waits for.
_REPEAT_AFTER = 60.0  # CI takes a long silence for a hang.
_MOST_ROWS = 12
_BAR = 20


@contextmanager
def progress_printer(output: str) -> Iterator[Emit]:
    if output == "json":
        yield _calmed(_print_json)
    elif sys.stderr.isatty():
        with _live() as emit:
            yield emit
    else:
        yield _calmed(_print_line)


def _calmed(emit: Emit) -> Emit:
    """Gates say what they wait for many times a second; a log needs each reason once."""
    said: dict[Ref | None, tuple[str, float]] = {}
    lock = threading.Lock()

    def calm(event: Event) -> None:
        with lock:
            if event.type is EventType.WAITING:
                message, at = said.get(event.ref, ("", -_REPEAT_AFTER))
                if time.monotonic() - at < (_REPEAT_AFTER if message == event.message else _QUIET_FOR):
                    return
                said[event.ref] = event.message, time.monotonic()
            emit(event)

    return calm


def _print_json(event: Event) -> None:
    ref = event.ref
    optional = {
        "object": ref and {"kind": ref.kind, "namespace": ref.namespace or None, "name": ref.name},
        "nodes": event.nodes,
        "progress": event.progress and {"done": event.progress[0], "total": event.progress[1]},
        "cause": event.cause,
        "details": event.details,
        "cluster": event.cluster,
    }
    line = {
        "state": event.state,
        "message": f"{ref}: {event.message}" if ref else event.message,
        "event": event.type,
        "reason": event.reason,
        "time": datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z"),
    }
    say(json.dumps(line | {key: value for key, value in optional.items() if value}))


def _print_line(event: Event) -> None:
    if event.type is EventType.RESULT:
        say(_line(event))
    else:
        say(f"{paint(clock_time(), dim=True)} {_line(event)}", err=True)


def _line(event: Event) -> str:
    subject = f"{event.ref.kind} {event.ref.name}" if event.ref else ""
    text = f"{subject}: {event.message}" if subject else event.message
    match event.type:
        case EventType.RESULT:
            head = paint(f"{event.state}:", STATE_COLOURS[event.state], bold=True)
            return "\n".join([f"{head} {printable(text)}", *(f"  {printable(line)}" for line in event.details)])
        case EventType.PHASE:
            return paint(f"phase {text}", bold=True)
        case EventType.NOTE:
            return paint(text, "yellow")
        case EventType.WARNING:
            return f"  {paint('warning:', 'yellow', bold=True)} {printable(text)}"
        case EventType.WROTE:
            return printable(f"  {subject} {event.message}")
        case EventType.PASSED:
            return f"  {paint('ok', 'green')} {printable(text)}"
    return paint(f"  {text}", dim=event.type is EventType.WAITING)


@contextmanager
def _live() -> Iterator[Emit]:
    """What is done scrolls by; what is awaited stays at the bottom and changes in place."""
    from rich.console import Console, Group
    from rich.live import Live
    from rich.spinner import Spinner
    from rich.text import Text

    console = Console(stderr=True, highlight=False)
    waits: dict[Ref | None, Spinner] = {}
    lock = threading.Lock()

    def rows() -> Group:
        return Group(*list(waits.values())[:_MOST_ROWS])

    live = Live(console=console, get_renderable=rows, transient=True, refresh_per_second=8, redirect_stdout=False)

    def emit(event: Event) -> None:
        with lock:
            waits.pop(None, None)
            if event.type is EventType.WAITING:
                live.start()
                text = Text(_bar(event.progress), style="cyan").append(Text.from_ansi(_line(event)))
                waits.setdefault(event.ref, Spinner("dots")).update(text=text)
                return
            if event.type in (EventType.RESULT, EventType.NOTE):
                waits.clear()
            elif event.type not in (EventType.NODES, EventType.CHECK):
                waits.pop(event.ref, None)
            if event.type is EventType.RESULT:
                live.stop()
                _print_line(event)
            else:
                console.print(Text.from_ansi(inert(_line(event))), soft_wrap=True)

    try:
        yield emit
    finally:
        live.stop()


def _bar(progress: tuple[int, int] | None) -> str:
    if not progress or not progress[1]:
        return ""
    filled = _BAR * progress[0] // progress[1]
    return "█" * filled + "░" * (_BAR - filled)
