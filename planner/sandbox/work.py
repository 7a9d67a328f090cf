"""A work queue with delays, like that of a Kubernetes controller."""

import heapq
import itertools
import logging
import math
import threading
import time
from collections.abc import Callable

from planner.errors import PlannerError

# Brings the object with this key up to date, and returns the `time.time()` at which to call it again.
Sync = Callable[[str], float]
_Item = tuple[Sync, str]
_RETRY_SECONDS = 0.3


class WorkQueue:
    """An item is queued once however often it is added, and never runs on two threads at once."""

    def __init__(self, workers: int) -> None:
        self._changed = threading.Condition()
        self._heap: list[tuple[float, int, _Item]] = []
        self._order = itertools.count()
        self._due: dict[_Item, float] = {}
        self._running: dict[_Item, float] = {}  # Each running item, and when it must run again.
        self._stopped = False
        self._threads = [threading.Thread(target=self._work, daemon=True) for _ in range(workers)]
        for thread in self._threads:
            thread.start()

    def add(self, sync: Sync, key: str) -> None:
        with self._changed:
            self._schedule((sync, key), time.time())

    def stop(self) -> None:
        with self._changed:
            self._stopped = True
            self._changed.notify_all()
        for thread in self._threads:
            thread.join()

    def _schedule(self, item: _Item, due: float) -> None:
        if item in self._running:
            self._running[item] = min(due, self._running[item])
        elif due < self._due.get(item, math.inf):
            self._due[item] = due
            heapq.heappush(self._heap, (due, next(self._order), item))
            self._changed.notify()

    def _take(self) -> _Item | None:
        with self._changed:
            while not self._stopped:
                wait = self._heap[0][0] - time.time() if self._heap else None
                if wait is None or wait > 0:
                    self._changed.wait(wait)
                    continue
                due, _, item = heapq.heappop(self._heap)
                if self._due.get(item) == due:
                    del self._due[item]
                    self._running[item] = math.inf
                    self._changed.notify()  # Another worker must now wait for the next item.
                    return item
            return None

    def _work(self) -> None:
        while item := self._take():
            sync, key = item
            try:
                due = sync(key)
            except PlannerError:  # A conflict, or an API server that is restarting.
                due = time.time() + _RETRY_SECONDS
            except Exception:
                logging.getLogger(__name__).exception("the sandbox failed to simulate %s", key)
                due = math.inf
            with self._changed:
                self._schedule(item, min(due, self._running.pop(item)))
