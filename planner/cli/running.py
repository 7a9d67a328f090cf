"""What apply, rollback, restart and uninstall share: show the plan, ask, run it, and give the exit code."""

import functools
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

import click

from planner.cli import garbage
from planner.cli.interrupts import checkpoint, code_after_failure, deferring_interrupts
from planner.cli.output.terminal import confirm, is_read_live, print_warning
from planner.cli.reviewing import Layout, show
from planner.engine.connection import Connection
from planner.errors import PlannerError
from planner.plan.settings import Settings
from planner.release.operations import Operation
from planner.wording import counted

if TYPE_CHECKING:
    from planner.engine.approval import Approval
    from planner.engine.command import ClusterPlan
    from planner.engine.route import Route
    from planner.engine.run import Runtime
    from planner.plan.hops import Hop

T = TypeVar("T")
_LONGEST_NOTE = 500

namespace_option = click.option("-n", "--namespace", metavar="NAMESPACE", help="The namespace of the release's record.")
output_option = click.option("-o", "--output", type=click.Choice(["text", "json"]), default="text", show_default=True)


def _listen_address(_context: click.Context, _option: click.Parameter, given: str | None) -> tuple[str, int] | None:
    if given is None:
        return None
    host, colon, port = given.rpartition(":")
    if not (colon and port.isdecimal() and int(port) < 2**16):
        raise click.BadParameter(f"{given!r} is not of the form HOST:PORT or :PORT")
    return host.strip("[]"), int(port)


metrics_option = click.option(
    "--metrics-addr", metavar="[HOST]:PORT", callback=_listen_address, help="Serve /metrics and /healthz there."
)


@dataclass(frozen=True, slots=True)
class RunOptions:
    yes: bool
    output: str
    show_logs: bool
    note: str = ""
    paths: Sequence[str] = ()  # The input's files, if the command has any.


def _short(_context: click.Context, _option: click.Parameter, text: str) -> str:
    if len(text) > _LONGEST_NOTE:
        raise click.BadParameter(f"it may have {_LONGEST_NOTE} characters, since the release's record holds it")
    return text


yes_option = click.option("-y", "--yes", is_flag=True, help="Do not ask. Needed where there is no terminal.")
dry_run_option = click.option("--dry-run", is_flag=True, help="Print the plan, and write nothing.")


def run_options(command: Callable[..., T]) -> Callable[..., T]:
    """Adds --yes, --message, --show-logs and -o, and passes them to the command as `options`."""

    @yes_option
    @click.option("-m", "--message", metavar="TEXT", default="", callback=_short, help="Why, for `planner history`.")
    @click.option("--show-logs", is_flag=True, help="Print a failed pod's log even where there is no terminal.")
    @output_option
    @functools.wraps(command)
    def with_options(*arguments: Any, yes: bool, message: str, output: str, show_logs: bool, **given: Any) -> T:
        return command(*arguments, options=RunOptions(yes, output, show_logs or is_read_live(output), message), **given)

    return with_options


def run_operation(
    name: str,
    namespace: str | None,
    operation: Operation,
    connection: Connection,
    settings: Settings,
    options: RunOptions,
    *,
    dry_run: bool,
) -> int:
    from planner.engine.multicluster import plan_operation

    with plan_operation(name, namespace, operation, connection, settings) as plans:
        if dry_run:
            show([(each.target, each.plan) for each in plans], Layout(options.output, full=False), with_phases=True)
            return 0
        return show_and_run(plans, options)


def show_and_run(plans: Sequence["ClusterPlan"], options: RunOptions, approval: "Approval | None" = None) -> int:
    from planner.engine.run_plans import run_plans

    if approval:  # A stale plan is refused before it is shown as if it were the approved one.
        for planned in plans:
            approval.verify(planned)
    _show(plans, options)
    asked = _approval(plans, options)
    with terminal_runtime(options) as runtime:
        return 0 if run_plans(plans, runtime, approval or asked).is_success else code_after_failure()


def show_and_step(route: "Route", options: RunOptions) -> int:
    from planner.engine.step_through import run_route

    with route.plan(0) as first:
        if len(route.versions) == 1:
            return show_and_run(first, options)
        foreseen, later = route.foresee(first)
        _show(foreseen, options, later)
        approval = _approval(first, options, has_more=True)
        with terminal_runtime(options) as runtime:
            return 0 if run_route(route, first, runtime, approval).is_success else code_after_failure()


def _show(plans: Sequence["ClusterPlan"], options: RunOptions, later: Sequence["Hop"] = ()) -> None:
    """Prints the plans, and raises if any is blocked."""
    from planner.cli.output.plan_text import print_hops, print_plan
    from planner.engine.approval import BlockedError

    is_read = options.output == "text" or not options.yes
    for planned in plans:
        if planned.plan.blockers or (not planned.plan.is_idle and is_read):
            print_plan(planned.plan, err=True)
        else:
            for warning in planned.warnings_beside(plans[0]):
                print_warning(warning.message)
    if blockers := [blocker for planned in plans for blocker in planned.plan.blockers]:  # They have just been listed.
        raise BlockedError(f"{counted(len(blockers), 'blocker')}; nothing was written", blockers)
    if is_read:
        print_hops(plans[0].plan, later, err=True)


@contextmanager
def terminal_runtime(options: RunOptions) -> Iterator["Runtime"]:
    """Yields a runtime that prints a run's events, and ends the run between two steps on Ctrl-C."""
    from planner.cli.output.progress import progress_printer
    from planner.engine.run import Runtime

    garbage.expect_a_long_run()
    with deferring_interrupts(), progress_printer(options.output) as emit:
        yield Runtime(
            emit=emit, checkpoint=checkpoint, show_logs=options.show_logs, note=options.note, paths=options.paths
        )


def _approval(plans: Sequence["ClusterPlan"], options: RunOptions, *, has_more: bool = False) -> "Approval | None":
    """Returns what the user has approved, or None if there was no need to ask."""
    from planner.engine.approval import Approval

    if options.yes or (all(planned.plan.is_idle for planned in plans) and not has_more):
        return None
    ask()
    return Approval.of(plans, "the plan that was shown", "run the command again to see the new plan")


def ask() -> None:
    if not sys.stdin.isatty():
        raise PlannerError("there is no terminal to ask on; nothing was written", remedy="pass --yes")
    if not confirm("Go ahead?"):
        raise PlannerError("not confirmed; nothing was written")
