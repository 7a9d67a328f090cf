"""A clock that jumps from one timer to the next."""

import heapq
import itertools

from planner.kube.objects import timestamp

_EPOCH = 1_800_000_000


class Clock:
    def __init__(self):
        self.on_tick = lambda: None  # It runs before time moves, and after each timer.
        self._elapsed = 0.0
        self._timers = []
        self._order = itertools.count()

    def monotonic(self):
        return self._elapsed

    def now(self):
        return _EPOCH + self._elapsed

    def timestamp(self):
        return timestamp(self.now())

    def after(self, seconds, action):
        heapq.heappush(self._timers, (self._elapsed + seconds, next(self._order), action))

    def sleep(self, seconds):
        end = self._elapsed + seconds
        self.on_tick()
        while self._timers and self._timers[0][0] <= end:
            self._elapsed, _, action = heapq.heappop(self._timers)
            action()
            self.on_tick()
        self._elapsed = end

    def run_out(self):
        """Sleeps until no timer is left."""
        self.sleep(0)
        while self._timers:
            self.sleep(1)
