"""The API server's own record of who wrote what."""

import json
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from planner.errors import PlannerError
from planner.kube.objects import Manifest, dig

_REQUEST_SECONDS = 70  # The server ends any request after 60.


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
            # These two may ask for a dry run in their body.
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
        self._open: set[str] = set()

    def entries(self) -> list[AuditEntry]:
        """Every request that had arrived by now, in that order.

        An arrival is logged before it is handled, but a client can have its answer before that is logged.
        """
        arrived = self._read()
        deadline = time.monotonic() + _REQUEST_SECONDS
        while self._open.intersection(arrived):
            if time.monotonic() > deadline:
                raise PlannerError("the sandbox's API server never finished a request in its audit log")
            time.sleep(0.01)
            self._read()
        return [self._entries[request] for request in arrived]

    def abandon_open_requests(self) -> None:
        """For a server that was killed, perhaps in mid-line."""
        self._read()
        with self._lock, self.path.open("r+b") as log:
            log.truncate(self._offset)
            self._open.clear()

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
                    self._open.add(event["auditID"])
                else:
                    self._open.discard(event["auditID"])
            return list(self._entries)


def _entry(event: Manifest) -> AuditEntry:
    target = event.get("objectRef", {})
    body = event.get("requestObject")
    in_query = parse_qs(urlsplit(event["requestURI"]).query).get("dryRun")
    # The server ignores the query of a delete that has a body.
    in_effect = dig(body, "dryRun") if dig(body, "kind") == "DeleteOptions" else in_query
    return AuditEntry(
        user=dig(event, "impersonatedUser", "username") or dig(event, "user", "username", default=""),
        verb=event["verb"],
        resource=target.get("resource", ""),
        subresource=target.get("subresource", ""),
        namespace=target.get("namespace", ""),
        name=target.get("name", ""),
        dry_run=bool(in_effect or dig(body, "deleteOptions", "dryRun")),
        code=dig(event, "responseStatus", "code", default=0),
        user_agent=event.get("userAgent", ""),
    )
