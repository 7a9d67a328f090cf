"""Takes a plan's phases in order: write, then wait until every gate so far holds."""

import time
from collections.abc import Sequence
from contextlib import suppress
from itertools import groupby

from planner.apply import writing
from planner.apply.context import Context, Stopwatch
from planner.apply.daemon_gate import DaemonGate
from planner.apply.drain import Drains
from planner.apply.events import Event, Kind
from planner.apply.failure import GateError
from planner.apply.gate import Gate
from planner.apply.interrupts import allow_clean_up
from planner.apply.journal import Journal
from planner.apply.staged_gate import StagedGate
from planner.apply.stateful_gate import StatefulGate
from planner.cluster.errors import ClusterError
from planner.cluster.informer_cache import query_for
from planner.cluster.parallel import parallel_map
from planner.cluster.reads import try_list
from planner.cluster.related import NODES, RelatedObjectsReader, shipped_drivers
from planner.diff.change import Action
from planner.errors import PlannerError
from planner.health.verdict import Health
from planner.kube.hooks import hook_of
from planner.kube.objects import Manifest, Ref, annotations_of, dig, is_deleting
from planner.kube.pods import is_daemonset
from planner.kube.retention import stores_data
from planner.plan.phases import hook_key
from planner.plan.plan import Mode, Phase, Step, Task
from planner.plan.rollouts import asks_for_draining
from planner.wording import duration

_RUN_FOR = "planner.dev/run-for"
_PAST = {Action.CREATE: "created", Action.UPDATE: "updated", Action.REPLACE: "replaced", Action.DELETE: "deleted"}


class Runner:
    def __init__(self, context: Context, journal: Journal, *, attempt: str) -> None:
        self.written: dict[Ref, Manifest] = {}
        self.deleted: set[Ref] = set()
        self.refusals: list[GateError] = []  # Writes that a restore went on without.
        self.unwritten = sum(step.action is not None for step in context.plan.steps())
        self._context, self._journal, self._attempt = context, journal, attempt
        self._gates: list[Gate] = []
        self._passed: set[Gate] = set()

    @property
    def left(self) -> dict[Ref, list[str]]:
        """For each DaemonSet that is still held: the live nodes that keep their old pod."""
        return {gate.ref: gate.left for gate in self._daemon_gates if gate.left}

    @property
    def stranded(self) -> list[str]:
        return sorted({node for gate in self._daemon_gates for node in gate.stranded})

    def run(self, phases: Sequence[Phase]) -> None:
        """Returns early where the user asked for a pause."""
        try:
            for phase in phases:
                # An old pod may still need what would be pruned.
                if any(gate.is_paused for gate in self._daemon_gates) or (self.left and phase.name == "prune"):
                    return
                if self.refusals and phase.steps[0].task is Task.DELETE:  # So may an object that was not restored.
                    return
                self._context.emit(Event(Kind.PHASE, phase.name))
                self._run_phase(phase)
        except BaseException as error:
            # A restore picks the drains up where they are.
            will_restore = isinstance(error, GateError) and error.is_own and self._context.plan.may_restore
            if self._context.is_restoring or not will_restore:
                self.abandon(error)
            raise

    def abandon(self, error: BaseException) -> None:
        if isinstance(error, KeyboardInterrupt):
            allow_clean_up()
        for gate in self._daemon_gates:
            with suppress(PlannerError):
                gate.abandon()

    @property
    def _daemon_gates(self) -> list[DaemonGate]:
        return [gate for gate in self._gates if isinstance(gate, DaemonGate)]

    def _run_phase(self, phase: Phase) -> None:
        # Before the writes, since a Job may come, complete and go in an instant.
        self._context.watch.prepare(
            query_for(step.desired) for step in phase.steps if step.ref.kind == "Job" and step.gate
        )
        if phase.steps[0].task is Task.HOOK:
            self._run_hooks(phase.steps)
            return
        for _, batch in groupby(sorted(phase.steps, key=lambda step: step.batch), key=lambda step: step.batch):
            self.unwritten -= sum(parallel_map(self._carry_out, batch))
        refused = {error.ref for error in self.refusals}
        if gated := [step for step in phase.steps if step.gate and step.ref not in refused]:
            self._gates += self._open_gates([(s, self.written.get(s.ref) or self._as_found(s)) for s in gated])
            self._wait(self._gates)

    def _carry_out(self, step: Step) -> bool:
        if step.action is None:
            return False
        if step.task is Task.DELETE and step.live:
            writing.delete(self._context, step.live, is_for_good=True)
            self.deleted.add(step.ref)
            if asks_for_draining(step.live, self._context.plan.release.rules):
                Drains(self._context, step.ref, None).open_marked(try_list(self._context.cluster, NODES) or ())
        elif step.task is Task.UNFINALIZE:
            writing.remove_finalizer(self._context, step.address, str(step.note))
        else:
            try:
                self.written[step.ref] = writing.write(self._context, step)
            except GateError as error:
                if not self._context.is_restoring:
                    raise
                self.refusals.append(error)  # One object must not keep the bad pods running.
                return False
        self._context.emit(Event(Kind.WROTE, "adopted" if step.ownership.adopting else _PAST[step.action], step.ref))
        return True

    def _as_found(self, step: Step) -> Manifest:
        if live := step.live or self._context.cluster.get(step.address):
            return live
        raise GateError(step.ref, "someone has deleted it")

    def _open_gates(self, gated: Sequence[tuple[Step, Manifest]]) -> list[Gate]:
        context, objects = self._context, [written for _, written in gated]
        context.watch.prepare(map(query_for, objects))
        shipped = shipped_drivers(context.plan.members)
        related_reader, restarting = (
            RelatedObjectsReader(context.cluster, context.watch, objects, shipped),
            context.plan.restarting,
        )

        def gate(step: Step, written: Manifest) -> Gate:
            has_new_pods = step.ref in restarting
            # An earlier template needs no soak while pods of it still run well; with none left, it gets a canary.
            has_canary = step.rollout is not None and any(wave.label == "canary" for wave in step.rollout.waves)
            soak = context.plan.soak if has_new_pods and (has_canary or not context.is_restoring) else 0
            if context.is_restoring and step.rollout and step.rollout.mode is Mode.STAGED:
                return StagedGate(context, related_reader, written)
            if is_daemonset(step.ref):
                return DaemonGate(context, related_reader, written, step, soak=soak)
            if step.ref.kind == "StatefulSet" and has_new_pods:
                return StatefulGate(context, related_reader, written, soak=soak)
            return Gate(context, related_reader, written, soak=soak)

        return [gate(step, written) for step, written in gated]

    def _wait(self, gates: Sequence[Gate]) -> None:
        """Gates that have passed are asked again, so that a pod which crashes a phase later still counts."""
        context, blind = self._context, Stopwatch()
        while True:
            context.checkpoint()
            began = time.thread_time()
            if context.watch.is_fresh:
                blind.reset()
                if all([self._poll(gate) for gate in gates]):  # noqa: C419 - every gate must be polled.
                    return
            elif blind.idle > context.plan.settings.timeout:
                raise ClusterError(f"the cluster has not answered for {duration(context.plan.settings.timeout)}")
            elif blind.idle > 1:
                context.emit(Event(Kind.WAITING, "the connection to the cluster is broken; trying again"))
                for gate in gates:
                    gate.excuse_outage()
            # On many nodes or gates, looking takes about a tenth of a core, and the watches can keep up.
            time.sleep(min(9 * (time.thread_time() - began), 0.5))
            context.watch.wait()

    def _poll(self, gate: Gate) -> bool:
        verdict = gate.poll()
        if verdict.state is not Health.READY:
            self._passed.discard(gate)
            self._context.emit(Event(Kind.WAITING, verdict.message, gate.ref, progress=gate.progress))
        elif gate not in self._passed:
            self._passed.add(gate)
            self._journal.gate_passed(gate.ref)
            self._context.emit(Event(Kind.PASSED, verdict.message, gate.ref, progress=gate.progress))
        return gate in self._passed

    def _run_hooks(self, steps: Sequence[Step]) -> None:
        """As Helm does: one at a time, and what is to be deleted on success only when all have run or one fails."""
        finished: list[Manifest] = []
        for step in steps:
            hook = hook_of(step.desired)
            policies = hook.delete_policies if hook and not stores_data(step.ref) else frozenset()
            written = self._start_hook(step)
            try:
                if step.gate:
                    self._wait(self._open_gates([(step, written)]))
                    self._journal.hook_done(hook_key(str(step.note), step.ref))
            except GateError as error:
                error.afterwards = [written, *finished] if "hook-failed" in policies else finished
                raise
            self.unwritten -= 1
            finished += [written] if "hook-succeeded" in policies else []
        for written in reversed(finished):
            writing.delete(self._context, written)
        if finished:
            names = ", ".join(Ref.of(written).id for written in finished)
            self._context.emit(Event(Kind.NOTE, f"deleted, as their hook-delete-policy asks: {names}"))

    def _start_hook(self, step: Step) -> Manifest:
        run = f"{step.note} of {self._attempt}"
        live = self._context.cluster.get(step.address)
        has_failed = dig(live, "status", "failed") or dig(live, "status", "phase") == "Failed"
        if live and annotations_of(live).get(_RUN_FOR) == run and not is_deleting(live) and not has_failed:
            return live  # A run that was killed started it.
        if live and not stores_data(step.ref):
            writing.delete(self._context, live)
        metadata = {**step.desired["metadata"], "annotations": {**annotations_of(step.desired), _RUN_FOR: run}}
        written = writing.apply(self._context, {**step.desired, "metadata": metadata})
        self._context.emit(Event(Kind.WROTE, f"created as a {step.note} hook", step.ref))
        return written
