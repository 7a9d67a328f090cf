"""planner plan"""

from pathlib import Path

import click

from planner.cli.connection import cluster_options, targets_option
from planner.cli.inputs import gated_option, input_options, lookup_option
from planner.cli.output.terminal import printable, say
from planner.cli.planning import Chosen, settings_options, step_through_option
from planner.cli.reviewing import Layout, layout_options, show
from planner.engine.connection import Connection
from planner.engine.inputs import Inputs
from planner.plan.settings import Settings
from planner.render.sources.files import Purpose


@click.command("plan")
@input_options
@lookup_option
@gated_option
@cluster_options
@targets_option
@settings_options
@step_through_option
@layout_options
@click.option("--save", metavar="FILE", type=click.Path(path_type=Path), help="Also write it for `apply --plan`.")
def command(
    *,
    inputs: Inputs,
    connection: Connection,
    chosen: Chosen,
    step_through: bool,
    layout: Layout,
    save: Path | None,
) -> int:
    """Show what an apply would do: changes, phases, gates, node waves and blockers.

    Writes nothing to the cluster, and exits 0 even if there are blockers. For a gated release that Argo CD or Flux
    applies, it shows what that tool and planner's controller will do.

    \b
    Example:
      planner plan -f driver.yaml -f overrides.yaml
      planner plan -f driver/ -o markdown > comment.md
      planner plan -f driver/ --save plans/upgrade.yaml
    """
    from planner.engine.multicluster import open_input, plan_input
    from planner.engine.plan_file import check_destination, save_plan
    from planner.plan.pins import SECRETS_NOTE, secret_pins

    if save and step_through:
        raise click.UsageError("--step-through plans each hop when its turn comes, so its plan cannot be saved")
    if save:
        check_destination(save, inputs.paths)
    sources = inputs.read(Purpose.REVIEW)
    if step_through:
        from planner.engine.route import Route

        with open_input(sources, inputs.options, connection) as (cluster, request):
            route = Route(cluster, request, Settings(**chosen), connection)
            with route.plan(0) as first:
                foreseen, later = route.foresee(first)
        show([(each.target, each.plan) for each in foreseen], layout, with_phases=True, later=later)
        return 0
    if save:
        sources.require_values("a saved plan needs them: pass --lookup, and give sops a key")
    with plan_input(sources, inputs.options, connection, Settings(**chosen), reviews_gated=not save) as planned:
        plans = [(each.target, each.plan) for each in planned]
    if save:
        save_plan(save, plans, inputs, connection)
        has_secrets = any(secret_pins(plan) for _, plan in plans)
        say(printable(f"Saved to {save}.") + f" {SECRETS_NOTE}" * has_secrets, err=True)
    show(plans, layout, with_phases=True)
    return 0
