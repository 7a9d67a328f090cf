"""planner plan"""

import click

from planner.cli.connection import Connection, cluster_options
from planner.cli.inputs import Inputs, input_options
from planner.cli.planning import plan_documents, settings_options, targets_option
from planner.cli.reviewing import Layout, layout_options, show
from planner.plan.settings import Settings


@click.command("plan")
@input_options
@cluster_options
@targets_option
@settings_options
@layout_options
def command(
    *, inputs: Inputs, connection: Connection, targets: dict[str, str], settings: Settings, layout: Layout
) -> int:
    """Show what an apply would do: changes, phases, gates, node waves and blockers.

    Writes nothing to the cluster, and exits 0 even if there are blockers.

    \b
    Example:
      planner plan -f driver.yaml -f overrides.yaml
      planner plan -f driver/ -o markdown > comment.md
    """
    with plan_documents(inputs.read(), inputs.options, connection, settings, targets) as sites:
        show([(site.target, site.plan) for site in sites], layout, with_phases=True)
    return 0
