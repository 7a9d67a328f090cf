"""Tracks whether the API server is ready. While it starts, it wrongly answers 401, 403 and 404."""

import math
import time
from typing import TYPE_CHECKING

from planner.cluster.request import ApiRequest

if TYPE_CHECKING:
    from planner.cluster.transport import Transport

_READYZ = ApiRequest("GET", "/readyz", accept="*/*", timeout=10)
# A 401 or 403 from /readyz means either that RBAC is still loading or that this user may not ask. If it lasts for
# this many seconds, we assume the latter and take the server to be ready.
_WAIT_AT_FIRST_CONTACT = 1.0
_WAIT_AFTER_RESTART = 5.0


class Readiness:
    def __init__(self, transport: "Transport") -> None:
        self._transport = transport
        self._ready_at_restart_signs = -1
        self._first_refusal = self._last_refusal = -math.inf

    @property
    def is_confirmed(self) -> bool:
        """Whether the server was seen ready, with no sign of a restart since."""
        return self._ready_at_restart_signs == self._transport.restart_signs

    def check(self) -> bool:
        """Asks /readyz, and returns whether the server is ready."""
        restart_signs = self._transport.restart_signs
        status = self._transport.send(_READYZ).status
        if status in (401, 403):
            ready = self._refused_for() >= (_WAIT_AFTER_RESTART if restart_signs else _WAIT_AT_FIRST_CONTACT)
        else:
            self._last_refusal = -math.inf
            ready = status < 500 and status != 429
        if ready:
            self._ready_at_restart_signs = restart_signs
        return ready

    def _refused_for(self) -> float:
        """Records a 401 or 403 from /readyz, and returns for how many seconds it has been answering so."""
        now = time.monotonic()
        if now - self._last_refusal > _WAIT_AFTER_RESTART:
            self._first_refusal = now
        self._last_refusal = now
        return now - self._first_refusal
