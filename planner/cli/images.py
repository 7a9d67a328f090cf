"""`planner images`."""

from pathlib import Path

import click

from planner.cli.inputs import facts_option, input_options, print_findings
from planner.cli.output.terminal import print_result, print_warning, printable
from planner.engine.inputs import Inputs, render_for_images
from planner.errors import PlannerError
from planner.render.overrides import overrides_name
from planner.render.render import images


@click.command("images")
@input_options
@facts_option
@click.option("--pairs", is_flag=True, help="Print each source, and then its name in the override imageRegistry.")
def command(inputs: Inputs, facts_file: Path | None, pairs: bool) -> None:
    """List every image that a release will pull, one a line. Needs no cluster.

    \b
    Example:
      planner images -f driver.yaml --version 2.10.0
      planner images -f driver.yaml -f mirror.yaml --pairs
    """
    release, sources = render_for_images(inputs, facts_file)
    if pairs and sources is None:
        remedy = f"set imageRegistry in the ConfigMap {overrides_name(release.name)}, and give that with -f"
        raise PlannerError("--pairs needs a mirror", remedy=remedy)
    print_findings(release)
    for image in images(release):
        if not pairs:
            print_result(printable(image))
        elif sources and image in sources:
            print_result(printable(f"{sources[image]} {image}"))
        else:
            print_warning(f"{image} has no pair: a patch sets it, or the input names the mirror itself")
