"""planner rollout"""

from collections.abc import Callable
from typing import Any

import click

from planner.cli.connection import cluster_options
from planner.cli.running import RunOptions, output_option, terminal_runtime
from planner.engine.connection import Connection
from planner.engine.controller import steering
from planner.health.verdict import Health


@click.group("rollout")
def command() -> None:
    """Follow or steer a NodeRollout, by which the controller gates a DaemonSet.

    \b
    Example:
      planner rollout status plugin -n storage
    """


def _subcommand(function: Callable[..., Any]) -> click.Command:
    namespace = click.option("-n", "--namespace", metavar="NAMESPACE", help="Default: the context's.")
    return command.command()(click.argument("name")(namespace(cluster_options(output_option(function)))))


@_subcommand
@click.option("--watch/--no-watch", default=True, show_default=True, help="Wait until it is Ready, Stalled or paused.")
def status(*, name: str, namespace: str | None, connection: Connection, output: str, watch: bool) -> int:
    """Show its progress. Exits 1 unless it is Ready.

    \b
    Example:
      planner rollout status plugin -n storage
    """
    with terminal_runtime(_printing(output)) as runtime, connection.open() as cluster:
        report = steering.follow(cluster, steering.find_rollout(cluster, name, namespace), runtime, waits=watch)
    return 0 if report.state is Health.READY else 1


@_subcommand
def pause(**given: Any) -> None:
    """Replace no further pod until it is resumed, whatever is committed meanwhile.

    \b
    Example:
      planner rollout pause plugin -n storage
    """
    _steer(steering.pause, **given)


@_subcommand
def resume(**given: Any) -> None:
    """End a pause. This also promotes a canary that has passed.

    \b
    Example:
      planner rollout resume plugin -n storage
    """
    _steer(steering.resume, **given)


@_subcommand
def abort(**given: Any) -> None:
    """Halt it as Stalled. That ends Argo CD's or Flux's wait, so that a revert can land.

    \b
    Example:
      planner rollout abort plugin -n storage
    """
    _steer(steering.abort, **given)


@_subcommand
def retry(**given: Any) -> None:
    """Try a halted template again, with new pods in place of those that failed.

    \b
    Example:
      planner rollout retry plugin -n storage
    """
    _steer(steering.retry, **given)


def _printing(output: str) -> RunOptions:
    return RunOptions(yes=True, output=output, show_logs=False)


def _steer(how: steering.Steer, *, name: str, namespace: str | None, connection: Connection, output: str) -> None:
    with terminal_runtime(_printing(output)) as runtime, connection.open() as cluster:
        steering.steer(cluster, name, namespace, how, runtime)
