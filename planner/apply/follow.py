"""`apply --watch`: plans and applies again whenever an input, a fact or a managed object changes."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace

from planner.apply.clusters import refuse_blocked, run_sites
from planner.apply.events import Emit, Event, Kind
from planner.apply.result import Result
from planner.apply.triggers import RESYNC, Triggers, by_name
from planner.apply.vendor import publish_status
from planner.cluster.client import Cluster, Query
from planner.cluster.errors import ClusterError
from planner.cluster.reads import members_query
from planner.errors import InputError, PlannerError
from planner.health.verdict import Health, worst_of
from planner.kube.objects import Manifest
from planner.release.names import set_id
from planner.survey.sites import Site
from planner.survey.status import Patience, Status, recorded_status

_LOOK_AGAIN = 5.0

Planning = Callable[[], AbstractContextManager[list[Site]]]


@dataclass(slots=True)
class _Stopped:
    """A change that failed or paused. It is not tried again for as long as it is the same change."""

    objects: list[tuple[Manifest, ...]]
    result: Result
    was_troubled: bool = False


class Follower:
    def __init__(self, cluster: Cluster, plan: Planning, triggers: Triggers, emit: Emit) -> None:
        self._cluster, self._plan, self._triggers, self._emit = cluster, plan, triggers, emit
        self._source: Site | None = None  # From the last input that could be read.
        self._stopped: _Stopped | None = None
        self._said: tuple[Health, str] | None = None
        self._warned: set[str] = set()

    def run(self) -> Result:
        """Returns only when it is interrupted in the middle of a change."""
        while True:
            try:
                with self._plan() as sites:
                    self._source = replace(sites[0], cluster=self._cluster)
                    self._triggers.follow(_queries(sites[0]))
                    result = self._round(sites)
            except ClusterError as error:
                result = self._say(Health.PROGRESSING, f"waiting for the cluster: {error}")
            except PlannerError as error:
                if self._source and isinstance(error, InputError):
                    publish_status(self._source, Health.FAILED, str(error), self._emit)
                result = self._say(Health.FAILED, str(error))
            if result.is_interrupted:
                return result
            self._triggers.wait(_LOOK_AGAIN if result.state is Health.PROGRESSING else RESYNC)

    def _round(self, sites: Sequence[Site]) -> Result:
        warnings = {warning for site in sites for warning in site.warnings_beside(sites[0])}
        for warning in sorted(warnings - self._warned):
            self._emit(Event(Kind.WARNING, warning))
        self._warned = warnings
        wanted = [site.plan.release.objects for site in sites]
        if self._stopped and self._stopped.objects == wanted and self._stays_stopped(self._stopped, sites):
            return Result(Health.FAILED, "as before")
        try:
            for site in sites:
                refuse_blocked(site)
        except PlannerError as error:
            publish_status(sites[0], Health.FAILED, str(error), self._emit)
            raise

        is_idle = all(site.plan.is_idle for site in sites)
        result = run_sites(sites, self._unless_said if is_idle else self._emit)
        if not is_idle:
            self._said = None if result.state is Health.PROGRESSING else (result.state, "")
        self._stopped = _Stopped(wanted, result) if result.culprit or result.is_refused or result.is_paused else None
        return result

    def _stays_stopped(self, stopped: _Stopped, sites: Sequence[Site]) -> bool:
        """Meanwhile the vendor's status follows the release's health."""
        records = [(site, record) for site in sites if (record := site.plan.snapshot.record)]
        statuses = [(record, recorded_status(site.cluster, record, Patience())) for site, record in records]
        if stopped.result.is_refused and len(statuses) < len(sites):
            return True  # Not even the record could be written.
        halted = [status for record, status in statuses if record.attempt]
        is_rejected = any(c.rejection for site, r in records if r.attempt for c in site.plan.snapshot.comparisons)
        if not statuses or _has_recovered(stopped, halted, is_rejected=is_rejected):
            return False
        state = worst_of([status.state for _, status in statuses])
        worst = next(status for _, status in statuses if status.state is state)
        is_as_it_ended = state is (stopped.result.health or stopped.result.state)
        message = stopped.result.message if is_as_it_ended else f"{worst.message}. Earlier: {stopped.result.message}"
        # Nothing goes on with a change that failed half-way, so it must not look as if it were still rolling.
        is_stuck = stopped.result.state is Health.FAILED and bool(halted)
        publish_status(sites[0], Health.FAILED if is_stuck else state, message, self._emit)
        return True

    def _say(self, state: Health, message: str) -> Result:
        self._unless_said(Event(Kind.RESULT, message, state=state))
        return Result(state, message)

    def _unless_said(self, event: Event) -> None:
        """With nothing to do, only news is worth a line."""
        news = (event.state, "" if event.state is Health.READY else event.message)
        if event.kind is Kind.WARNING or (event.kind is Kind.RESULT and news != self._said):
            self._said = news if event.kind is Kind.RESULT else self._said
            self._emit(event)


def _has_recovered(stopped: _Stopped, halted: Sequence[Status], *, is_rejected: bool) -> bool:
    """Whether the trouble that halted a change has passed, so that going on is no retry."""
    is_troubled = is_rejected or any(item.is_troubled for status in halted for item in status.objects)
    is_ready = bool(halted) and all(status.state is Health.READY for status in halted)
    has_passed, stopped.was_troubled = stopped.was_troubled and not is_troubled, is_troubled
    # An undo by hand ends the trouble too, and going on would bring it back.
    return (has_passed or is_ready) and not any(status.is_edited for status in halted)


def _queries(site: Site) -> Iterator[Query]:
    release = site.plan.release
    yield from map(by_name, (*site.goal.lookups, *(prerequisite.address for prerequisite in release.prerequisites)))
    applyset = set_id(release.name, release.namespace)
    yield from (members_query(member.address, applyset) for member in site.plan.members.values())
