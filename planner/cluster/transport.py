"""Sends a request once through the `kubernetes` client, and records what the responses reveal about the server."""

import email.utils
import functools
import json
import logging
import re
import threading
import time
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode, urlsplit

import urllib3
from kubernetes.client import ApiClient, ApiException
from urllib3.connection import HTTPConnection

from planner import __version__
from planner.cluster.credentials import Credentials, impersonation_headers
from planner.cluster.dialer import Dialer, is_dropped
from planner.cluster.errors import credentials_error
from planner.cluster.request import APPLY_PATCH, ApiRequest, ClientClosedError, Response, interrupt

CONNECT_TIMEOUT = 5.0
FIRST_ANSWER_TIMEOUT = 10.0
_REQUESTS = logging.getLogger("planner.requests")
_CLOCK_TOLERANCE = 2.0
_UNSAFE_IN_YAML = re.compile(r"[\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]")


@dataclass(slots=True)
class _Connection:
    """An API client and the one connection that it keeps open."""

    client: ApiClient
    certificate_and_key: bytes  # What it showed in the handshake. Another certificate needs another connection.
    http: HTTPConnection | None = None  # Known from the first response on.

    def close(self) -> None:
        if self.http:
            self.http.close()
        self.client.close()


class Transport:
    """Sends requests from any number of threads, each on an idle connection or a new one.

    A single client's pool would replace a connection that the server closed without telling us, and that may be
    the only sign that the server restarted.
    """

    def __init__(self, dialer: Dialer) -> None:
        self.context = dialer.context
        self.closed = threading.Event()
        self.has_answered = False
        self.has_accepted_credentials = False
        self.restart_signs = 0  # How many failures so far could have been a restart of the server.
        self.clock_offset = 0.0  # Seconds by which the server's clock is ahead of ours.
        self._dialer = dialer
        self._credentials = Credentials(self.context)
        self._headers = urllib3.HTTPHeaderDict(impersonation_headers(self.context.user))
        self._headers.update({"Host": urlsplit(self.context.server).netloc, "User-Agent": f"planner/{__version__}"})
        if not (dialer.is_local or self.context.cluster.get("disable-compression")):
            self._headers["Accept-Encoding"] = "gzip"
        self._lock = threading.Lock()
        self._idle: list[_Connection] = []
        self._streams: dict[Response, _Connection] = {}
        self._last_date = ""

    def send(self, request: ApiRequest) -> Response:
        """Returns the server's response, whatever its status. Raises Unreachable if there is none."""
        if self.closed.is_set():
            raise ClientClosedError
        credential = self._credentials.current()
        connection = self._take_connection(credential.certificate_and_key)
        started = time.time()
        try:
            response = self._call(connection, request, credential.authorization)
        except (urllib3.exceptions.HTTPError, ApiException) as error:
            connection.close()
            self.note_restart_sign()
            _log(request, "no answer", started)
            raise self._dialer.diagnose(error) from error
        except ValueError:  # Its text is not shown, because it quotes the header.
            detail = "a name in the context holds a line break or cannot be encoded"
            raise credentials_error(self.context, detail) from None
        _log(request, response.status, started)
        self.has_answered = True
        if response.status == 401:
            self._credentials.invalidate(credential)
        elif response.status < 300:
            self.has_accepted_credentials = True
        elif response.status in (502, 503, 504):  # A load balancer answers so while the server restarts.
            self.note_restart_sign()
        self._read_clock(response.headers.get("Date", ""), started)
        return response

    def end_stream(self, response: Response) -> None:
        """Closes a streamed response. Its connection is used again if the server finished the response."""
        is_finished = response.connection is None
        with self._lock:
            connection = self._streams.pop(response)
            response.close()
        if is_finished:
            self._give_back(connection)
        else:
            connection.close()

    def was_dropped(self, error: BaseException) -> bool:
        """Does what `is_dropped` does, for retry.py, which must not import the slow `kubernetes` package."""
        return is_dropped(error)

    def note_restart_sign(self) -> None:
        with self._lock:
            self.restart_signs += 1

    def close(self) -> None:
        """Refuses further requests and ends every stream. A request that was already sent runs to its end."""
        self.closed.set()
        with self._lock:
            for response in self._streams:
                interrupt(response)
            while self._idle:
                self._idle.pop().close()

    def _call(self, connection: _Connection, request: ApiRequest, authorization: str) -> Response:
        headers = self._headers.copy()
        headers["Accept"] = request.accept
        if authorization:
            headers["Authorization"] = authorization
        if request.body is not None:
            headers["Content-Type"] = request.content_type
        wait = request.timeout if self.has_answered else min(request.timeout, FIRST_ANSWER_TIMEOUT)
        answer = connection.client.call_api(
            request.method,
            self._dialer.url + request.path + _query_string(*request.query.items()),
            headers,
            _as_yaml(request.body) if request.content_type == APPLY_PATCH else request.body,
            _request_timeout=(CONNECT_TIMEOUT, wait),
        )
        response: Response = answer.response
        connection.http = response.connection
        if request.stream and response.status < 300:
            with self._lock:
                self._streams[response] = connection
                if self.closed.is_set():
                    interrupt(response)
        else:
            answer.read()
            self._give_back(connection)
        return response

    def _take_connection(self, certificate_and_key: bytes) -> _Connection:
        while True:
            with self._lock:
                if not self._idle:
                    break
                connection = self._idle.pop()
            if not (connection.http and connection.http.is_connected):
                self.note_restart_sign()
            elif connection.certificate_and_key == certificate_and_key:
                return connection
            connection.close()
        return _Connection(self._dialer.new_client(certificate_and_key), certificate_and_key)

    def _give_back(self, connection: _Connection) -> None:
        with self._lock:
            if self.closed.is_set():
                connection.close()
            else:
                self._idle.append(connection)

    def _read_clock(self, date: str, started: float) -> None:
        """Updates `clock_offset` from a Date header, unless the response was too slow to tell the time by."""
        now = time.time()
        if date == self._last_date or now - started > _CLOCK_TOLERANCE:
            return
        self._last_date = date
        if parsed := email.utils.parsedate_tz(date):
            offset = email.utils.mktime_tz(parsed) + 0.5 - (started + now) / 2  # The header has whole seconds only.
            self.clock_offset = offset if abs(offset) > _CLOCK_TOLERANCE else 0.0


def _log(request: ApiRequest, outcome: object, started: float) -> None:
    """Neither a body nor a header is logged, since both may hold credentials."""
    query = _query_string(*request.query.items())
    _REQUESTS.debug(
        "%s %s%s: %s in %d ms", request.method, request.path, query, outcome, (time.time() - started) * 1000
    )


@functools.lru_cache  # Every apply of a run has one of two queries.
def _query_string(*parameters: tuple[str, str]) -> str:
    return f"?{urlencode(parameters)}" if parameters else ""


def _as_yaml(manifest: Any) -> bytes:
    """Returns the manifest as JSON that is also valid YAML, which is how the server parses an apply.

    The client's own JSON escapes an emoji as a surrogate pair, and the server's YAML parser refuses that.
    """
    text = json.dumps(manifest, separators=(",", ":"), ensure_ascii=False)
    return _UNSAFE_IN_YAML.sub(lambda found: f"\\u{ord(found[0]):04x}", text).encode()
