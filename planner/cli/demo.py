"""planner demo"""

import shlex
import tempfile
from collections.abc import Sequence
from contextlib import chdir
from pathlib import Path

import click

from planner.cli.main import run
from planner.cli.output.terminal import paint, print_result
from planner.errors import PlannerError
from planner.sandbox.tour import Stop, prepare, stops
from planner.wording import counted


@click.command("demo")
@click.option("--nodes", type=click.IntRange(2, 1000), default=6, show_default=True, help="How many nodes to simulate.")
def command(nodes: int) -> None:
    """Take a guided tour on a sandbox of its own: install, override, upgrade, and a bad image.

    \b
    Example:
      planner demo --nodes 20
    """
    from planner.sandbox.sandbox import Sandbox

    print_result(
        paint(f"Starting a real control plane with {counted(nodes, 'simulated node')}. No container runs.", bold=True)
    )
    with Sandbox(nodes) as sandbox, tempfile.TemporaryDirectory() as folder, chdir(folder):
        prepare(Path(folder))
        for number, stop in enumerate(stops(), 1):
            print_result(paint(f"\n{number}. {stop.title}", "cyan", bold=True))
            before = len(sandbox.writes())
            _visit(stop, ("--kubeconfig", str(sandbox.kubeconfig)))
            writes = counted(len(sandbox.writes()) - before, "write")
            print_result(paint(f"The API server's audit log shows {writes} for this step.", dim=True))
    print_result(paint("\nThe sandbox is stopped. For one of your own: planner sandbox up", bold=True))


def _visit(stop: Stop, connection: Sequence[str]) -> None:
    for arguments, expected in stop.commands:
        print_result(paint(f"\n$ planner {shlex.join(arguments)}", bold=True))
        if (code := run([*arguments, *connection])) != expected:
            raise PlannerError(f"the tour ends here: that command exited {code}, where {expected} was expected")
