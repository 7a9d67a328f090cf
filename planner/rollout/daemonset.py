"""Replaces a DaemonSet's pods node by node, or watches its controller do so. It never writes the DaemonSet itself.

Every decision comes from the cluster as it is and from the stored canaries, so a rollout that was interrupted is simply
started again.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from planner.clock import Stopwatch
from planner.events import Event, EventType
from planner.health.budgets import DisruptionAllowance, daemon_budget, disruption_allowance
from planner.health.daemonset import Memo, NodeState, as_placed, is_awaited, node_states
from planner.health.related import RelatedObjects
from planner.health.revisions import current_revision
from planner.health.verdict import Origin, Symptom, Verdict, ready, waiting
from planner.kube.conditions import is_observed
from planner.kube.objects import Address, Manifest, Ref, dig, uid_of
from planner.kube.strategy import ROLLOUT_MODE, is_on_delete
from planner.reasons import Reason
from planner.rollout.canaries import Canaries
from planner.rollout.canary_log import CanaryLog
from planner.rollout.context import Context
from planner.rollout.cordons import open_marked
from planner.rollout.drain import Drains
from planner.rollout.failure import Deadline, StepError, retry_transient
from planner.rollout.mount_errors import MountErrors
from planner.rollout.policy import STUCK_AFTER, Policy
from planner.rollout.registration import Registrations
from planner.rollout.schedule import (
    Limits,
    due,
    fit_canaries,
    is_in_scope,
    is_spared,
    limits_of,
    to_replace,
    unavailable,
    with_failed_as_old,
)
from planner.rollout.soak import SoakTracker
from planner.wording import counted, duration, listed

_ALL_AT_ONCE = f'If its new pods wait until every old one has gone, annotate the DaemonSet {ROLLOUT_MODE}: "native"'


@dataclass(frozen=True, slots=True)
class Remainder:
    """The live nodes that still have an old pod when a rollout has done all that its policy allows."""

    nodes: tuple[str, ...] = ()
    held_back: tuple[str, ...] = ()  # Those that the policy's pause or choice of nodes left out.
    unreachable: tuple[str, ...] = ()  # Those that were skipped, or that a taint would leave with no pod.
    tainted: tuple[str, ...] = ()


class DaemonSetRollout:
    """Call `advance` with the live objects until it says Ready. It raises StepError if the new pods are bad."""

    def __init__(
        self, context: Context, daemonset: Manifest, policy: Policy, deadline: Deadline, log: CanaryLog
    ) -> None:
        self.progress: tuple[int, int] | None = None
        self.remainder: Remainder | None = None  # Set when it has replaced its last pod.
        self._context, self._policy, self._deadline, self._log = context, policy, deadline, log
        self._ref, self._template = Ref.of(daemonset), daemonset["spec"]["template"]
        self._soak = SoakTracker(soak=policy.soak, grace=policy.grace)
        self._canaries = Canaries(context, daemonset, policy, log, self._soak)
        self._registrations, self._mount_errors = Registrations(log), MountErrors(context, self._ref, policy)
        self._drains = Drains(context, self._ref, policy.drain_driver, policy) if policy.drain_driver else None
        self._age = Stopwatch(context.clock)
        self._memo: Memo = {}
        self._deleted_pods: set[str] = set()
        self._had_pods: set[str] = set()
        self._ever_done: set[str] = set()
        self._given_up: set[str] = set()
        self._opened: set[str] = set()

    @property
    def is_replacing(self) -> bool:
        return self._policy.replaces_pods and self.remainder is None

    def carry_on(self) -> None:
        """Has it replace the pods that it had to leave, once it can."""
        self.remainder = None

    def stop_checks(self) -> None:
        self._canaries.stop()

    def abandon(self, context: Context) -> None:
        """Uncordons the nodes that this rollout was draining, where the plugin works."""
        if self._drains:
            self._drains.abandon(context, self._canaries.unchecked)

    def advance(self, live: Manifest, related: RelatedObjects) -> Verdict:
        if self.is_replacing and (live["spec"]["template"] != self._template or not is_on_delete(live)):
            message = "someone else has changed its template or strategy in mid-rollout"
            raise StepError(self._ref, Reason.CHANGED_BY_OTHER, message)
        revision = current_revision(live, related) if is_observed(live) else None
        if revision is None:
            return waiting("the controller has not seen the change yet")
        states = self._node_states(live, related, revision)
        # This comes before any failure, so that `abandon` knows the nodes as they are now.
        symptoms = self._drains.observe(states, related, revision) if self._drains else []
        allowance = disruption_allowance(states, related)
        limits = self._limits(live, allowance.pods if allowance else None)
        own, relapsed = self._observe(states, limits)
        mount_errors = self._mount_errors.observe(states, related)
        symptoms += own + mount_errors
        trial = self._canaries.advance(states, limits) if self.is_replacing else None
        remaining, proven = due(states, limits), self._canaries.proven
        is_pausing = self.is_replacing and self._policy.pause_after_canary and bool(proven)
        is_pausing = is_pausing and not trial and not fit_canaries(remaining, limits, proven)
        remaining = [state for state in remaining if not (is_pausing and state.ready)]
        if self.is_replacing:
            is_stopped = bool(relapsed or mount_errors) or is_pausing
            symptoms += self._replace_pods(states, limits, related, is_stopped=is_stopped, is_on_trial=bool(trial))

        done = [state.name for state in states if state.is_done]
        self._ever_done.update(done)
        self.progress, progress = (len(done), len(states)), len(self._ever_done) + len(self._deleted_pods)
        summary = f"{len(done)} of {counted(len(states), 'node')} updated and available"
        self._deadline.advice = _ALL_AT_ONCE if remaining and self._waits_for_old_pods(states) else ""
        if trial and (trial.is_checking or trial.is_soaking) and not self._soak.suspects():
            self._deadline.extend()  # A check or a soak may be longer than the time-out, but a pod that flaps may not.
            return replace(trial, message=f"{summary}; {trial.message}")
        if symptoms:
            return waiting(summary + "; paused" * bool(relapsed and remaining), tuple(symptoms), progress)
        if relapsed or (done and not (remaining and self.is_replacing) and not (proven or self._soak.is_proven)):
            if not self._soak.suspects():
                self._deadline.extend()
            who = f"the pod on {listed(relapsed)} has recovered and" if relapsed else f"the pod on {done[0]}"
            return replace(
                waiting(f"{summary}; {who} must stay healthy for {duration(self._policy.soak)}"), is_soaking=True
            )
        if trial or remaining:
            why = trial.message if trial else _hindrance(states, remaining, limits, allowance, self._policy)
            return waiting(
                f"{summary}; {why if self.is_replacing else 'the controller is replacing pods'}", (), progress
            )
        if passing := self._passing(states, limits, related):
            self._deadline.extend()
            return waiting(f"{summary}; waiting, as {passing}")
        if not self._drains:
            nodes = related.nodes or {}
            self._opened |= open_marked(self._context, self._ref, [nodes[n] for n in done if n not in self._opened])
        return self._finish(states, limits, summary)

    def _limits(self, live: Manifest, allowance: int | None) -> Limits:
        limits = limits_of(self._policy, daemon_budget(live, dig(live, "status", "desiredNumberScheduled", default=0)))
        return replace(
            limits,
            allowance=allowance,
            skipped=limits.skipped.union(self.remainder.nodes if self.remainder else ()),
            preferred=frozenset(c.node for c in self._log).union(self._drains.evicted.stuck_on if self._drains else ()),
        )

    def _node_states(self, live: Manifest, related: RelatedObjects, revision: str) -> list[NodeState]:
        """Returns the nodes' states. A pod that was deleted counts as gone, though the cache may still show it."""
        matching = node_states(live, related, revision, self._memo, self._policy.canary_by)
        states = with_failed_as_old(as_placed(matching, live, related, self._had_pods), self._policy)
        self._had_pods.update(state.name for state in states if state.pod)
        states = [_emptied(s, related) if s.pod and uid_of(s.pod) in self._deleted_pods else s for s in states]
        if self._policy.is_undoing:
            states = [replace(s, pending_attachment=None) if _is_stuck(s, related.now) else s for s in states]
        return [self._registrations.judged(state, related) for state in states] if related.driver else states

    def _waits_for_old_pods(self, states: Sequence[NodeState]) -> bool:
        """Whether the canary runs and is not Ready, as with software that cannot start beside its older self."""
        canary = next((state for state in states if state.name == self._canaries.unchecked), None)
        return bool(canary and not canary.ready and dig(canary.pod, "status", "phase") == "Running")

    def _passing(self, states: Sequence[NodeState], limits: Limits, related: RelatedObjects) -> str | None:
        """Returns what a node is going through, if that will soon let the rollout end with no node left over."""
        if not self.is_replacing or self._policy.pause_after_canary or self._age.elapsed > self._context.timeout:
            return None
        awaited = (s for s in states if is_in_scope(s, limits) and is_awaited(s, related.now, self._context.timeout))
        return next((f"{state.name} {state.passing.description}" for state in awaited if state.passing), None)

    def _observe(self, states: Sequence[NodeState], limits: Limits) -> tuple[list[Symptom], list[str]]:
        """Returns the symptoms to wait for, and the nodes whose new pod was healthy and then was not."""
        new = [s for s in states if s.alive and not s.is_old and s.name not in limits.skipped]
        excused = limits.unhealthy_before
        now = self._context.clock.monotonic()
        self._soak.observe((s.pod for s in new if s.pod), (s.symptom for s in new if s.symptom), now)
        for symptom in self._soak.overdue():
            if symptom.node not in excused:
                message = f"{symptom.message}, for more than {duration(self._policy.grace)}"
                raise StepError(self._ref, Reason.POD_FAILING, message, symptom, is_curable=True)
            self._give_up(symptom)
        for state in new:
            if state.symptom and state.name in excused and self._deadline.is_near:
                self._give_up(state.symptom)
        suspects = self._soak.suspects()
        symptoms = [
            replace(state.symptom, cause=Origin.ELSEWHERE) if state.name in excused else state.symptom
            for state in new
            if state.symptom and state.name not in self._given_up
        ]
        return symptoms, [s.name for s in new if s.pod and uid_of(s.pod) in suspects and s.name not in excused]

    def _give_up(self, symptom: Symptom) -> None:
        if symptom.node not in self._given_up:
            self._given_up.add(symptom.node)
            message = f"{symptom.message}. The node's pod was failing before, so this change is not blamed"
            self._context.emit(Event(EventType.WARNING, Reason.NODE_UNHEALTHY, message, self._ref))

    def _replace_pods(
        self,
        states: Sequence[NodeState],
        limits: Limits,
        related: RelatedObjects,
        *,
        is_stopped: bool,
        is_on_trial: bool,
    ) -> list[Symptom]:
        """Deletes the pods that may be replaced now, and returns what that leaves to wait for."""
        canaries, drains, draining = self._canaries, self._drains, list[Symptom]()
        spent, reserved = states, limits
        if drains:  # A node that is being drained has its share of the budget reserved.
            spent = [_emptied(s, related) if drains.has(s.name) and s.is_old and s.ready else s for s in states]
            allowance = disruption_allowance(spent, related)
            reserved = replace(limits, allowance=allowance.pods if allowance else None)
        chosen = to_replace(spent, reserved, proven=canaries.proven, is_stopped=is_stopped or is_on_trial)
        chosen = [state for state in chosen if canaries.is_prepared(state)]
        if drains:
            drains.begin([state for state in chosen if state.ready])
            in_scope = [state for state in states if is_in_scope(state, limits)]
            drained, draining = drains.advance(in_scope, related, is_stopped=is_stopped, unchecked=canaries.unchecked)
            # A drain takes long, and other nodes may have used up the budget since it began. After a kill, drains may
            # also be found on nodes whose pool has yet to pass a canary.
            among = replace(limits, chosen=frozenset(state.name for state in drained))
            cleared = to_replace(states, among, proven=canaries.proven, is_stopped=is_on_trial) if drained else []
            chosen = [state for state in chosen if not state.ready] + cleared
        if chosen:
            self._delete_pods(chosen, related)
        return draining + [_stopping(state.name, related) for state in chosen]

    def _delete_pods(self, chosen: Sequence[NodeState], related: RelatedObjects) -> None:
        names, is_canary = [state.name for state in chosen], chosen[0].pool not in self._canaries.proven
        role, reason = ("canary ", Reason.REPLACING_CANARY) if is_canary else ("", Reason.REPLACING_PODS)
        if not any(state.ready for state in chosen):
            role, reason = "broken ", Reason.REPLACING_BROKEN_PODS
        self._registrations.await_anew(names, related)
        self._canaries.begin(chosen, self._registrations)
        message = f"replacing the {role}pod{'s' * (len(names) > 1)} on {listed(names)}"
        self._context.emit(Event(EventType.NODES, reason, message, self._ref, nodes=tuple(names)))
        pods = [state.pod for state in chosen if state.pod]
        self._deleted_pods.update(map(uid_of, pods))
        self._context.cluster.map(lambda pod: delete_pod(self._context, self._ref, pod), pods)

    def _finish(self, states: Sequence[NodeState], limits: Limits, summary: str) -> Verdict:
        if self.is_replacing:
            old = [state for state in states if state.is_old and state.alive]
            wanted = [state for state in old if not is_spared(state, limits)]
            unreachable = tuple(s.name for s in wanted if s.blocked_by_taint or s.name in limits.skipped)
            self.remainder = Remainder(
                nodes=tuple(state.name for state in old),
                held_back=tuple(state.name for state in wanted if state.name not in unreachable),
                unreachable=unreachable,
                tainted=tuple(state.name for state in wanted if state.blocked_by_taint),
            )
        left, dead = list(self.remainder.nodes if self.remainder else ()), [s.name for s in states if not s.alive]
        notes = [f"{listed(names)} {what}" for names, what in ((left, "left as it was"), (dead, "NotReady")) if names]
        return ready("; ".join([summary, *notes]) if states else "it matches no node")


def delete_pod(context: Context, workload: Ref, pod: Manifest) -> None:
    retry_transient(context, workload, lambda: context.cluster.delete(Address.of(pod), uid=uid_of(pod)))


def _is_stuck(state: NodeState, now: float) -> bool:
    return state.pending_attachment is not None and now - state.pending_attachment.since > STUCK_AFTER


def _emptied(state: NodeState, related: RelatedObjects) -> NodeState:
    return replace(state, pod=None, updated=False, ready=False, available=False, symptom=_stopping(state.name, related))


def _stopping(node: str, related: RelatedObjects) -> Symptom:
    return Symptom(key=node, message=f"the old pod on {node} is stopping", since=related.now, node=node)


def _hindrance(
    states: Sequence[NodeState],
    remaining: Sequence[NodeState],
    limits: Limits,
    allowance: DisruptionAllowance | None,
    policy: Policy,
) -> str:
    """Returns why no further pod can be replaced right now."""
    down = unavailable(states, limits)
    if len(down) >= limits.budget:
        names = listed([f"{state.name} ({_why_down(state)})" for state in down])
        return f"the budget of {limits.budget} is spent on {names}; {policy.down_node_advice.format(node=down[0].name)}"
    if allowance and allowance.pods == 0:
        return f"PodDisruptionBudget {allowance.budget} allows no pod to go down"
    for state in remaining:
        if state.pending_attachment:
            return f"{state.name} waits, as {state.pending_attachment.description}"
    return "waiting for a canary"


def _why_down(state: NodeState) -> str:
    return state.passing.description if state.passing else "unhealthy" if state.alive else "NotReady"
