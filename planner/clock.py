"""The passing of time, as an interface, so that tests of waiting need not wait."""

from typing import Protocol


class Clock(Protocol):
    """The `time` module is the real one."""

    def monotonic(self) -> float: ...

    def sleep(self, seconds: float, /) -> None: ...


class Stopwatch:
    """Measures the time since it was made or last reset."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self.reset()

    def reset(self) -> None:
        self._since = self._clock.monotonic()

    @property
    def elapsed(self) -> float:
        return self._clock.monotonic() - self._since
