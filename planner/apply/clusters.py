"""Runs a release's plans on its clusters in order, and ends with the one event that may be Ready or Failed."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from planner.apply.events import Emit, Event, Kind
from planner.apply.execute import execute
from planner.apply.result import Result, stopped_by
from planner.apply.vendor import publish_failure, publish_status
from planner.errors import PlannerError
from planner.health.verdict import Health, worst_of
from planner.survey.sites import Site
from planner.wording import counted

Verify = Callable[[Site], None]


def refuse_blocked(site: Site) -> None:
    if blockers := site.plan.blockers:
        lines = "".join(f"\n  - {b.message}" + (f" (--accept {b.id})" if b.id else "") for b in blockers)
        raise PlannerError(site.about(f"{counted(len(blockers), 'blocker')}; nothing was written:{lines}"))


def run_sites(sites: Sequence[Site], emit: Emit, verify: Verify | None = None) -> Result:
    def check(site: Site) -> None:
        refuse_blocked(site)
        if verify:
            verify(site)

    results: list[Result] = []
    for site in sites:
        if len(sites) > 1:
            emit(Event(Kind.NOTE, f"cluster {site.target or site.cluster.name}", cluster=site.target))
        results.append(_run_site(site, sites[0], _on_cluster(emit, site.target), check))
        if results[-1].is_unfinished or results[-1].is_paused:
            break
    result = results[0] if len(sites) == 1 else _combined(sites, results)
    # Fixed words for a healthy release, so that a run with nothing to do has nothing to write.
    message = "all objects are ready" if result.state is Health.READY else result.message
    if result.state is Health.FAILED:
        publish_failure(sites[0], message, emit)
    publish_status(sites[0], result.health or result.state, message, emit)
    emit(Event(Kind.RESULT, result.message, state=result.state, details=result.details))
    return result


def _run_site(site: Site, source: Site, emit: Emit, check: Verify) -> Result:
    """The source cluster is the one that has the custom resource."""
    is_first = site is source

    def check_and_announce(locked: Site) -> None:
        check(locked)
        if is_first and not locked.plan.is_idle:
            publish_status(locked, Health.PROGRESSING, "planner is applying a change", emit)

    def on_restoring(message: str) -> None:
        emit(Event(Kind.NOTE, message))
        publish_status(source, Health.FAILED, message, emit)

    try:
        return execute(site, emit, check_and_announce, on_restoring)
    except PlannerError as error:
        if is_first:
            raise
        return stopped_by(error, str(error))  # An earlier cluster has been written to.


def _on_cluster(emit: Emit, target: str | None) -> Emit:
    return lambda event: emit(replace(event, cluster=target))


def _combined(sites: Sequence[Site], results: Sequence[Result]) -> Result:
    names = [site.target or site.cluster.name for site in sites]
    parts = [f"{name}: {result.message}" for name, result in zip(names, results, strict=False)]
    parts += [f"{name}: not begun" for name in names[len(results) :]]
    state = worst_of([result.state for result in results])
    return replace(results[-1], state=state, message="; ".join(parts))
