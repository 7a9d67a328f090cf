"""A request and its response. Code that only passes these around need not load the slow `kubernetes` package."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import urllib3

from planner.cluster.errors import ClusterError

Response = urllib3.HTTPResponse

APPLY_PATCH = "application/apply-patch+yaml"


@dataclass(frozen=True, slots=True)
class ApiRequest:
    """One HTTP request to the API server, as plain data."""

    method: str
    path: str
    query: Mapping[str, str] = field(default_factory=dict)
    body: Any = field(default=None, repr=False)
    content_type: str = "application/json"
    accept: str = "application/json"
    timeout: float = 65.0  # Longer than the server's own 60 s, so that its explanation arrives.
    stream: bool = False  # The caller reads the body of a successful response, then calls `end_stream`.
    writes: bool = False  # It changes the cluster. A dry run does not.
    about_secret: bool = False  # Errors and warnings must be redacted.
    needs_ready_server: bool = False  # Even a 200 may be wrong while the server starts.


class ClientClosedError(ClusterError):
    def __init__(self) -> None:
        super().__init__("the connection to the cluster was closed")


def interrupt(response: Response) -> None:
    """Wakes the thread that is reading a streamed response. It does nothing if the response has already ended."""
    with contextlib.suppress(OSError, RuntimeError, ValueError):
        response.shutdown()
