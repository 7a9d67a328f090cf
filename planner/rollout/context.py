"""What everything that writes to a cluster and waits for it needs."""

from collections.abc import Callable
from dataclasses import dataclass

from planner.clock import Clock
from planner.cluster.client import Cluster
from planner.cluster.informer_cache import Cache
from planner.events import Emit


@dataclass(frozen=True, slots=True, kw_only=True)
class Context:
    cluster: Cluster
    cache: Cache
    emit: Emit
    checkpoint: Callable[[], None]  # Raises if the work must end, as on Ctrl-C.
    timeout: float  # How long to wait for anything that makes no progress.

    @property
    def clock(self) -> Clock:
        return self.cluster.clock
