"""planner plan"""

from pathlib import Path

import click

from planner.cli.connection import Connection, cluster_options
from planner.cli.inputs import Inputs, input_options
from planner.cli.planning import plan_documents, settings_options, targets_option
from planner.cli.reviewing import Layout, layout_options, show
from planner.cli.saved_plans import save_plan
from planner.plan.saved import check_destination
from planner.plan.settings import Settings


@click.command("plan")
@input_options
@cluster_options
@targets_option
@settings_options
@layout_options
@click.option("--save", metavar="FILE", type=click.Path(path_type=Path), help="Also write it for `apply --plan`.")
def command(
    *,
    inputs: Inputs,
    connection: Connection,
    targets: dict[str, str],
    settings: Settings,
    layout: Layout,
    save: Path | None,
) -> int:
    """Show what an apply would do: changes, phases, gates, node waves and blockers.

    Writes nothing to the cluster, and exits 0 even if there are blockers.

    \b
    Example:
      planner plan -f driver.yaml -f overrides.yaml
      planner plan -f driver/ -o markdown > comment.md
      planner plan -f driver/ --save plans/upgrade.yaml
    """
    if save:
        check_destination(save, inputs.files)
    with plan_documents(inputs.read(), inputs.options, connection, settings, targets) as sites:
        if save:
            save_plan(save, sites, inputs, connection, targets)
        show([(site.target, site.plan) for site in sites], layout, with_phases=True)
    return 0
