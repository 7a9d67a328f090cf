"""Reads the events of one watch request."""

import json
from collections.abc import Iterator

from urllib3.exceptions import HTTPError

from planner.cluster.api_errors import error_from_status
from planner.cluster.errors import ClusterError
from planner.cluster.request import ApiRequest, interrupt
from planner.cluster.retry import Sender
from planner.kube.objects import Manifest

_CHUNK = 1 << 16


class WatchStream:
    """Yields (event type, object) until the server ends the stream. Any other ending raises ClusterError."""

    def __init__(self, sender: Sender, request: ApiRequest) -> None:
        self._request = request
        self._transport = sender.transport
        self._response = sender.send(request)

    def __iter__(self) -> Iterator[tuple[str, Manifest]]:
        try:
            for line in self._lines():
                event = json.loads(line)
                if event["type"] == "ERROR":
                    raise error_from_status(self._request, event["object"].get("code", 500), event["object"])
                yield event["type"], event["object"]
        except (HTTPError, KeyError, TypeError, ValueError):
            self._transport.note_restart_sign()
            raise ClusterError(f"the watch of {self._request.path} broke off") from None
        finally:
            self._transport.end_stream(self._response)

    def interrupt(self) -> None:
        """Ends the iteration from another thread."""
        interrupt(self._response)

    def _lines(self) -> Iterator[bytes]:
        partial = b""
        while chunk := self._response.read1(_CHUNK, decode_content=True):
            *lines, partial = (partial + chunk).split(b"\n")
            yield from filter(None, lines)
        if partial:
            yield partial
