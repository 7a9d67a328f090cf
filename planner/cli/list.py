"""planner list"""

import click

from planner.cli.connection import cluster_options
from planner.cli.output.terminal import inert, print_result, printable, say
from planner.cli.running import output_option
from planner.documents.write import to_json
from planner.engine.connection import Connection


@click.command("list")
@click.option("-n", "--namespace", metavar="NAMESPACE", help="Default: the context's.")
@click.option("-A", "--all-namespaces", is_flag=True, help="Look in every namespace.")
@cluster_options
@output_option
def command(*, namespace: str | None, all_namespaces: bool, connection: Connection, output: str) -> None:
    """List the releases that planner has applied, each with its state now.

    \b
    Example:
      planner list -A
    """
    from planner.cli.output.status import list_json, list_lines
    from planner.engine.releases import list_installed

    if namespace and all_namespaces:
        raise click.UsageError("give -n or -A, and not both")
    with connection.open() as cluster:
        home = "" if all_namespaces else namespace or cluster.default_namespace
        releases, now = list_installed(cluster, home), cluster.now()
    if output == "json":
        print_result(inert(to_json(list_json(releases))).encode())
    elif releases:
        print_result("\n".join(list_lines(releases, now)))
    else:
        say(printable(f"No releases in namespace {home}; -A looks in all." if home else "No releases."), err=True)
