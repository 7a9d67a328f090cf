"""The options that shape a plan."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import click
from click.core import ParameterSource

from planner.kube.quantity import parse_duration

T = TypeVar("T")

# The options that set a boolean field of `Settings`, with that field and the choice that makes it true.
_CHOICES = {"rollout": ("native", "native"), "on_failure": ("restore", "restore")}
Chosen = dict[str, Any]


class Duration(click.ParamType[float]):
    name = "duration"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        if (seconds := parse_duration(str(value))) is None:
            self.fail(f"{value!r} is not a duration; write it with a unit, such as 30s, 2m or 1h30m", param, ctx)
        return seconds


def _positive(_context: click.Context, _option: click.Parameter, seconds: float | None) -> float | None:
    if seconds == 0:
        raise click.BadParameter("it must be more than 0")
    return seconds


accept_option = click.option(
    "--accept", metavar="ID", multiple=True, help="Waive the blocker with this id. Repeatable; globs are allowed."
)
timeout_option = click.option(
    "--timeout", type=Duration(), callback=_positive, help="How long a gate waits with no progress. Default: 10m."
)
grace_option = click.option(
    "--grace", type=Duration(), help="How long a crash loop or pull error may last before it is a failure. Default: 2m."
)
_OPTIONS = (
    accept_option,
    timeout_option,
    grace_option,
    click.option(
        "--soak",
        type=Duration(),
        help="How long new pods must stay healthy. Default: 10s; for a canary, as long as its probes need to fail.",
    ),
    click.option(
        "--check-command",
        metavar="CMD",
        help="A shell command that tests each canary, with PLANNER_NODE, PLANNER_POD and PLANNER_RELEASE set.",
    ),
    click.option("--pause-after-canary", is_flag=True, help="Stop once the canary has passed; a later run goes on."),
    click.option(
        "--nodes", metavar="SELECTOR", help="Roll only the nodes with these labels; a later run does the rest."
    ),
    click.option(
        "--rollout",
        type=click.Choice(["node-by-node", "native"]),
        default="node-by-node",
        help="native leaves DaemonSets to their controller: no canary, and no storage gates.",
    ),
    click.option(
        "--on-failure",
        type=click.Choice(["restore", "halt"]),
        default="restore",
        show_default=True,
        help="What to do when the new pods are bad.",
    ),
)


def settings_options(command: Callable[..., T]) -> Callable[..., T]:
    """Adds the options, and passes them to the command as `chosen`: the fields of `Settings` that the user has set."""

    @functools.wraps(command)
    def with_settings(*arguments: Any, **given: Any) -> T:
        source, chosen = click.get_current_context().get_parameter_source, {}
        for option in ("accept", "timeout", "grace", "soak", "check_command", "pause_after_canary", "nodes", *_CHOICES):
            value = given.pop(option)
            if source(option) is not ParameterSource.DEFAULT:
                name, choice = _CHOICES.get(option, (option, None))
                chosen[name] = value if choice is None else value == choice
        return command(*arguments, chosen=chosen, **given)

    return functools.reduce(lambda decorated, option: option(decorated), reversed(_OPTIONS), with_settings)


step_through_option = click.option(
    "--step-through", is_flag=True, help="Go through each version that the bundle's upgrade path names, as a revision."
)
