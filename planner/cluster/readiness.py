"""Knows when an answer can be believed: a server that is starting says 401, 403 and 404 where it should not."""

import math
import time

from planner.cluster.transport import Request, Transport

_PROBE = Request("GET", "/readyz", accept="*/*", timeout=10)
# A refused probe means that RBAC is still loading, or that this user may not ask. Only time tells them apart.
_REFUSED_AT_FIRST_CONTACT = 1.0
_REFUSED_AFTER_BREAK = 5.0


class Readiness:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self._ready_after_breaks = -1
        self._first_refusal = self._last_refusal = -math.inf

    @property
    def known(self) -> bool:
        """Whether the server was seen ready, with no sign of a restart since."""
        return self._ready_after_breaks == self._transport.breaks

    def probe(self) -> bool:
        breaks = self._transport.breaks
        status = self._transport.send(_PROBE).status
        if status in (401, 403):
            ready = self._refused_for() >= (_REFUSED_AFTER_BREAK if breaks else _REFUSED_AT_FIRST_CONTACT)
        else:
            self._last_refusal = -math.inf
            ready = status < 500 and status != 429
        if ready:
            self._ready_after_breaks = breaks
        return ready

    def _refused_for(self) -> float:
        """Seconds since this run of refusals began."""
        now = time.monotonic()
        if now - self._last_refusal > _REFUSED_AFTER_BREAK:
            self._first_refusal = now
        self._last_refusal = now
        return now - self._first_refusal
