"""Reads the server's refusals as our own errors."""

import json
import re
from typing import Any

from planner.cluster import errors
from planner.cluster.redaction import redact
from planner.cluster.transport import Request
from planner.kube.objects import dig

_WEBHOOK_DOWN = re.compile(r"failed calling webhook|conversion webhook for .* failed")
# The server sends these with a 500 although the object is at fault.
_OBJECT_AT_FAULT = re.compile(r"failed to create typed patch object|failed to convert new object|denied the request")
_BY_STATUS = {400: errors.Invalid, 403: errors.Forbidden, 413: errors.Invalid, 422: errors.Invalid}
_LONGEST_PAGE = 300


def refusal_in(request: Request, code: int, content: bytes) -> errors.ApiError:
    try:
        status = json.loads(content)
    except ValueError:
        status = None
    if dig(status, "kind") != "Status":  # A page from a proxy, or from a path that the server does not have.
        page = "" if request.about_secret else " ".join(content.decode(errors="replace").split())[:_LONGEST_PAGE]
        status = {"message": f"HTTP {code} for {request.method} {request.path}" + (f": {page}" if page else "")}
    return refusal_of(request, code, status)


def refusal_of(request: Request, code: int, status: dict[str, Any]) -> errors.ApiError:
    def shown(text: str) -> str:
        return redact(text, request.body) if request.about_secret else text

    reason = status.get("reason") or ""
    message = status.get("message") or f"HTTP {code} {reason}".strip()
    causes = tuple(
        errors.Cause(cause.get("field", ""), cause.get("reason", ""), shown(cause.get("message", "")))
        for cause in dig(status, "details", "causes", default=[])
    )
    return _class_of(code, reason, message, status)(code, reason, shown(message), causes)


def _class_of(code: int, reason: str, message: str, status: dict[str, Any]) -> type[errors.ApiError]:
    if code >= 429 and _WEBHOOK_DOWN.search(message):
        return errors.WebhookUnavailable
    if code >= 500 and _OBJECT_AT_FAULT.search(message):
        return errors.Invalid
    if code == 404:  # An object that is missing is named. A path that is missing is not.
        return errors.NotFound if dig(status, "details", "name") else errors.NotServed
    if code == 409:
        return errors.AlreadyExists if reason == "AlreadyExists" else errors.Conflict
    return _BY_STATUS.get(code, errors.ApiError)


def is_budget_refusal(error: errors.ApiError) -> bool:
    """Whether a 429 comes from a PodDisruptionBudget rather than from an overloaded server."""
    return any(cause.reason == "DisruptionBudget" for cause in error.causes) or "disruption budget" in error.message


def is_other_uid(error: errors.ApiError) -> bool:
    return isinstance(error, errors.Conflict) and "UID in" in error.message
