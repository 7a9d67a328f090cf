"""What diff and plan share: the formats, and the printing."""

import functools
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from planner.cli.output.terminal import inert, print_result
from planner.documents.write import to_json
from planner.errors import PlannerError
from planner.private_files import write_private

if TYPE_CHECKING:
    from planner.plan.hops import Hop
    from planner.plan.summary import Plans

T = TypeVar("T")

_EARLIER_DOCUMENT = re.compile(rb'\Z|\{\s*"release": \{')


@dataclass(frozen=True, slots=True)
class Layout:
    output: str
    full: bool
    max_bytes: int | None = None
    json_file: Path | None = None


def layout_options(command: Callable[..., T]) -> Callable[..., T]:
    """Adds the options that say how to print, and passes them to the command as `layout`."""

    @click.option("-o", "--output", type=click.Choice(["text", "markdown", "json"]), default="text", show_default=True)
    @click.option("--full", is_flag=True, help="Fold nothing: show what new objects hold, whole values and every node.")
    @click.option(
        "--max-bytes", metavar="N", type=click.IntRange(1000), help="The size of -o markdown at most. Default: 62000."
    )
    @click.option(
        "--json-file", metavar="FILE", type=click.Path(dir_okay=False, path_type=Path), help="Also write the JSON here."
    )
    @functools.wraps(command)
    def with_layout(
        *arguments: Any, output: str, full: bool, max_bytes: int | None, json_file: Path | None, **given: Any
    ) -> T:
        if max_bytes and output != "markdown":
            raise click.UsageError("--max-bytes needs -o markdown; the other formats are never cut")
        return command(*arguments, layout=Layout(output, full, max_bytes, json_file), **given)

    return with_layout


def show(plans: "Plans", layout: Layout, *, with_phases: bool, later: Sequence["Hop"] = ()) -> None:
    from planner.cli.output import plan_markdown, plan_text
    from planner.plan.document import diff_document, plan_document

    if layout.output == "json" or layout.json_file:
        document = inert(to_json(plan_document(plans, later) if with_phases else diff_document(plans))).encode()
        if layout.json_file:
            _write(layout.json_file, document)
    if layout.output == "json":
        print_result(document)
    elif layout.output == "markdown":
        limit = layout.max_bytes or plan_markdown.LIMIT
        every = [*plans, *((None, hop.plan) for hop in later)]
        comment = plan_markdown.to_markdown(every, with_phases=with_phases, full=layout.full, limit=limit)
        print_result(inert(comment).encode())
    else:
        for index, (_, plan) in enumerate(plans):
            if index:
                print_result("")
            (plan_text.print_plan if with_phases else plan_text.print_diff)(plan, full=layout.full)
        plan_text.print_hops(plans[0][1], later, full=layout.full)


def _write(path: Path, content: bytes) -> None:
    """A slip in --json-file must not cost a file, so it overwrites only an earlier one of its own."""
    try:
        if path.exists() and not (path.is_file() and _EARLIER_DOCUMENT.match(path.read_bytes())):
            raise PlannerError(f"{path} exists, and is not planner's JSON", remedy="give --json-file another path")
        write_private(path, content)
    except OSError as error:
        raise PlannerError(f"cannot write {path}: {error.strerror}", remedy="give --json-file another path") from None
