"""The one retry policy."""

import contextlib
import json
import random
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from urllib3.exceptions import HTTPError

from planner.cluster.credentials import refusal
from planner.cluster.errors import ApiError, ClusterError, Conflict, Unreachable
from planner.cluster.readiness import Readiness
from planner.cluster.redaction import redact
from planner.cluster.refusals import is_budget_refusal, is_other_uid, refusal_in
from planner.cluster.route import is_dropped
from planner.cluster.transport import Closed, Request, Response, Transport
from planner.kube.objects import Manifest, dig

DEFAULT_RETRY_TIMEOUT = 20.0
_FIRST_PAUSE = 0.05
_LONGEST_PAUSE = 2.0
_HANG_UPS_AT_FIRST_CONTACT = 4
_UNSAFE_IN_YAML = re.compile(r"[\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]")
_WARNING = re.compile(r'299 \S+ "((?:[^"\\]|\\.)*)"')


class _RetryableError(Exception):
    """An attempt that failed in a way that may pass. `error` is raised when patience runs out."""

    def __init__(self, error: ClusterError, *, wait: float = 0, attempts: int | None = None) -> None:
        self.error = error
        self.wait = wait
        self.attempts = attempts


@dataclass(frozen=True, slots=True)
class Sender:
    """A policy over a transport. Copies with another policy share everything else."""

    transport: Transport
    readiness: Readiness
    warnings: dict[str, set[str]] = field(default_factory=dict)  # Each with the objects that drew it.
    retry_timeout: float = DEFAULT_RETRY_TIMEOUT
    before_write: Callable[[], None] | None = None
    on_retry: Callable[[str], None] | None = None

    def json(self, request: Request) -> Manifest:
        response = self.send(request)
        with contextlib.suppress(ValueError):
            if isinstance(answer := json.loads(response.data), dict):
                return answer
        raise ClusterError(
            f"{self.transport.route.target.server} did not answer {request.path} as a Kubernetes API server does",
            remedy="check the server's URL in the kubeconfig, and any proxy or login page in between",
        )

    def send(self, request: Request) -> Response:
        """A successful answer, or a ClusterError."""
        body = None if request.body is None else _encode(request.body)
        deadline = None
        attempt = 0
        while True:
            attempt += 1
            try:
                return self._attempt(request, body)
            except _RetryableError as caught:
                setback = caught
            if self.transport.closed.is_set():
                raise Closed
            deadline = deadline or time.monotonic() + self.retry_timeout  # From the first failure, which may be slow.
            left = deadline - time.monotonic()
            if left <= 0 or (setback.attempts and attempt >= setback.attempts):
                raise setback.error
            if self.on_retry:
                self.on_retry(f"{request.method} {request.path}: {' '.join(setback.error.problem.split())}")
            self.transport.closed.wait(min(left, max(setback.wait, pause_before(attempt))))

    def probe(self) -> None:
        """Learns early whether the server is ready. If that fails, the next doubtful answer asks again."""
        with contextlib.suppress(HTTPError):
            self.readiness.probe()

    def _attempt(self, request: Request, body: bytes | None) -> Response:
        was_ready = self.readiness.known
        response = self._exchange(request, body)
        doubtful = response.status in (401, 403, 404) or (request.needs_ready_server and response.status < 300)
        if doubtful and not (was_ready and self.readiness.known):
            self._require_ready()
            response = self._exchange(request, body)
        if warnings := response.headers.get("Warning"):
            for quoted in _WARNING.findall(warnings.encode("latin-1").decode(errors="replace")):
                text = re.sub(r"\\(.)", r"\1", quoted)
                text = redact(text, request.body) if request.about_secret else text
                kind, name = dig(request.body, "kind"), dig(request.body, "metadata", "name")
                self.warnings.setdefault(text, set()).update([f"{kind} {name}"] if kind and name else [])
        if response.status < 300:
            return response
        raise self._judge(request, response)

    def _exchange(self, request: Request, body: bytes | None) -> Response:
        if request.writes and self.before_write:
            self.before_write()
        try:
            response = self.transport.send(request, body)
            if request.stream and response.status >= 300:
                response.read(cache_content=True)
        except (HTTPError, Unreachable) as error:
            raise self._no_answer(error) from None
        return response

    def _require_ready(self) -> None:
        try:
            ready = self.readiness.probe()
        except (HTTPError, Unreachable) as error:
            raise self._no_answer(error) from None
        if not ready:
            name = self.transport.route.target.name
            message = f"the API server of cluster '{name}' is not ready; `kubectl get --raw /readyz` says why"
            raise _RetryableError(ApiError(503, "ServiceUnavailable", message))

    def _no_answer(self, error: HTTPError | Unreachable) -> _RetryableError:
        attempts = None if self.transport.has_answered else _HANG_UPS_AT_FIRST_CONTACT if is_dropped(error) else 1
        explained = error if isinstance(error, Unreachable) else self.transport.route.diagnose(error)
        return _RetryableError(explained, attempts=attempts)

    def _judge(self, request: Request, response: Response) -> Exception:
        error = refusal_in(request, response.status, response.data)
        target = self.transport.route.target
        if error.status == 401:
            rejected = refusal(target, "the server does not accept them (401 Unauthorized)")
            return _RetryableError(rejected, attempts=None if self.transport.has_accepted_us else 2)
        if error.status == 403 and 'User "system:anonymous"' in error.message:
            return refusal(target, "the server takes us for an anonymous user")
        if not _may_pass(request, error):
            return error
        retry_after = response.headers.get("Retry-After", "")
        return _RetryableError(error, wait=float(retry_after) if retry_after.isdecimal() else 0)


def pause_before(attempt: int) -> float:
    """Seconds to wait after that many failures in a row, jittered so that threads do not return together."""
    return min(_LONGEST_PAUSE, _FIRST_PAUSE * 2.0 ** min(attempt - 1, 10)) * random.uniform(0.5, 1)


def _encode(body: Any) -> bytes:
    """JSON that also reads as YAML, as the server parses an apply: there an emoji may not be escaped as a pair."""
    text = json.dumps(body, separators=(",", ":"), ensure_ascii=False)
    return _UNSAFE_IN_YAML.sub(lambda found: f"\\u{ord(found[0]):04x}", text).encode()


def _may_pass(request: Request, error: ApiError) -> bool:
    if isinstance(error, Conflict):
        return not (is_other_uid(error) or _has_precondition(request.body))
    if type(error) is not ApiError:
        return False
    return (error.status in (408, 429) and not is_budget_refusal(error)) or (
        error.status >= 500 and error.status != 501
    )


def _has_precondition(body: Any) -> bool:
    if isinstance(body, list):
        return any(dig(step, "path") in ("/metadata/resourceVersion", "/metadata/uid") for step in body)
    return bool(dig(body, "metadata", "resourceVersion") or dig(body, "metadata", "uid"))
