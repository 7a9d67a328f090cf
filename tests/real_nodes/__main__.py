"""A cluster with real nodes, by hand. docs/contributing.md describes it."""

import sys

import click

from planner.documents.write import to_yaml_stream
from planner.errors import PlannerError
from planner.sandbox.programs import DEFAULT_KUBERNETES
from tests.real_nodes import enter, launch, manifests
from tests.real_nodes.images import FAULTS
from tests.support.tools import Tools

name_option = click.option("--name", default="default", help="Tells several clusters apart.")


@click.group(help=__doc__)
def commands():
    pass


@commands.command()
@name_option
@click.option("--nodes", type=click.IntRange(1, 20), default=3)
@click.option("--kubernetes", default=DEFAULT_KUBERNETES)
def up(name, nodes, kubernetes):
    """Start a cluster, which runs until `down`."""
    if reason := launch.why_unavailable():
        raise PlannerError(reason)
    state = launch.state_folder(name)
    launch.start(state, nodes=nodes, kubernetes=kubernetes, detach=True)
    print(f"Every node is Ready. The logs are in {state}")


@commands.command()
@name_option
def down(name):
    """Stop a cluster, and remove its files."""
    launch.stop(launch.state_folder(name))


@commands.command("exec", context_settings={"allow_interspersed_args": False})
@name_option
@click.option("--node", help="Run on this node instead, such as node-1.")
@click.argument("command", nargs=-1, required=True)
def execute(name, node, command):
    """Run a command in the cluster's network, with its kubeconfig, kubectl and helm."""
    state = launch.state_folder(name)
    if node:
        sys.exit(enter.run_on_node(state, node, command).returncode)
    tools = Tools()
    sys.exit(enter.run_in_network(state, command, programs=[tools.kubectl.parent, tools.helm.parent]).returncode)


@commands.command()
@click.argument("tag", type=click.Choice(["v1", "v2", *FAULTS]))
@click.option("--fuse", is_flag=True, help="Serve volumes through FUSE.")
def driver(tag, fuse):
    """Print the test driver's manifests, for the namespace `default`."""
    print(to_yaml_stream(manifests.driver("default", tag, fuse=fuse)), end="")


@commands.command()
def writer():
    """Print a claim of that driver, and a Deployment that writes to it."""
    print(to_yaml_stream(manifests.writer("default", "writer", manifests.class_name("default"))), end="")


if __name__ == "__main__":
    try:
        commands(prog_name="python -m tests.real_nodes")
    except PlannerError as error:
        sys.exit(str(error))
