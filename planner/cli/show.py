"""planner show"""

import click

from planner.cli.connection import cluster_options
from planner.cli.output.terminal import inert, print_result, printable
from planner.cli.reviewing import Layout, layout_options, show
from planner.cli.running import namespace_option
from planner.documents.write import to_json, to_yaml_stream
from planner.engine.connection import Connection


@click.command("show")
@click.argument("release")
@namespace_option
@click.option("--revision", metavar="N", type=click.IntRange(min=1), help="Default: the current one.")
@click.option("--against", metavar="M", type=click.IntRange(min=1), help="Show what changed since this revision.")
@cluster_options
@layout_options
def command(
    *,
    release: str,
    namespace: str | None,
    revision: int | None,
    against: int | None,
    connection: Connection,
    layout: Layout,
) -> None:
    """Print a revision's objects, or how it differs from another. Credentials are hidden.

    \b
    Example:
      planner show ibm-spectrum-scale-csi --revision 3
      planner show ibm-spectrum-scale-csi --revision 3 --against 2
    """
    from planner.engine.releases import revisions_diff, shown_objects, state_of, stored_release

    if not against and (layout.output == "markdown" or layout.json_file):
        raise click.UsageError("-o markdown and --json-file are for a diff; add --against M")
    with connection.open() as cluster:
        record = state_of(cluster, release, namespace).record
        if against:
            show([(None, revisions_diff(cluster, record, revision, against))], layout, with_phases=False)
            return
        objects = shown_objects(stored_release(cluster, record, revision))
    if layout.output == "json":
        print_result(inert(to_json({"apiVersion": "v1", "kind": "List", "items": objects})).encode())
    else:
        print_result(printable(to_yaml_stream(objects).rstrip("\n")))
