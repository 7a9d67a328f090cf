"""What apply, rollback, restart and uninstall share: show the plan, ask, run it, and give the exit code."""

import functools
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeVar

import click

from planner.cli.connection import Connection
from planner.cli.output.terminal import confirm, print_warning
from planner.errors import PlannerError
from planner.plan.settings import Settings
from planner.wording import counted

if TYPE_CHECKING:
    from planner.survey.goals import Goal
    from planner.survey.sites import Site

T = TypeVar("T")

namespace_option = click.option("-n", "--namespace", metavar="NAMESPACE", help="The namespace of the release's record.")
output_option = click.option("-o", "--output", type=click.Choice(["text", "json"]), default="text", show_default=True)


@dataclass(frozen=True, slots=True)
class Manner:
    yes: bool
    output: str


def manner_options(command: Callable[..., T]) -> Callable[..., T]:
    """Adds --yes and -o, and passes them to the command as `manner`."""

    @click.option("-y", "--yes", is_flag=True, help="Do not ask. Needed where there is no terminal.")
    @output_option
    @functools.wraps(command)
    def with_manner(*arguments: Any, yes: bool, output: str, **given: Any) -> T:
        return command(*arguments, manner=Manner(yes, output), **given)

    return with_manner


def carry_out(sites: Sequence["Site"], manner: Manner, verify: Callable[["Site"], None] | None = None) -> int:
    """`verify` may refuse each plan: now, and again when it has been made anew under the lock."""
    from planner.apply.clusters import run_sites
    from planner.apply.interrupts import deferring_interrupts
    from planner.cli.output.plan_text import print_plan
    from planner.cli.output.progress import progress_printer

    for site in sites:
        if verify:
            verify(site)
    for site in sites:
        if site.plan.blockers or (not site.plan.is_idle and (manner.output == "text" or not manner.yes)):
            print_plan(site.plan, err=True)
        else:
            for warning in site.warnings_beside(sites[0]):
                print_warning(warning)
    if blockers := sum(len(site.plan.blockers) for site in sites):
        raise PlannerError(f"{counted(blockers, 'blocker')}; nothing was written")
    if not manner.yes and not all(site.plan.is_idle for site in sites):
        _ask()
        verify = verify or functools.partial(_as_approved, sites)

    with deferring_interrupts(), progress_printer(manner.output) as emit:
        return 3 if run_sites(sites, emit, verify).is_unfinished else 0


def run_on_release(
    aim: Callable[[str], "Goal"], namespace: str | None, connection: Connection, settings: Settings, manner: Manner
) -> int:
    """For commands that name a release. They never look for it in another namespace than the one that is meant."""
    from planner.release.store import read_record
    from planner.survey.sites import Routes, planned_sites
    from planner.survey.status import no_such_release
    from planner.survey.stored_inputs import stored_request

    with connection.open() as cluster:
        goal = aim(namespace or cluster.default_namespace)
        if (record := read_record(cluster, goal.name, goal.namespace)) is None:
            raise no_such_release(cluster, goal.name, goal.namespace)
        goal = replace(goal, subject=stored_request(cluster, record))
        with planned_sites(cluster, goal, settings, Routes()) as sites:
            return carry_out(sites, manner)


def _ask() -> None:
    if not sys.stdin.isatty():
        raise PlannerError("there is no terminal to ask on; nothing was written", remedy="pass --yes")
    if not confirm("Go ahead?"):
        raise PlannerError("not confirmed; nothing was written")


def _as_approved(approved: Sequence["Site"], site: "Site") -> None:
    """The user said yes to what was on the screen, and to nothing that has come up since."""
    shown = next(other.plan.changes for other in approved if other.target == site.target)
    known = {change.ref: (change.action, change.fields) for change in shown}
    for change in site.plan.changes:
        if known.get(change.ref) != (change.action, change.fields):
            problem = f"{change.ref} has changed since the plan was shown; nothing was written"
            raise PlannerError(problem, remedy="run the command again to see the new plan")
