"""planner restart"""

from dataclasses import replace

import click

from planner.cli.connection import cluster_options
from planner.cli.planning import Chosen, settings_options
from planner.cli.running import RunOptions, dry_run_option, namespace_option, run_operation, run_options
from planner.engine.connection import Connection
from planner.plan.settings import Settings


@click.command("restart")
@click.argument("release")
@click.argument("workloads", metavar="[KIND/NAME]...", nargs=-1)
@namespace_option
@cluster_options
@settings_options
@dry_run_option
@run_options
def command(
    *,
    release: str,
    workloads: tuple[str, ...],
    namespace: str | None,
    connection: Connection,
    chosen: Chosen,
    dry_run: bool,
    options: RunOptions,
) -> int:
    """Restart a release's pods with no change, as after a rotated password: all, or the named workloads'.

    \b
    Example:
      planner restart ibm-spectrum-scale-csi -n ibm-spectrum-scale-csi-driver
      planner restart isilon DaemonSet/isilon-node -n isilon
    """
    from planner.engine.command import restart_now
    from planner.engine.releases import workloads_named

    only = None
    if workloads:
        with connection.open() as cluster:
            only = workloads_named(cluster, release, namespace or cluster.default_namespace, workloads)

    return run_operation(
        release, namespace, replace(restart_now(), only=only), connection, Settings(**chosen), options, dry_run=dry_run
    )
