"""planner rollback"""

import click

from planner.cli.connection import cluster_options
from planner.cli.planning import Chosen, settings_options
from planner.cli.running import RunOptions, dry_run_option, namespace_option, run_operation, run_options
from planner.engine.connection import Connection
from planner.plan.settings import Settings
from planner.release.operations import RollBack


@click.command("rollback")
@click.argument("release")
@namespace_option
@click.option(
    "--to",
    metavar="N",
    type=click.IntRange(min=1),
    help="Default: after an unfinished change the current revision, else the last applied one with other objects.",
)
@click.option("--keep-secrets", is_flag=True, help="Leave the values of Secrets as they are now.")
@cluster_options
@settings_options
@dry_run_option
@run_options
def command(
    *,
    release: str,
    namespace: str | None,
    to: int | None,
    keep_secrets: bool,
    connection: Connection,
    chosen: Chosen,
    dry_run: bool,
    options: RunOptions,
) -> int:
    """Return to an earlier revision, with the same gates as an apply.

    \b
    Example:
      planner rollback ibm-spectrum-scale-csi -n ibm-spectrum-scale-csi-driver --to 3
    """
    return run_operation(
        release, namespace, RollBack(to, keep_secrets), connection, Settings(**chosen), options, dry_run=dry_run
    )
