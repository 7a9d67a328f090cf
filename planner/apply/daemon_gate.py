"""Rolls a DaemonSet node by node, or watches the controller do it.

Every decision comes from the cluster as it is, so a run that was killed is simply run again.
"""

import time
from collections.abc import Sequence
from dataclasses import replace

from planner.apply import writing
from planner.apply.context import Context
from planner.apply.drain import Drains
from planner.apply.events import Event, Kind
from planner.apply.failure import GateError
from planner.apply.gate import Gate
from planner.cluster.parallel import parallel_map
from planner.cluster.related import RelatedObjectsReader
from planner.health.budgets import daemon_budget, disruption_allowance
from planner.health.daemonset import Memo, NodeState, is_on_delete, placed_states
from planner.health.related import RelatedObjects
from planner.health.revisions import current_revision
from planner.health.verdict import Symptom, Verdict, ready, waiting
from planner.kube.conditions import is_observed
from planner.kube.objects import Address, Manifest, dig, uid_of
from planner.plan.plan import Mode, Step
from planner.rollout.schedule import Limits, due, is_in_scope, room, to_replace, unavailable
from planner.wording import counted, duration, listed


class DaemonGate(Gate):
    def __init__(
        self, context: Context, related_reader: RelatedObjectsReader, written: Manifest, step: Step, *, soak: float
    ) -> None:
        super().__init__(context, related_reader, written, soak=soak)
        self.left: list[str] = []  # Live nodes that keep their old pod.
        self.stranded: list[str] = []  # Those of them that a taint keeps from getting a new one.
        self.is_paused = False
        self._step = step
        self._is_driving = step.rollout is not None and step.rollout.mode is Mode.NODES
        resumed = context.plan.snapshot.resumed
        damaged = resumed.damaged.get(self.ref, frozenset()) if resumed else frozenset()
        self._limits = Limits(budget=1, damaged=damaged)
        if rollout := step.rollout:
            self._limits = Limits(budget=1, skipped=rollout.skipped, chosen=rollout.chosen, damaged=rollout.damaged)
        self._is_draining = rollout is not None and rollout.drain
        self._drains = Drains(context, self.ref, rollout.driver if rollout else None)
        self._deleted: set[str] = set()
        self._had_pods: set[str] = set()
        self._memo: Memo = {}
        self._ever_done: set[str] = set()
        self._given_up: set[str] = set()

    def abandon(self) -> None:
        """Opens the nodes that this run cordoned and whose plugin works."""
        self._drains.abandon()

    def _judge(self, live: Manifest) -> Verdict:
        related = self._related_reader.read(live)
        if related.nodes is None or (is_on_delete(live) and not self._is_driving and not self.left):
            return super()._judge(live)
        if self._is_driving and (
            live["spec"]["template"] != self._written["spec"]["template"] or not is_on_delete(live)
        ):
            raise GateError(self.ref, "someone else has changed its template or strategy in mid-rollout")
        revision = current_revision(live, related) if is_observed(live) else None
        if revision is None:
            return waiting("the controller has not seen the change yet")

        states = self._states(live, related, revision)
        allowance = disruption_allowance(states, related)
        budget = daemon_budget(live, dig(live, "status", "desiredNumberScheduled", default=0))
        limits = replace(self._limits, budget=budget, allowance=allowance.pods if allowance else None)
        # First, so that a failure leaves the nodes as they are now.
        draining = self._drains.under_way(states, related) if self._is_draining else set()
        symptoms, suspects = self._observe(states, limits)
        proven = self._probation.is_proven
        is_pausing = proven and self._is_driving and self._settings.pause_after_canary
        remaining = [state for state in due(states, limits) if not (is_pausing and state.ready)]
        busy = self._drive(states, limits, related, draining, proven=proven, held=bool(suspects) or is_pausing)

        done = sum(state.is_done for state in states)
        self._ever_done.update(state.name for state in states if state.is_done)
        self.progress, progress = (done, len(states)), len(self._ever_done) + len(self._deleted)
        summary = f"{done} of {counted(len(states), 'node')} updated and available"
        if symptoms or busy:
            note = "; paused" if suspects and remaining else ""
            return waiting(summary + note, (*symptoms, *busy), progress)
        if suspects or (not proven and done):
            canary = next(state.name for state in states if state.is_done)
            who = f"the pod on {listed(suspects)} has recovered and" if suspects else f"the canary on {canary}"
            return self._soaking(f"{summary}; {who} must stay healthy for {duration(self._soak)}")
        if remaining:
            reason = _hindrance(states, remaining, limits, allowance.budget if allowance else "")
            return waiting(
                f"{summary}; {reason if self._is_driving else 'the controller is replacing pods'}", (), progress
            )
        if not self._is_draining:
            self._drains.open_marked(related.nodes[s.name] for s in states if s.is_done and s.name in related.nodes)
        return self._finish(states, summary, is_pausing=is_pausing)

    def _states(self, live: Manifest, related: RelatedObjects, revision: str) -> list[NodeState]:
        """A pod that we have deleted counts as gone, though the watch may not show it yet."""
        states = placed_states(live, related, revision, self._had_pods, self._memo)
        self._had_pods.update(state.name for state in states if state.pod)
        return [
            _emptied(state, related) if state.pod and uid_of(state.pod) in self._deleted else state for state in states
        ]

    def _observe(self, states: Sequence[NodeState], limits: Limits) -> tuple[list[Symptom], list[str]]:
        """The signs to wait for, and the nodes whose new pod has relapsed. Raises for one that has lasted too long."""
        ours = [s for s in states if s.alive and not s.is_old and s.name not in limits.skipped]
        self._probation.observe(
            (s.pod for s in ours if s.pod), (s.symptom for s in ours if s.symptom), time.monotonic()
        )
        for symptom in self._probation.overdue():
            if symptom.node not in limits.damaged:
                raise GateError(
                    self.ref, f"{symptom.message}, for more than {duration(self._settings.grace)}", symptom, is_own=True
                )
            self._give_up(symptom)
        for state in ours:
            if state.symptom and state.name in limits.damaged and self._stopwatch.idle > self._settings.timeout * 0.9:
                self._give_up(state.symptom)
        relapsed = self._probation.suspects()
        symptoms = [
            replace(state.symptom, own=False) if state.name in limits.damaged else state.symptom
            for state in ours
            if state.symptom and state.name not in self._given_up
        ]
        return symptoms, [s.name for s in ours if s.pod and uid_of(s.pod) in relapsed and s.name not in limits.damaged]

    def _give_up(self, symptom: Symptom) -> None:
        if symptom.node not in self._given_up:
            self._given_up.add(symptom.node)
            message = f"{symptom.message}. The node was unwell before, so that is not blamed on this change"
            self._context.emit(Event(Kind.WARNING, message, self.ref))

    def _drive(
        self,
        states: Sequence[NodeState],
        limits: Limits,
        related: RelatedObjects,
        draining: set[str],
        *,
        proven: bool,
        held: bool,
    ) -> list[Symptom]:
        """Replaces what may be replaced now, and returns what that leaves to wait for."""
        if not self._is_driving:
            return []
        if self._is_draining:
            spent = [_emptied(s, related) if s.name in draining and s.is_old and s.ready else s for s in states]
            allowance = disruption_allowance(spent, related)
            reserved = replace(limits, allowance=allowance.pods if allowance else None)
            chosen = to_replace(spent, reserved, proven=proven, held=held)
            self._drains.begin([state for state in chosen if state.ready])
            drained, busy = self._drains.advance([s for s in states if is_in_scope(s, limits)], related, held=held)
            # A drain takes long, and the budget may have gone elsewhere since it began.
            chosen = [state for state in chosen if not state.ready] + drained[: room(states, limits)]
        else:
            chosen, busy = to_replace(states, limits, proven=proven, held=held), []
        if chosen:
            names = [state.name for state in chosen]
            role = "broken " if not any(state.ready for state in chosen) else "" if proven else "canary "
            message = f"replacing the {role}pod{'s' * (len(names) > 1)} on {listed(names)}"
            self._context.emit(Event(Kind.NODES, message, self.ref, nodes=tuple(names)))
            parallel_map(self._delete, [state.pod for state in chosen if state.pod])
        return busy + [_replacing(state.name, related) for state in chosen]

    def _delete(self, pod: Manifest) -> None:
        self._deleted.add(uid_of(pod))
        writing.retry_transient(
            self._context, self.ref, lambda: self._context.cluster.delete(Address.of(pod), uid=uid_of(pod))
        )

    def _finish(self, states: Sequence[NodeState], summary: str, *, is_pausing: bool) -> Verdict:
        if self._is_driving:
            self._is_driving = False
            self.left = [state.name for state in states if state.is_old and state.alive]
            self.stranded = [state.name for state in states if state.is_old and state.stranded]
            self.is_paused = bool(self.left) and (is_pausing or self._limits.chosen is not None)
            self._limits = replace(self._limits, skipped=self._limits.skipped | set(self.left))
            if not self.left:  # With an old pod left, the controller would replace it with no gate.
                # That is a new generation, and the release is not Ready until the controller has seen it.
                self._written = writing.apply(self._context, self._step.desired)
                return waiting(f"{summary}; putting its declared strategy back")
        dead = [state.name for state in states if not state.alive]
        notes = [
            f"{listed(names)} {what}" for names, what in ((self.left, "left as it was"), (dead, "NotReady")) if names
        ]
        return ready("; ".join([summary, *notes]) if states else "it matches no node")


def _emptied(state: NodeState, related: RelatedObjects) -> NodeState:
    return replace(
        state, pod=None, updated=False, ready=False, available=False, symptom=_replacing(state.name, related)
    )


def _replacing(node: str, related: RelatedObjects) -> Symptom:
    return Symptom(key=node, message=f"the old pod on {node} is stopping", since=related.now, node=node)


def _hindrance(states: Sequence[NodeState], remaining: Sequence[NodeState], limits: Limits, disruption: str) -> str:
    down = unavailable(states, limits)
    if len(down) >= limits.budget:
        names = listed([f"{state.name} ({'unwell' if state.alive else 'NotReady'})" for state in down])
        return (
            f"the budget of {limits.budget} is spent on {names}; --accept skip-node:{down[0].name} goes on without it"
        )
    if limits.allowance == 0:
        return f"PodDisruptionBudget {disruption} allows no pod to go down"
    transfers = [(state.name, state.transfer) for state in remaining if state.transfer]
    return f"{transfers[0][0]} waits, as {transfers[0][1].description}" if transfers else "waiting for a canary"
