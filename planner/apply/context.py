"""What every part of a running plan shares."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from planner.apply.events import Emit
from planner.cluster.client import Cluster
from planner.cluster.informer_cache import InformerCache
from planner.plan.plan import Plan


@dataclass(frozen=True, slots=True, kw_only=True)
class Context:
    cluster: Cluster  # It writes only while the lock is ours.
    plan: Plan
    watch: InformerCache
    emit: Emit
    checkpoint: Callable[[], None]  # Raises if the run must end: on Ctrl-C, or with the lock lost.
    is_restoring: bool = False


class Stopwatch:
    """The time since the last progress."""

    def __init__(self) -> None:
        self._best = -1
        self.reset()

    def reset(self) -> None:
        self._since = time.monotonic()

    def note(self, progress: int) -> None:
        if progress > self._best:
            self._best = progress
            self.reset()

    @property
    def idle(self) -> float:
        return time.monotonic() - self._since
