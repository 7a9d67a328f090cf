"""Turns the API server's error responses into ApiError and its subclasses."""

import json
import re
from typing import Any

from planner.cluster import errors
from planner.cluster.request import ApiRequest
from planner.kube.objects import dig
from planner.redact import secret_reply
from planner.wording import shortened

_WEBHOOK_DOWN = re.compile(r"failed calling webhook|conversion webhook for .* failed")
# The server sends these with a 500 although the object is at fault.
_OBJECT_AT_FAULT = re.compile(r"failed to create typed patch object|failed to convert new object|denied the request")
_BY_STATUS = {400: errors.Invalid, 403: errors.Forbidden, 413: errors.Invalid, 422: errors.Invalid}
_MAX_QUOTED = 300


def error_from_response(request: ApiRequest, code: int, content: bytes) -> errors.ApiError:
    try:
        status = json.loads(content)
    except ValueError:
        status = None
    if dig(status, "kind") != "Status":  # A page from a proxy, or from a path that the server does not have.
        page = "" if request.about_secret else shortened(content.decode(errors="replace"), _MAX_QUOTED)
        status = {"message": f"HTTP {code} for {request.method} {request.path}" + (f": {page}" if page else "")}
    return error_from_status(request, code, status)


def error_from_status(request: ApiRequest, code: int, status: dict[str, Any]) -> errors.ApiError:
    def shown(text: str) -> str:
        return secret_reply(text, request.body) if request.about_secret else text

    reason = status.get("reason") or ""
    message = status.get("message") or f"HTTP {code} {reason}".strip()
    causes = tuple(
        errors.StatusCause(cause.get("field", ""), cause.get("reason", ""), shown(cause.get("message", "")))
        for cause in dig(status, "details", "causes", default=[])
    )
    return _class_of(code, reason, message, status)(code, reason, shown(message), causes)


def _class_of(code: int, reason: str, message: str, status: dict[str, Any]) -> type[errors.ApiError]:
    if code >= 429 and _WEBHOOK_DOWN.search(message):
        return errors.WebhookUnavailable
    if code >= 500 and _OBJECT_AT_FAULT.search(message):
        return errors.Invalid
    if code == 404:  # The Status names a missing object, but has no name when the whole kind is missing.
        return errors.NotFound if dig(status, "details", "name") else errors.NotServed
    if code == 409:
        return errors.AlreadyExists if reason == "AlreadyExists" else errors.Conflict
    return _BY_STATUS.get(code, errors.ApiError)


def is_budget_refusal(error: errors.ApiError) -> bool:
    """Returns whether a 429 comes from a PodDisruptionBudget rather than from an overloaded server."""
    return any(cause.reason == "DisruptionBudget" for cause in error.causes) or "disruption budget" in error.message


def is_other_uid(error: errors.ApiError) -> bool:
    """Returns whether a UID precondition failed, which means that another object has the name now."""
    return isinstance(error, errors.Conflict) and "UID in" in error.message
