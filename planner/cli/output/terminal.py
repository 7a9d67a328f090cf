"""Printing to standard output and standard error, either of which may be full, closed or without a reader.

`say` prints progress and messages, which may be lost: a rollout must not end because nobody is listening.
`print_result` prints what a command was asked for, and raises `OutputError` if that cannot be written whole.
"""

import io
import os
import re
import select
import sys
import time
from contextlib import redirect_stdout, suppress
from typing import Any, TextIO

import click

from planner.errors import PlannerError

# Control characters and direction overrides could move the cursor or disguise a line. Characters of no width, and
# spaces that pass for the ordinary one, make two different values look the same.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\xa0\xad\u034f\u061c\u115f\u1160\u180e\u2000-\u200f\u2028-\u202f\u205f-\u206f\u3164"
    "\ud800-\udfff\ufeff\uffa0\U000e0000-\U000e01ef]"
)
# CI runners obey a line that starts with `::name::`, and `##[name]` or `##vso[name]` anywhere in one.
_CI_COMMAND = re.compile(r"^((?:[^\S\n]|\x1b\[[0-9;]*m)*+):(?=:.*::)|#(?=#(?i:vso|teamcity)?\[)", re.MULTILINE)


class OutputError(PlannerError):
    """Standard output did not take all that was written to it."""

    def __init__(self, cause: OSError) -> None:
        super().__init__(f"cannot write to standard output: {cause.strerror}")
        self.reader_left = isinstance(cause, BrokenPipeError)


def printable(text: str) -> str:
    """Returns `text` with each character that a terminal would act on or not show as an escape, such as `\\x1b`."""
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def inert(text: str) -> str:
    """Returns whole lines with nothing that a CI runner would obey. The escapes that it writes are JSON's too."""
    return _CI_COMMAND.sub(lambda match: r"\u0023" if match[1] is None else rf"{match[1]}\u003a", text)


def paint(text: str, colour: str | None = None, *, bold: bool = False, dim: bool = False) -> str:
    """Returns `text`, printable and in a colour. `say` and `print_result` drop the colour where it is not wanted."""
    return click.style(printable(text), fg=colour, bold=bold or None, dim=dim or None)


def print_result(result: str | bytes) -> None:
    """Prints what a command was asked for, or raises `OutputError`.

    Text, made by `paint` or `printable`, gets a line break. Bytes go out as they are, whatever the locale.
    """
    result = inert(result) if isinstance(result, str) else result
    click.echo(result, nl=isinstance(result, str), color=_wants_colour(sys.stdout))


def say(painted: str, *, err: bool = False) -> None:
    """Prints a line of progress or a message, made by `paint` or `printable`. It never fails."""
    with suppress(OutputError):
        click.echo(inert(painted), err=err, color=_wants_colour(sys.stderr if err else sys.stdout))


def clock_time() -> str:
    return time.strftime("%H:%M:%SZ", time.gmtime())


def print_warning(message: str) -> None:
    say(f"{paint('warning:', 'yellow', bold=True)} {redacted(message)}", err=True)


def print_error(message: str) -> None:
    say(f"{paint('error:', 'red', bold=True)} {redacted(message)}", err=True)


def redacted(message: str) -> str:
    """Returns a message that is printable, and has no plain credential even if it has passed no other redactor."""
    from planner.redact import Redactor  # Imported late: `--help` needs none of its patterns.

    return printable(Redactor().text(message))


def confirm(question: str) -> bool:
    """Asks a yes-or-no question on standard error, and returns the answer."""
    with redirect_stdout(sys.stderr):  # With `err=True`, some versions of click still prompt on standard output.
        return click.confirm(question)


def guard_streams() -> None:
    """Makes a failed write to `sys.stdout` raise `OutputError`, and one to `sys.stderr` do nothing.

    It replaces the streams, so that this also holds for what click and rich print. The new ones have no buffer,
    because Python flushes buffers as it exits, and changes the exit code to 120 if that fails.
    """
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if stream is None:
            # The descriptor is closed, and the next socket would get its number and our output. `os.open` takes the
            # lowest free number. Opened for reading, it refuses writes just as the closed one did.
            os.set_inheritable(os.open(os.devnull, os.O_RDONLY), True)
    sys.stdin = sys.stdin or io.TextIOWrapper(io.FileIO(0, closefd=False))
    sys.stdout = _text_stream(_RaisingWriter(1, "w", closefd=False), sys.stdout)
    sys.stderr = _text_stream(_SilentWriter(2, "w", closefd=False), sys.stderr)


class _RaisingWriter(io.FileIO):
    """Writes all of the data, or raises `OutputError`. A plain `FileIO` may write a part and report no error."""

    def write(self, data: Any, /) -> int:
        rest = memoryview(data)
        while rest:
            try:
                rest = rest[os.write(self.fileno(), rest) :]
            except BlockingIOError:  # The pipe is full for now, and another process has made it non-blocking.
                select.select([], [self], [])
            except OSError as error:
                raise OutputError(error) from error
        return len(data)


class _SilentWriter(_RaisingWriter):
    """Drops the data that it cannot write."""

    def write(self, data: Any, /) -> int:
        with suppress(OutputError):
            super().write(data)
        return len(data)


def _text_stream(writer: io.FileIO, original: TextIO | None) -> TextIO:
    encoding = original.encoding if original else None
    return io.TextIOWrapper(writer, encoding, errors="backslashreplace", write_through=True)


def is_read_live(output: str) -> bool:
    """Whether the result goes to a person's terminal. Some CI systems give a job a terminal, and keep all it shows."""
    return output == "text" and sys.stdout.isatty() and os.environ.get("CI", "").lower() in ("", "0", "false")


def _wants_colour(stream: TextIO) -> bool:
    return not os.environ.get("NO_COLOR") and (stream.isatty() or bool(os.environ.get("FORCE_COLOR")))
