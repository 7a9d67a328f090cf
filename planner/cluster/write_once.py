"""Makes create and replace safe to retry.

If the first attempt succeeded but its response was lost, the retry fails with AlreadyExists or Conflict.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from planner.cluster.errors import AlreadyExists, Conflict
from planner.cluster.request import ApiRequest
from planner.cluster.retry import Sender
from planner.kube.objects import Address, Manifest, dig

_WRITABLE_METADATA = ("labels", "annotations", "finalizers", "ownerReferences")


def write_once(sender: Sender, request: ApiRequest, get: Callable[[Address], Manifest | None]) -> Manifest:
    """Returns the written object. A 409 on a retry counts as success if the live object is the one that we sent."""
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
            # A new object may have gained defaults. A replacement must match exactly, since it may only remove a field.
            if _contains(found, written) if request.method == "POST" else found == written:
                return live
        raise


def _content(manifest: Manifest) -> Manifest:
    metadata = {key: value for key in _WRITABLE_METADATA if (value := manifest["metadata"].get(key))}
    return manifest | {"metadata": metadata, "status": None}


def _contains(live: Any, written: Any) -> bool:
    if isinstance(written, dict):
        return all(_contains(dig(live, key), value) for key, value in written.items())
    return bool(live == written)
