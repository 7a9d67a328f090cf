"""One DaemonSet's canaries, as they are stored."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from planner.events import Emit, Event, EventType
from planner.health.canary import Canary, Trial
from planner.kube.objects import Ref
from planner.reasons import Reason
from planner.rollout.volume_check import CheckResult, Proof


class CanaryLog:
    """Every change is stored before the rollout acts on it. The caller ties the store to one input."""

    def __init__(
        self, daemonset: Ref, canaries: Iterable[Canary], store: Callable[[tuple[Canary, ...]], None], emit: Emit
    ) -> None:
        self._ref, self._store, self._emit = daemonset, store, emit
        self._canaries = {canary.node: canary for canary in canaries}
        self._doubts: dict[str, str] = {}  # A driver's error may quote a credential, so these are never stored.

    def __iter__(self) -> Iterator[Canary]:
        return iter(self._canaries.values())

    def on(self, node: str) -> Canary:
        return self._canaries.get(node) or Canary(node=node)

    def put(self, *canaries: Canary) -> None:
        self._canaries |= {canary.node: canary for canary in canaries}
        self._store(tuple(self))

    def reopen_unless_passed(self, checks: frozenset[str]) -> None:
        """An earlier run's canary is tried again if this run has further checks, or might now prove the storage."""
        for canary in list(self):
            if canary.trial is Trial.STORAGE_NOT_PROVED or (canary.trial is Trial.PASSED and checks - canary.checks):
                self._canaries[canary.node] = replace(canary, trial=Trial.OPEN)

    def put_baseline(self, node: str, outcome: CheckResult) -> None:
        works = outcome.proof is Proof.WORKS
        self.put(replace(self.on(node), baseline=works, deletes=works and not outcome.lingering))
        if not works:
            message = f"the volume check fails on {node} before the change, which is not blamed: {outcome.problem}"
            self._emit(Event(EventType.WARNING, Reason.STORAGE_BROKEN_BEFORE, message, self._ref))

    def doubt(self, node: str, outcome: CheckResult) -> None:
        """Notes a check that did not pass, and that does not speak against the change."""
        how = "cannot tell" if outcome.proof is Proof.CANNOT_TELL else "did not pass before the change, and fails"
        self._doubts[node] = f"the volume check {how} on {node}: {outcome.problem}"
        self._emit(Event(EventType.WARNING, Reason.STORAGE_NOT_PROVED, self._doubts[node], self._ref))

    def why_not_proved(self) -> list[str]:
        """An inconclusive canary does not count, since another has taken its place."""
        stored = {
            c.node: f"the volume check did not pass on {c.node}" for c in self if c.trial is Trial.STORAGE_NOT_PROVED
        }
        doubts = {node: why for node, why in self._doubts.items() if self.on(node).trial is not Trial.INCONCLUSIVE}
        return list((stored | doubts).values())
