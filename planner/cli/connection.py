"""The options by which commands reach a cluster."""

import functools
import ipaddress
from collections.abc import Callable
from typing import Any, TypeVar

import click

from planner.cli.output.terminal import clock_time, paint, say
from planner.engine.connection import Connection

T = TypeVar("T")


def pairs(_context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    """Reads a repeatable NAME=VALUE option."""
    split = [text.partition("=") for text in given]
    for text, (name, _, value) in zip(given, split, strict=True):
        if not name or not value:
            raise click.BadParameter(f"{text!r} is not of the form {option.metavar}")
    return {name: value for name, _, value in split}


def _addresses(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    resolved = pairs(context, option, given)
    try:
        return {host.lower(): str(ipaddress.ip_address(address.strip("[]"))) for host, address in resolved.items()}
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


resolve_option = click.option(
    "--resolve",
    metavar="HOST=IP",
    multiple=True,
    callback=_addresses,
    help="The address of an API server's name; TLS is still checked against the name. Repeatable.",
)


def _log_requests(_context: click.Context, _option: click.Parameter, is_verbose: bool) -> None:
    if not is_verbose:
        return
    import logging

    class Printer(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            say(paint(f"{clock_time()} {record.getMessage()}", dim=True), err=True)

    logger = logging.getLogger("planner.requests")
    logger.handlers, logger.propagate = [Printer()], False
    logger.setLevel(logging.DEBUG)


def cluster_options(command: Callable[..., T]) -> Callable[..., T]:
    """Adds the options, and passes them to the command as `connection`, with those of `targets_option`."""

    @click.option("--kubeconfig", metavar="FILE", type=click.Path(), help="Default: KUBECONFIG, as kubectl.")
    @click.option("--context", metavar="NAME", help="The kubeconfig's context. Default: its current one.")
    @resolve_option
    @click.option(
        "-v", "--verbose", is_flag=True, expose_value=False, callback=_log_requests, help="Print each API request."
    )
    @functools.wraps(command)
    def with_connection(
        *arguments: Any, kubeconfig: str | None, context: str | None, resolve: dict[str, str], **given: Any
    ) -> T:
        return command(
            *arguments, connection=Connection(kubeconfig, context, resolve, given.pop("targets", {})), **given
        )

    return with_connection


targets_option = click.option(
    "--cluster",
    "targets",
    metavar="ID=CONTEXT",
    multiple=True,
    callback=pairs,
    help="The kubeconfig context of a target cluster. Repeatable.",
)
