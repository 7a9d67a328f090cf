"""The options by which commands are given their input."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import click

from planner.cli.output.terminal import print_warning
from planner.documents.document import Document
from planner.errors import PlannerError
from planner.render.facts import Facts, read_facts
from planner.render.release import RenderedRelease
from planner.render.render import render
from planner.render.request import RenderOptions, read_request
from planner.render.sources.files import STDIN, read_paths

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Inputs:
    files: tuple[str, ...]
    options: RenderOptions

    def read(self) -> list[Document]:
        if not self.files:
            raise PlannerError("no input is given", remedy="name a file or a folder with -f, or pipe into -f -")
        documents = read_paths(self.files)
        # A command that failed leaves nothing behind, and what it should have given would then be pruned.
        sources = {document.file for document in documents}
        if documents and "-" in self.files and STDIN not in sources:
            raise PlannerError("standard input holds no objects", remedy="check the command that is piped into -f -")
        for file in self.files if documents else ():
            if file not in sources and Path(file).is_file():
                print_warning(f"{file} holds no objects")
        return documents


bundle_option = click.option(
    "--bundle", metavar="DIR", type=click.Path(exists=True, file_okay=False, path_type=Path), help="Your own bundle."
)
facts_option = click.option(
    "--facts",
    "facts_file",
    metavar="FILE",
    type=click.Path(dir_okay=False, path_type=Path),
    help="What `planner facts` wrote about the cluster.",
)
_OPTIONS = (
    click.option(
        "-f",
        "--filename",
        "files",
        metavar="PATH",
        type=click.Path(allow_dash=True, readable=False),
        multiple=True,
        help="A file, a folder or - for standard input. Repeatable.",
    ),
    click.option("--release", metavar="NAME", help="The release's name. Default: the custom resource's."),
    click.option("-n", "--namespace", metavar="NAMESPACE", help="Holds the record, and fills in missing namespaces."),
    click.option("--version", metavar="V", help="The driver's version. Default: the one the custom resource names."),
    bundle_option,
)


def input_options(command: Callable[..., T]) -> Callable[..., T]:
    """Adds the options, and passes them to the command as `inputs`."""

    @functools.wraps(command)
    def with_inputs(*arguments: Any, files: tuple[str, ...], **given: Any) -> T:
        options = RenderOptions(**{name: given.pop(name) for name in ("release", "namespace", "version", "bundle")})
        return command(*arguments, inputs=Inputs(files, options), **given)

    return functools.reduce(lambda decorated, option: option(decorated), reversed(_OPTIONS), with_inputs)


def render_offline(
    inputs: Inputs, facts_file: Path | None, for_cluster: str | None = None, *, images_only: bool = False
) -> RenderedRelease:
    """Renders with no cluster, and prints the warnings."""
    request = replace(read_request(inputs.read(), inputs.options), images_only=images_only)
    release = render(request, read_facts(facts_file) if facts_file else Facts(), for_cluster=for_cluster)
    for warning in release.warnings:
        print_warning(warning)
    for blocker in release.blockers:
        print_warning(f"{blocker.id or 'an apply would be refused'}: {blocker.message}")
    return release
