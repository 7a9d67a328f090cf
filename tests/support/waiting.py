"""Waiting for conditions, never for fixed times."""

import time


def eventually(predicate, timeout=90, interval=0.05):
    """The first true value of `predicate()`. The time-out is generous, since it is only reached on failure."""
    __tracebackhide__ = True
    deadline = time.monotonic() + timeout
    while not (value := predicate()):
        if time.monotonic() > deadline:
            raise AssertionError(f"still {value!r} after {timeout} s")
        time.sleep(interval)
        interval = min(interval * 1.2, max(interval, 0.3))
    return value
