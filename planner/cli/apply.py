"""planner apply"""

from pathlib import Path

import click

from planner.cli.connection import Connection, cluster_options
from planner.cli.inputs import Inputs, input_options
from planner.cli.planning import plan_documents, settings_options, targets_option
from planner.cli.running import Manner, carry_out, manner_options
from planner.plan.settings import Settings


@click.command("apply")
@input_options
@click.option("--plan", metavar="FILE", type=click.Path(path_type=Path), help="Do exactly this saved plan, or refuse.")
@click.option(
    "--from-cluster", metavar="KIND/NAME", help="Read the custom resource and its overrides from the cluster."
)
@click.option("--watch", is_flag=True, help="Keep running, and apply again on every change. Needs --yes.")
@cluster_options
@targets_option
@settings_options
@manner_options
def command(
    *,
    inputs: Inputs,
    plan: Path | None,
    from_cluster: str | None,
    watch: bool,
    connection: Connection,
    targets: dict[str, str],
    settings: Settings,
    manner: Manner,
) -> int:
    """Install or upgrade a release, phase by phase, with health gates.

    After any interruption, the same command finishes the job.

    \b
    Example:
      planner apply -f driver.yaml -f overrides.yaml
      helm template app ./chart | planner apply -f - --release app --yes
      planner apply --plan plans/upgrade.yaml --yes
      planner apply --from-cluster cso/ibm-spectrum-scale-csi --watch --yes
    """
    if plan and (from_cluster or watch):
        raise click.UsageError("--plan applies one saved plan once; leave out --from-cluster and --watch")
    if plan:
        from planner.cli.saved_plans import apply_saved

        return apply_saved(plan, inputs, connection, targets, settings, manner)
    if watch and (not manner.yes or settings.pause_after_canary or settings.nodes):
        raise click.UsageError("--watch runs unattended: pass --yes, and leave out --pause-after-canary and --nodes")
    if from_cluster or watch:
        from planner.cli.following import apply_from

        return apply_from(from_cluster, inputs, connection, settings, targets, manner, watch=watch)
    with plan_documents(inputs.read(), inputs.options, connection, settings, targets) as sites:
        return carry_out(sites, manner)
