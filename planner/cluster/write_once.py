"""Creates and replacements cannot succeed twice: after a lost answer, the retry collides with its own first attempt."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from planner.cluster.errors import AlreadyExists, Conflict
from planner.cluster.retry import Sender
from planner.cluster.transport import Request
from planner.kube.objects import Address, Manifest, dig

_WRITABLE_METADATA = ("labels", "annotations", "finalizers", "ownerReferences")


def write_once(sender: Sender, request: Request, get: Callable[[Address], Manifest | None]) -> Manifest:
    """Sends the request. A collision on a retry is success if the live object is the one that we wrote."""
    retries: list[str] = []

    def on_retry(reason: str) -> None:
        retries.append(reason)
        if sender.on_retry:
            sender.on_retry(reason)

    try:
        return replace(sender, on_retry=on_retry).json(request)
    except (AlreadyExists, Conflict):
        if (
            retries
            and request.writes
            and "name" in request.body["metadata"]
            and (live := get(Address.of(request.body)))
        ):
            found, written = _content(live), _content(request.body)
            # The server adds defaults to a new object, while a replacement may consist of a removal.
            if _holds(found, written) if request.method == "POST" else found == written:
                return live
        raise


def _content(manifest: Manifest) -> Manifest:
    metadata = {key: value for key in _WRITABLE_METADATA if (value := manifest["metadata"].get(key))}
    return manifest | {"metadata": metadata, "status": None}


def _holds(live: Any, written: Any) -> bool:
    if isinstance(written, dict):
        return all(_holds(dig(live, key), value) for key, value in written.items())
    return bool(live == written)
