"""Sends one request once, over pooled connections, and keeps what the answers reveal about the server."""

import contextlib
import email.utils
import socket
import threading
import time
import weakref
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlencode, urlsplit

import urllib3

from planner import __version__
from planner.cluster.credentials import Credentials, impersonation_headers, refusal
from planner.cluster.errors import ClusterError
from planner.cluster.route import Route

Response = urllib3.BaseHTTPResponse

CONNECT_TIMEOUT = 5.0
FIRST_ANSWER_TIMEOUT = 10.0
_CLOCK_TOLERANCE = 2.0


@dataclass(frozen=True, slots=True)
class Request:
    method: str
    path: str
    query: Mapping[str, str] = field(default_factory=dict)
    body: Any = field(default=None, repr=False)
    content_type: str = "application/json"
    accept: str = "application/json"
    timeout: float = 65.0  # The server gives up after 60 s, and says why.
    stream: bool = False
    writes: bool = False
    about_secret: bool = False
    needs_ready_server: bool = False  # Even a 200 may be wrong while the server starts.


class Closed(ClusterError):  # noqa: N818
    def __init__(self) -> None:
        super().__init__("the connection to the cluster was closed")


class Transport:
    def __init__(self, route: Route) -> None:
        self.route = route
        self.closed = threading.Event()
        self.has_answered = False
        self.has_accepted_us = False
        self.breaks = 0  # Signs so far that the server may have restarted.
        self.clock_offset = 0.0
        target = route.target
        server = urlsplit(target.server)
        self._prefix = server.path if server.scheme == "https" or not route.proxy else target.server
        self._credentials = Credentials(target)
        self._headers = urllib3.HTTPHeaderDict(impersonation_headers(target.user))
        self._headers.update({"Host": server.netloc, "User-Agent": f"planner/{__version__}"})
        if not (route.is_local or target.cluster.get("disable-compression")):
            self._headers["Accept-Encoding"] = "gzip"
        self._lock = threading.Lock()
        self._pools: dict[bytes, urllib3.HTTPConnectionPool] = {}
        self._sockets: weakref.WeakSet[socket.socket] = weakref.WeakSet()
        self._last_date = ""

    def send(self, request: Request, body: bytes | None = None) -> Response:
        """Any answer of the server's. Raises urllib3's HTTPError when there is none."""
        if self.closed.is_set():
            raise Closed
        credential = self._credentials.current()
        headers = self._headers.copy()
        headers["Accept"] = request.accept
        if credential.authorization:
            headers["Authorization"] = credential.authorization
        if body is not None:
            headers["Content-Type"] = request.content_type
        wait = request.timeout if self.has_answered else min(request.timeout, FIRST_ANSWER_TIMEOUT)
        pool = self._pool(credential.certificate_and_key)
        started = time.time()
        try:
            response = pool.urlopen(
                request.method,
                self._prefix + request.path + (f"?{urlencode(request.query)}" if request.query else ""),
                body=body,
                headers=headers,
                retries=False,
                redirect=False,
                assert_same_host=False,
                timeout=urllib3.Timeout(connect=CONNECT_TIMEOUT, read=wait),
                preload_content=not request.stream,
            )
        except urllib3.exceptions.HTTPError:
            self.note_break()
            raise
        except ValueError:  # Its text would quote the header.
            raise refusal(self.route.target, "a name in the context holds a line break or cannot be encoded") from None
        self.has_answered = True
        if response.status == 401:
            self._credentials.reject(credential)
        elif response.status < 300:
            self.has_accepted_us = True
        elif response.status in (502, 503, 504):  # How a restart looks from behind a load balancer.
            self.note_break()
        self._read_clock(response.headers.get("Date", ""), started)
        return response

    def note_break(self) -> None:
        with self._lock:
            self.breaks += 1

    def close(self) -> None:
        self.closed.set()
        with self._lock:
            for open_socket in list(self._sockets):
                hang_up(open_socket)
            for pool in self._pools.values():
                pool.close()

    def _pool(self, certificate_and_key: bytes) -> urllib3.HTTPConnectionPool:
        """A client certificate is shown once per connection, so a new one needs new connections."""
        with self._lock:
            if certificate_and_key not in self._pools:
                pool = self.route.open_pool(certificate_and_key)
                pool.ConnectionCls = self._observed(pool.ConnectionCls)
                self._pools = {certificate_and_key: pool}
            return self._pools[certificate_and_key]

    def _observed(self, base: Any) -> Any:
        transport = self

        class Connection(base):  # type: ignore[misc]
            was_open = False

            def connect(self) -> None:
                # urllib3 quietly replaces an idle connection that the server closed: the only trace of a restart.
                if self.was_open:
                    transport.note_break()
                super().connect()
                self.was_open = True
                with transport._lock:
                    transport._sockets.add(self.sock)
                if transport.closed.is_set():
                    hang_up(self.sock)

        return Connection

    def _read_clock(self, date: str, started: float) -> None:
        now = time.time()
        if date == self._last_date or now - started > _CLOCK_TOLERANCE:
            return
        self._last_date = date
        if parsed := email.utils.parsedate_tz(date):
            offset = email.utils.mktime_tz(parsed) + 0.5 - (started + now) / 2  # The header drops the fraction.
            self.clock_offset = offset if abs(offset) > _CLOCK_TOLERANCE else 0.0


def hang_up(open_socket: Any) -> None:
    """Wakes a thread that is reading from the socket, which closing it would not."""
    plain = getattr(open_socket, "socket", open_socket)  # TLS inside a TLS proxy wraps the real one.
    if isinstance(plain, socket.socket):
        with contextlib.suppress(OSError):
            socket.socket.shutdown(plain, socket.SHUT_RDWR)  # Not SSLSocket's own, which is not thread-safe.
