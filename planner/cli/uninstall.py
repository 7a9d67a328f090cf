"""planner uninstall"""

import click

from planner.cli.connection import Connection, cluster_options
from planner.cli.planning import settings_options
from planner.cli.running import Manner, manner_options, namespace_option, run_on_release
from planner.plan.settings import Settings


@click.command("uninstall")
@click.argument("release")
@namespace_option
@cluster_options
@settings_options
@manner_options
def command(*, release: str, namespace: str | None, connection: Connection, settings: Settings, manner: Manner) -> int:
    """Remove a release, in reverse order. What may hold data is kept.

    \b
    Example:
      planner uninstall ibm-spectrum-scale-csi -n ibm-spectrum-scale-csi-driver
    """
    from planner.survey.goals import uninstalling

    return run_on_release(lambda home: uninstalling(release, home), namespace, connection, settings, manner)
