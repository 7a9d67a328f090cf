"""planner history"""

import json

import click

from planner.cli.connection import cluster_options
from planner.cli.output.terminal import print_result
from planner.cli.running import namespace_option, output_option
from planner.engine.connection import Connection


@click.command("history")
@click.argument("release")
@namespace_option
@cluster_options
@output_option
def command(*, release: str, namespace: str | None, connection: Connection, output: str) -> None:
    """List a release's revisions, with who made each and why. Failed attempts are included.

    \b
    Example:
      planner history ibm-spectrum-scale-csi
    """
    from planner.cli.output.status import history_json, history_lines
    from planner.engine.releases import state_of
    from planner.engine.status import redacted_history
    from planner.redact import Redactor

    with connection.open() as cluster:
        record = redacted_history(state_of(cluster, release, namespace).record, Redactor())
    print_result(json.dumps(history_json(record), indent=2) if output == "json" else "\n".join(history_lines(record)))
