"""Retries requests that fail for a transient reason. No other module retries a request."""

import contextlib
import json
import random
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, urljoin, urlsplit

from planner.cluster.api_errors import error_from_response, is_budget_refusal, is_other_uid
from planner.cluster.errors import ApiError, ClusterError, Conflict, Unreachable, credentials_error
from planner.cluster.readiness import Readiness
from planner.cluster.request import ApiRequest, ClientClosedError, Response
from planner.kube.objects import Manifest, dig
from planner.redact import secret_reply

if TYPE_CHECKING:
    from planner.cluster.transport import Transport

DEFAULT_RETRY_TIMEOUT = 20.0
_MOST_REDIRECTS = 10
_FIRST_PAUSE = 0.05
_LONGEST_PAUSE = 2.0
_ATTEMPTS_AT_FIRST_CONTACT = 4
_WARNING = re.compile(r'299 \S+ "((?:[^"\\]|\\.)*)"')


class _RetryableError(Exception):
    """A transient failure. `error` is raised once the retry time-out or the number of `attempts` is used up."""

    def __init__(self, error: ClusterError, *, wait: float = 0, attempts: int | None = None) -> None:
        self.error = error
        self.wait = wait
        self.attempts = attempts


@dataclass(frozen=True, slots=True)
class Sender:
    """Sends requests under a retry policy. A copy with another policy shares the connections and the warnings."""

    transport: "Transport"
    readiness: Readiness
    warnings: dict[str, set[str]] = field(default_factory=dict)  # Each warning, with the objects it was about.
    retry_timeout: float = DEFAULT_RETRY_TIMEOUT
    before_write: Callable[[], None] | None = None
    on_retry: Callable[[str], None] | None = None

    def json(self, request: ApiRequest) -> Manifest:
        """Sends the request, and returns the JSON object in its response."""
        response = self.send(request)
        with contextlib.suppress(ValueError):
            if isinstance(answer := json.loads(response.data), dict):
                return answer
        raise ClusterError(
            f"{self.transport.context.server} did not answer {request.path} as a Kubernetes API server does",
            remedy="check the server's URL in the kubeconfig, and any proxy or login page in between",
        )

    def send(self, request: ApiRequest) -> Response:
        """Returns a successful response, retrying as needed, or raises ClusterError."""
        deadline = None
        attempt = 0
        while True:
            attempt += 1
            try:
                return self._attempt(request)
            except _RetryableError as caught:
                failure = caught
            if self.transport.closed.is_set():
                raise ClientClosedError
            # The time counts from the first failure, since that alone may take longer than `retry_timeout`.
            deadline = deadline or time.monotonic() + self.retry_timeout
            left = deadline - time.monotonic()
            if left <= 0 or (failure.attempts and attempt >= failure.attempts):
                raise failure.error
            if self.on_retry:
                self.on_retry(f"{request.method} {request.path}: {' '.join(failure.error.problem.split())}")
            self.transport.closed.wait(min(left, max(failure.wait, pause_before(attempt))))

    def check_readiness(self) -> None:
        """Asks /readyz ahead of need. A failure is ignored, since the next 401, 403 or 404 asks again."""
        with contextlib.suppress(Unreachable):
            self.readiness.check()

    def _attempt(self, request: ApiRequest) -> Response:
        was_ready = self.readiness.is_confirmed
        response = self._exchange(request)
        may_be_starting = response.status in (401, 403, 404) or (request.needs_ready_server and response.status < 300)
        if may_be_starting and not (was_ready and self.readiness.is_confirmed):
            self._require_ready()
            response = self._exchange(request)
        if warnings := response.headers.get("Warning"):
            for quoted in _WARNING.findall(warnings.encode("latin-1").decode(errors="replace")):
                text = re.sub(r"\\(.)", r"\1", quoted)
                text = secret_reply(text, request.body) if request.about_secret else text
                kind, name = dig(request.body, "kind"), dig(request.body, "metadata", "name")
                self.warnings.setdefault(text, set()).update([f"{kind} {name}"] if kind and name else [])
        if response.status < 300:
            return response
        raise self._classify(request, response)

    def _exchange(self, request: ApiRequest) -> Response:
        if request.writes and self.before_write:
            self.before_write()
        try:
            response = self.transport.send(request)
            for _ in range(_MOST_REDIRECTS):
                if not (moved := _redirected(request, response, self.transport.context.server)):
                    break
                response = self.transport.send(request := moved)
            return response
        except Unreachable as error:
            raise self._no_answer(error) from None

    def _require_ready(self) -> None:
        try:
            ready = self.readiness.check()
        except Unreachable as error:
            raise self._no_answer(error) from None
        if not ready:
            name = self.transport.context.name
            message = f"the API server of cluster '{name}' is not ready; `kubectl get --raw /readyz` says why"
            raise _RetryableError(ApiError(503, "ServiceUnavailable", message))

    def _no_answer(self, error: Unreachable) -> _RetryableError:
        """Returns how to retry. A server that has never answered is not waited for: its address may be wrong."""
        if self.transport.has_answered:
            return _RetryableError(error)
        return _RetryableError(error, attempts=_ATTEMPTS_AT_FIRST_CONTACT if self.transport.was_dropped(error) else 1)

    def _classify(self, request: ApiRequest, response: Response) -> Exception:
        """Returns the exception for an error response: a _RetryableError if trying again may help."""
        error = error_from_response(request, response.status, response.data)
        context = self.transport.context
        if error.status == 401:
            rejected = credentials_error(context, "the server does not accept them (401 Unauthorized)")
            return _RetryableError(rejected, attempts=None if self.transport.has_accepted_credentials else 2)
        if error.status == 403 and 'User "system:anonymous"' in error.message:
            return credentials_error(context, "the server takes us for an anonymous user")
        if not _is_transient(request, error):
            return error
        retry_after = response.headers.get("Retry-After", "")
        error.retry_after = float(retry_after) if retry_after.isdecimal() else 0
        return _RetryableError(error, wait=error.retry_after)


def _redirected(request: ApiRequest, response: Response, server: str) -> ApiRequest | None:
    """Returns the request to send next. Only a redirect within the server is followed, as no other gets credentials."""
    if response.status not in (307, 308) or "Location" not in response.headers:
        return None
    target = urljoin(server + request.path, response.headers["Location"])
    if not target.startswith(f"{server}/"):
        problem = f"{server} redirects to {urlsplit(target).scheme}://{urlsplit(target).netloc.rpartition('@')[2]}"
        raise ClusterError(problem, remedy="if that is the API server, name it in the kubeconfig")
    path, _, query = target.removeprefix(server).partition("?")
    return replace(request, path=path, query=dict(parse_qsl(query)))


def pause_before(attempt: int) -> float:
    """Returns the seconds to wait after that many failures in a row, jittered so that threads do not retry at once."""
    return min(_LONGEST_PAUSE, _FIRST_PAUSE * 2.0 ** min(attempt - 1, 10)) * random.uniform(0.5, 1)


def _is_transient(request: ApiRequest, error: ApiError) -> bool:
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
