"""planner restart"""

import click

from planner.cli.connection import Connection, cluster_options
from planner.cli.planning import settings_options
from planner.cli.running import Manner, manner_options, namespace_option, run_on_release
from planner.plan.settings import Settings


@click.command("restart")
@click.argument("release")
@namespace_option
@cluster_options
@settings_options
@manner_options
def command(*, release: str, namespace: str | None, connection: Connection, settings: Settings, manner: Manner) -> int:
    """Restart a release's pods with no change, as after a rotated password.

    \b
    Example:
      planner restart ibm-spectrum-scale-csi -n ibm-spectrum-scale-csi-driver
    """
    from planner.survey.goals import restarting

    return run_on_release(lambda home: restarting(release, home), namespace, connection, settings, manner)
