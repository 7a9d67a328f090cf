"""planner diff"""

import click

from planner.cli.connection import Connection, cluster_options
from planner.cli.inputs import Inputs, input_options
from planner.cli.planning import accept_option, plan_documents, targets_option
from planner.cli.reviewing import Layout, layout_options, show
from planner.plan.settings import Settings


@click.command("diff")
@input_options
@cluster_options
@targets_option
@accept_option
@layout_options
def command(
    *, inputs: Inputs, connection: Connection, targets: dict[str, str], accept: tuple[str, ...], layout: Layout
) -> int:
    """Show what would change. Exits 1 if anything would, and 0 if not.

    \b
    Example:
      planner diff -f driver.yaml -f overrides.yaml
    """
    settings = Settings(accept=accept)
    with plan_documents(inputs.read(), inputs.options, connection, settings, targets, reviewing=True) as sites:
        plans = [(site.target, site.plan) for site in sites]
    show(plans, layout, with_phases=False)
    return int(any(plan.changes for _, plan in plans))
