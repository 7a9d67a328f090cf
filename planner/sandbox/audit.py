"""Reads the API server's audit log, which shows who wrote what."""

import json
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from planner.errors import PlannerError
from planner.kube.objects import Manifest, dig

_REQUEST_SECONDS = 70  # The server ends any request after 60 s.


@dataclass(frozen=True, slots=True, kw_only=True)
class AuditEntry:
    user: str
    verb: str  # A server-side apply is a "patch".
    resource: str
    subresource: str
    namespace: str
    name: str
    dry_run: bool
    code: int  # 0 if the server was killed before it answered.
    user_agent: str


def policy(*, ignored: list[str]) -> Manifest:
    reviews = [{"group": "authorization.k8s.io"}, {"group": "authentication.k8s.io"}]
    return {
        "apiVersion": "audit.k8s.io/v1",
        "kind": "Policy",
        "rules": [
            {"level": "None", "users": [*ignored, "system:apiserver"]},
            {"level": "None", "resources": reviews},
            # A delete or an eviction may ask for a dry run in its body, so their bodies are logged.
            {"level": "Request", "verbs": ["delete", "deletecollection"]},
            {"level": "Request", "resources": [{"group": "", "resources": ["pods/eviction"]}]},
            {"level": "Metadata", "verbs": ["create", "update", "patch"]},
        ],
    }


class AuditLog:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.Lock()
        self._offset = 0
        self._entries: dict[str, AuditEntry] = {}
        self._unfinished: set[str] = set()

    def entries(self) -> list[AuditEntry]:
        """Returns every request that has arrived so far, in order of arrival.

        It waits until their responses are logged too, which can happen after the client has received them.
        """
        arrived = self._read()
        deadline = time.monotonic() + _REQUEST_SECONDS
        while self._unfinished.intersection(arrived):
            if time.monotonic() > deadline:
                raise PlannerError("the sandbox's API server never finished a request in its audit log")
            time.sleep(0.01)
            self._read()
        return [self._entries[request] for request in arrived]

    def forget_unfinished_requests(self) -> None:
        """Stops waiting for the requests of a server that was killed, and removes any half-written last line."""
        self._read()
        with self._lock, self.path.open("r+b") as log:
            log.truncate(self._offset)
            self._unfinished.clear()

    def _read(self) -> list[str]:
        with self._lock, self.path.open("rb") as log:
            log.seek(self._offset)
            for line in log:
                if not line.endswith(b"\n"):
                    break
                self._offset += len(line)
                event = json.loads(line)
                self._entries[event["auditID"]] = _entry(event)
                if event["stage"] == "RequestReceived":
                    self._unfinished.add(event["auditID"])
                else:
                    self._unfinished.discard(event["auditID"])
            return list(self._entries)


def _entry(event: Manifest) -> AuditEntry:
    reference = event.get("objectRef", {})
    body = event.get("requestObject")
    in_query = parse_qs(urlsplit(event["requestURI"]).query).get("dryRun")
    # The server ignores the query of a delete that has a body.
    in_effect = dig(body, "dryRun") if dig(body, "kind") == "DeleteOptions" else in_query
    return AuditEntry(
        user=dig(event, "impersonatedUser", "username") or dig(event, "user", "username", default=""),
        verb=event["verb"],
        resource=reference.get("resource", ""),
        subresource=reference.get("subresource", ""),
        namespace=reference.get("namespace", ""),
        name=reference.get("name", ""),
        dry_run=bool(in_effect or dig(body, "deleteOptions", "dryRun")),
        code=dig(event, "responseStatus", "code", default=0),
        user_agent=event.get("userAgent", ""),
    )
