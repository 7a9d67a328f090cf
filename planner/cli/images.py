"""`planner images`."""

from pathlib import Path

import click

from planner.cli.inputs import facts_option, input_options, print_findings
from planner.cli.output.terminal import print_result, printable
from planner.engine.inputs import Inputs, render_offline
from planner.render.render import images


@click.command("images")
@input_options
@facts_option
def command(inputs: Inputs, facts_file: Path | None) -> None:
    """List every image of a release, one a line, for mirroring. Needs no cluster.

    \b
    Example:
      planner images -f driver.yaml --version 2.10.0
    """
    release = render_offline(inputs, facts_file, images_only=True)
    print_findings(release)
    for image in images(release):
        print_result(printable(image))
