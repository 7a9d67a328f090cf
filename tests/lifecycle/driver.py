"""The one place that knows planner's engine. It runs commands in this process, on a cluster that it is given."""

from datetime import UTC, datetime
from typing import NamedTuple

from planner.cli.output.status import history_json, status_json
from planner.engine.command import Command
from planner.engine.health import Thresholds
from planner.engine.planning import plan_to_run
from planner.engine.releases import state_of
from planner.engine.run import Runtime
from planner.engine.run_plans import run_plans
from planner.engine.status import read_status
from planner.errors import PlannerError
from planner.plan.settings import Settings
from planner.reasons import Reason
from planner.release import operations
from planner.render.request import RenderOptions, read_request
from planner.render.sources.files import from_object
from tests.lifecycle import moves
from tests.lifecycle.inputs import RELEASE, manifest_of
from tests.lifecycle.memory.client import MemoryCache, MemoryLock


class Outcome(NamedTuple):
    code: int | None  # The exit code. None: it was killed.
    message: str  # This and the events are printed with a failure. The judge reads only the exit code.
    events: list[str]
    reason: Reason | None = None


class Driver:
    def __init__(self, world):
        self._world = world

    def run(self, command, cluster, events):
        """Returns an `Outcome`. It appends to `events` as it goes, since a kill lets it return nothing."""
        world = self._world
        settings = Settings(
            accept=command.accept,
            restore=not command.halt,
            pause_after_canary=command.pause,
            soak=world.soak,
            grace=world.grace,
            timeout=world.timeout,
        )
        stand_ins = {"cache": MemoryCache, "lock": MemoryLock} if world.is_in_memory else {}
        runtime = Runtime(emit=lambda event: events.append(f"{event.ref or event.type}: {event.message}"), **stand_ins)
        try:
            result = run_plans([plan_to_run(cluster, self._command(command, cluster), settings)], runtime)
        except PlannerError as error:
            return Outcome(2, str(error), events, error.reason)
        return Outcome(0 if result.is_success else 3, result.message, events, result.reason)

    def status(self, cluster):
        """Returns the JSON of `planner status`, or None where that exits 2."""
        try:
            return status_json(read_status(cluster, RELEASE, self._world.namespace, Thresholds()))
        except PlannerError:
            return None

    def history(self, cluster):
        """Returns the JSON of `planner history`, or None where that exits 2."""
        try:
            return history_json(state_of(cluster, RELEASE, self._world.namespace).record)
        except PlannerError:
            return None

    def _command(self, command, cluster):
        namespace, pool = self._world.namespace, self._world.pool
        match command:
            case moves.Apply(input=given):
                manifests = (manifest_of(*pair, namespace, pool) for pair in given.contents().items())
                documents = [from_object(manifest, "input.yaml") for manifest in manifests]
                return Command.applying(read_request(documents, RenderOptions(release=RELEASE, namespace=namespace)))
            case moves.Rollback(to=number):
                operation = operations.RollBack(number)
            case moves.Restart():
                operation = operations.Restart(datetime.fromtimestamp(cluster.now(), UTC).isoformat())
            case moves.Uninstall():
                operation = operations.Uninstall()
        return Command(RELEASE, namespace, operation)
