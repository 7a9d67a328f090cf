"""`planner bundles`."""

import shlex
from pathlib import Path

import click

from planner.cli.inputs import bundle_option
from planner.cli.output.bundles import bundles_document, bundles_text
from planner.cli.output.terminal import print_result, print_warning, printable, say
from planner.documents.write import to_json
from planner.render.bundles.bundle import available_bundles
from planner.wording import counted


@click.group("bundles", invoke_without_command=True)
@bundle_option
@click.option("-o", "--output", type=click.Choice(["text", "json"]), default="text", show_default=True)
@click.pass_context
def command(context: click.Context, bundle: Path | None, output: str) -> None:
    """List the bundles, their versions and their override keys; or write your own.

    \b
    Example:
      planner bundles
      planner bundles init my-driver
    """
    if context.invoked_subcommand:
        return
    document = bundles_document(available_bundles(bundle))
    if output == "json":
        print_result(to_json(document).encode())
    else:
        print_result("\n".join(bundles_text(document)))


@command.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
def init(folder: Path) -> None:
    """Write a small working bundle into a new folder.

    \b
    Example:
      planner bundles init my-driver
    """
    from planner.render.bundles.starter import start_bundle

    for path in start_bundle(folder):
        say(printable(str(path)))
    example = shlex.join(["planner", "render", "--bundle", str(folder), "-f", str(folder / "examples")])
    say(printable(f"Try it: {example}"), err=True)


@command.command()
@click.argument("folder", metavar="DIR", type=click.Path(exists=True, file_okay=False, path_type=Path))
def check(folder: Path) -> None:
    """Render a bundle's examples as every install and upgrade, validate the objects, and run its tests.

    \b
    Example:
      planner bundles check my-driver
    """
    from planner.engine.bundle_check.check import check_bundle

    checked = check_bundle(folder)
    for version, reason in checked.untried.items():
        print_warning(f"no example suits {version}: {reason}")
    for version, objects in checked.objects.items():
        print_result(printable(f"{checked.bundle} {version}: {counted(objects, 'object')}"))
    say(f"{counted(checked.upgrades, 'upgrade')} and {counted(checked.tests, 'test')} passed.", err=True)
