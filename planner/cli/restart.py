"""planner restart"""

import click

from planner.cli.connection import cluster_options
from planner.cli.planning import Chosen, settings_options
from planner.cli.running import RunOptions, namespace_option, run_operation, run_options
from planner.engine.connection import Connection
from planner.plan.settings import Settings


@click.command("restart")
@click.argument("release")
@namespace_option
@cluster_options
@settings_options
@run_options
def command(*, release: str, namespace: str | None, connection: Connection, chosen: Chosen, options: RunOptions) -> int:
    """Restart a release's pods with no change, as after a rotated password.

    \b
    Example:
      planner restart ibm-spectrum-scale-csi -n ibm-spectrum-scale-csi-driver
    """
    from planner.engine.command import restart_now

    return run_operation(release, namespace, restart_now(), connection, Settings(**chosen), options)
