"""What diff and plan share: the formats, and the printing."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

import click

from planner.cli.output.terminal import inert, print_result
from planner.documents.write import to_json

if TYPE_CHECKING:
    from planner.plan.summary import Plans

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Layout:
    output: str
    full: bool


def layout_options(command: Callable[..., T]) -> Callable[..., T]:
    """Adds -o and --full, and passes them to the command as `layout`."""

    @click.option("-o", "--output", type=click.Choice(["text", "markdown", "json"]), default="text", show_default=True)
    @click.option("--full", is_flag=True, help="Fold nothing: show what new objects hold, whole values and every node.")
    @functools.wraps(command)
    def with_layout(*arguments: Any, output: str, full: bool, **given: Any) -> T:
        return command(*arguments, layout=Layout(output, full), **given)

    return with_layout


def show(plans: "Plans", layout: Layout, *, with_phases: bool) -> None:
    from planner.cli.output import plan_markdown, plan_text
    from planner.plan.document import diff_document, plan_document

    if layout.output == "json":
        document = plan_document(plans) if with_phases else diff_document(plans)
        print_result(inert(to_json(document)).encode())
    elif layout.output == "markdown":
        print_result(inert(plan_markdown.to_markdown(plans, with_phases=with_phases, full=layout.full)).encode())
    else:
        for index, (_, plan) in enumerate(plans):
            if index:
                print_result("")
            (plan_text.print_plan if with_phases else plan_text.print_diff)(plan, full=layout.full)
