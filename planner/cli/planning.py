"""The options that shape a plan, and the way from input files to one."""

import functools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar

import click

from planner.cli.connection import Connection, pairs
from planner.documents.document import Document
from planner.errors import PlannerError
from planner.plan.settings import Settings
from planner.render.request import RenderOptions, read_request

if TYPE_CHECKING:
    from planner.survey.sites import Site

T = TypeVar("T")

_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_PART = r"(\d+(?:\.\d+)?)(ms|s|m|h)"


class Duration(click.ParamType[float]):
    name = "duration"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        text = "0s" if str(value) == "0" else str(value)
        if not re.fullmatch(f"({_PART})+", text):
            self.fail(f"{value!r} is not a duration; write it with a unit, such as 30s, 2m or 1h30m", param, ctx)
        return float(sum(float(number) * _UNITS[unit] for number, unit in re.findall(_PART, text)))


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
targets_option = click.option(
    "--cluster",
    "targets",
    metavar="ID=CONTEXT",
    multiple=True,
    callback=pairs,
    help="The kubeconfig context of a replication target. Repeatable.",
)
_OPTIONS = (
    accept_option,
    timeout_option,
    grace_option,
    click.option("--soak", type=Duration(), help="How long the canary must stay healthy. Default: 10s."),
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
    """Adds the options, and passes them to the command as `settings`."""

    @functools.wraps(command)
    def with_settings(*arguments: Any, rollout: str, on_failure: str, **given: Any) -> T:
        names = ("accept", "timeout", "grace", "soak", "pause_after_canary", "nodes")
        chosen = {name: value for name in names if (value := given.pop(name)) is not None}
        settings = Settings(native=rollout == "native", restore=on_failure == "restore", **chosen)
        if settings.native and (settings.pause_after_canary or settings.nodes):
            raise click.UsageError("--rollout native cannot stop part-way; leave out --pause-after-canary and --nodes")
        return command(*arguments, settings=settings, **given)

    return functools.reduce(lambda decorated, option: option(decorated), reversed(_OPTIONS), with_settings)


@contextmanager
def plan_documents(
    documents: Sequence[Document],
    options: RenderOptions,
    connection: Connection,
    settings: Settings,
    targets: Mapping[str, str],
    *,
    reviewing: bool = False,
) -> Iterator[list["Site"]]:
    """One planned site for each of the release's clusters, the source first. They stay connected for the block."""
    from planner.survey.goals import applying
    from planner.survey.sites import Routes, planned_sites

    options = replace(options, resolve=tuple(connection.resolve.items()))
    try:
        cluster = connection.open()
    except PlannerError:
        read_request(documents, replace(options, default_namespace="default"))  # A fault in the input comes first.
        raise
    with cluster:
        request = read_request(documents, replace(options, default_namespace=cluster.default_namespace))
        routes = Routes(kubeconfig=connection.kubeconfig, contexts=targets, resolve=connection.resolve)
        with planned_sites(cluster, applying(request), settings, routes, reviewing=reviewing) as sites:
            yield sites
