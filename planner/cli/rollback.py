"""planner rollback"""

import click

from planner.cli.connection import Connection, cluster_options
from planner.cli.planning import settings_options
from planner.cli.running import Manner, manner_options, namespace_option, run_on_release
from planner.plan.settings import Settings


@click.command("rollback")
@click.argument("release")
@namespace_option
@click.option("--to", metavar="N", type=click.IntRange(min=1), help="The revision. Default: the one before.")
@cluster_options
@settings_options
@manner_options
def command(
    *, release: str, namespace: str | None, to: int | None, connection: Connection, settings: Settings, manner: Manner
) -> int:
    """Return to an earlier revision, with the same gates as an apply.

    \b
    Example:
      planner rollback ibm-spectrum-scale-csi -n ibm-spectrum-scale-csi-driver --to 3
    """
    from planner.survey.goals import rolling_back

    return run_on_release(lambda home: rolling_back(release, home, to), namespace, connection, settings, manner)
