"""planner diff"""

from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from planner.cli.connection import Connection, cluster_options
from planner.cli.inputs import Inputs, facts_option, input_options
from planner.cli.planning import accept_option, plan_documents, targets_option
from planner.cli.reviewing import Layout, layout_options, show
from planner.plan.settings import Settings
from planner.render.facts import Facts, read_facts
from planner.render.request import read_request

if TYPE_CHECKING:
    from planner.cli.output.review import Plans


@dataclass(frozen=True, slots=True)
class _Against:
    paths: tuple[str, ...]
    ref: str | None
    version: str | None
    facts_file: Path | None


@click.command("diff")
@input_options
@click.option(
    "--base",
    metavar="PATH",
    type=click.Path(allow_dash=True, readable=False),
    multiple=True,
    help="Compare with these files instead of a cluster. Repeatable.",
)
@click.option("--base-ref", metavar="GITREF", help="Compare with the same paths at this Git ref instead of a cluster.")
@click.option("--base-version", metavar="V", help="The base's version. Default: its own, or else --version.")
@facts_option
@cluster_options
@targets_option
@accept_option
@layout_options
def command(
    *,
    inputs: Inputs,
    base: tuple[str, ...],
    base_ref: str | None,
    base_version: str | None,
    facts_file: Path | None,
    connection: Connection,
    targets: dict[str, str],
    accept: tuple[str, ...],
    layout: Layout,
) -> int:
    """Show what would change. Exits 1 if anything would, and 0 if not.

    Where Argo CD or Flux applies the objects, it shows what that tool will do.

    \b
    Example:
      planner diff -f driver.yaml -f overrides.yaml
      planner diff -f driver/ --base-ref origin/main -o markdown
    """
    settings, against = Settings(accept=accept), _Against(base, base_ref, base_version, facts_file)
    _check_combination(inputs, against)
    plans: Plans
    if base or base_ref is not None:
        plans = _offline(inputs, against, settings)
    else:
        with plan_documents(inputs.read(), inputs.options, connection, settings, targets, reviewing=True) as sites:
            plans = [(site.target, site.plan) for site in sites]
    show(plans, layout, with_phases=False)
    return int(any(plan.changes for _, plan in plans))


def _check_combination(inputs: Inputs, against: _Against) -> None:
    if against.paths and against.ref is not None:
        raise click.UsageError("give --base or --base-ref, not both")
    if (against.version or against.facts_file) and not against.paths and against.ref is None:
        raise click.UsageError("--base-version and --facts need --base or --base-ref")
    if "-" in against.paths and "-" in inputs.files:
        raise click.UsageError("only one of -f and --base can read standard input")


def _offline(inputs: Inputs, against: _Against, settings: Settings) -> "Plans":
    from planner.render.sources.git_ref import Base, base_at
    from planner.survey.offline import offline_plans

    facts = read_facts(against.facts_file) if against.facts_file else Facts()
    given = Base(label=", ".join(against.paths), paths=against.paths, bundle=inputs.options.bundle)
    from_git = against.ref is not None and inputs.files
    with base_at(str(against.ref), inputs.files, given.bundle) if from_git else nullcontext(given) as base:
        remaining = tuple(file for file in inputs.files if file not in base.removed)
        request = read_request(replace(inputs, files=remaining or inputs.files).read(), inputs.options)
        earlier = base.request(request, inputs.options, against.version)
        return list(offline_plans(request, earlier, base.label, facts, settings))
