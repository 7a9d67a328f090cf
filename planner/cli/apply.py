"""planner apply"""

from dataclasses import replace
from pathlib import Path

import click

from planner.cli.connection import cluster_options, targets_option
from planner.cli.inputs import gated_option, input_options, lookup_option
from planner.cli.planning import Chosen, settings_options, step_through_option
from planner.cli.running import RunOptions, metrics_option, run_options, show_and_run, show_and_step, terminal_runtime
from planner.engine.connection import Connection
from planner.engine.inputs import Inputs
from planner.plan.settings import Settings
from planner.render.sources.files import Purpose


@click.command("apply")
@input_options
@lookup_option
@gated_option
@click.option("--plan", metavar="FILE", type=click.Path(path_type=Path), help="Do exactly this saved plan, or refuse.")
@click.option(
    "--from-cluster", metavar="KIND/NAME", help="Read the custom resource and its overrides from the cluster."
)
@click.option("--watch", is_flag=True, help="Keep running, and apply again on every change. Needs --yes.")
@step_through_option
@metrics_option
@cluster_options
@targets_option
@settings_options
@run_options
def command(
    *,
    inputs: Inputs,
    plan: Path | None,
    from_cluster: str | None,
    watch: bool,
    step_through: bool,
    metrics_addr: tuple[str, int] | None,
    connection: Connection,
    chosen: Chosen,
    options: RunOptions,
) -> int:
    """Install or upgrade a release, phase by phase, with health gates.

    After any interruption, the same command finishes the job.

    \b
    Example:
      planner apply -f driver.yaml -f overrides.yaml
      planner apply --chart ./chart --values prod.yaml --release app
      planner apply -f driver.yaml --step-through
      planner apply --plan plans/upgrade.yaml --yes
      planner apply --from-cluster cso/ibm-spectrum-scale-csi --watch --yes
    """
    if plan and (from_cluster or watch):
        raise click.UsageError("--plan applies one saved plan once; leave out --from-cluster and --watch")
    if watch and (not options.yes or chosen.get("pause_after_canary") or chosen.get("nodes")):
        raise click.UsageError("--watch runs unattended: pass --yes, and leave out --pause-after-canary and --nodes")
    if step_through and (plan or watch):
        raise click.UsageError("--step-through plans each hop when its turn comes; leave out --plan and --watch")
    if metrics_addr and not watch:
        raise click.UsageError("--metrics-addr is for a run that lasts; pass --watch, or leave it out")
    settings, approval = Settings(**chosen), None
    if plan:
        from planner.engine.plan_file import open_plan

        inputs, connection, settings, approval = open_plan(plan, inputs, connection, chosen)
    options = replace(options, paths=inputs.paths)
    if watch:
        return _watch(from_cluster, inputs, connection, settings, options, metrics_addr)
    if from_cluster:
        from planner.engine.live_inputs import read_from_cluster

        sources, render_options = read_from_cluster(from_cluster, inputs, connection)
    else:
        sources, render_options = inputs.read(Purpose.APPLY), inputs.options
    from planner.engine.multicluster import open_input, plan_input

    if step_through:
        from planner.engine.route import Route

        with open_input(sources, render_options, connection) as (cluster, request):
            return show_and_step(Route(cluster, request, settings, connection), options)
    with plan_input(sources, render_options, connection, settings) as plans:
        return show_and_run(plans, options, approval)


def _watch(
    reference: str | None,
    inputs: Inputs,
    connection: Connection,
    settings: Settings,
    options: RunOptions,
    metrics_addr: tuple[str, int] | None,
) -> int:
    from planner.engine.live_inputs import watch
    from planner.engine.metrics import serving

    with terminal_runtime(options) as runtime, serving(metrics_addr) as metrics:
        try:
            watch(reference, inputs, connection, settings, metrics.observing(runtime, has_release=True))
        except KeyboardInterrupt:  # It came between two changes.
            return 0
    return 3
