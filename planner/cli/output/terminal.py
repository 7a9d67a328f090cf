"""Printing that keeps users' text as text."""

import os
import re
import sys

import click

# Control characters and direction overrides could move the cursor or disguise a line.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def paint(text: str, colour: str | None = None, *, bold: bool = False, dim: bool = False) -> str:
    """Printable text in a colour, which `say` drops where it does not belong."""
    return click.style(printable(text), fg=colour, bold=bold or None, dim=dim or None)


def say(painted: str, *, err: bool = False) -> None:
    """Prints text made by `paint` or `printable`. Honours NO_COLOR and FORCE_COLOR."""
    on_terminal = (sys.stderr if err else sys.stdout).isatty()
    colour = not os.environ.get("NO_COLOR") and (on_terminal or bool(os.environ.get("FORCE_COLOR")))
    click.echo(painted, err=err, color=colour)


def print_warning(message: str) -> None:
    say(f"{paint('warning:', 'yellow', bold=True)} {printable(message)}", err=True)


def print_error(message: str) -> None:
    say(f"{paint('error:', 'red', bold=True)} {printable(message)}", err=True)
