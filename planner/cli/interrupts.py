"""Ctrl-C as a request that a run honours between two steps.

Python's own KeyboardInterrupt strikes anywhere, even inside the connection pool's lock, and the clean-up that follows
would then hang for ever.
"""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager

_SIGNALS = (signal.SIGINT, signal.SIGTERM)  # A Job or a CI runner sends the second.
TERMINATED = 128 + signal.SIGTERM  # As a shell reports it. A Job can then tell a deleted pod from a failed change.
_received: list[int] = []


@contextmanager
def deferring_interrupts() -> Iterator[None]:
    """A second signal ends the process at once, which is as safe as a kill: the lock lapses by itself."""

    def note(number: int, _frame: object) -> None:
        if _received:
            os._exit(code_after_failure())
        _received.append(number)

    earlier = {number: signal.signal(number, note) for number in _SIGNALS}
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
        _received.clear()


def checkpoint() -> None:
    if _received:
        raise KeyboardInterrupt


def code_after_failure() -> int:
    """Returns the exit code of a run that has not succeeded. Call it while interrupts are deferred."""
    return TERMINATED if signal.SIGTERM in _received else 3


def obey_sigterm() -> None:
    """The kernel drops a signal to a container's first process unless that has a handler."""
    if os.getpid() == 1:
        signal.signal(signal.SIGTERM, lambda _number, _frame: os._exit(TERMINATED))
