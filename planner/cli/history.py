"""planner history"""

import json

import click

from planner.cli.connection import Connection, cluster_options
from planner.cli.output.terminal import print_result
from planner.cli.running import namespace_option, output_option


@click.command("history")
@click.argument("release")
@namespace_option
@cluster_options
@output_option
def command(*, release: str, namespace: str | None, connection: Connection, output: str) -> None:
    """List a release's revisions, failed attempts included.

    \b
    Example:
      planner history ibm-spectrum-scale-csi
    """
    from planner.cli.output.status import history_json, history_lines
    from planner.release.revisions import read_history
    from planner.survey.status import locate, no_such_release

    with connection.open() as cluster:
        record = locate(cluster, release, namespace)
        if record is None:
            raise no_such_release(cluster, release, namespace)
        history = read_history(cluster, record)
    if output == "json":
        print_result(json.dumps(history_json(record, history), indent=2))
    else:
        print_result("\n".join(history_lines(record, history)))
