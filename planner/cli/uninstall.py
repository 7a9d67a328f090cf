"""planner uninstall"""

import click

from planner.cli.connection import cluster_options
from planner.cli.planning import Chosen, settings_options
from planner.cli.running import RunOptions, dry_run_option, namespace_option, run_operation, run_options
from planner.engine.connection import Connection
from planner.plan.settings import Settings
from planner.release.operations import Uninstall


@click.command("uninstall")
@click.argument("release")
@namespace_option
@cluster_options
@settings_options
@dry_run_option
@run_options
def command(
    *,
    release: str,
    namespace: str | None,
    connection: Connection,
    chosen: Chosen,
    dry_run: bool,
    options: RunOptions,
) -> int:
    """Remove a release, in reverse order. What may hold data is kept.

    \b
    Example:
      planner uninstall ibm-spectrum-scale-csi -n ibm-spectrum-scale-csi-driver
    """
    return run_operation(release, namespace, Uninstall(), connection, Settings(**chosen), options, dry_run=dry_run)
