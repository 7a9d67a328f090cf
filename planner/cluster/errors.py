"""What can go wrong between planner and an API server."""

# ruff: noqa: N818 - the names are the API server's own reasons.

from typing import Literal, NamedTuple

from planner.errors import PlannerError

Stage = Literal["DNS", "TCP", "TLS", "credentials"]


class ClusterError(PlannerError):
    """Any failure to get an answer from a cluster, or a refusal by it."""


class Unreachable(ClusterError):
    """No conversation with the server: `stage` is the first step that failed."""

    def __init__(self, context: str, server: str, stage: Stage, detail: str, *, remedy: str) -> None:
        super().__init__(f"cannot reach cluster '{context}' at {server}: {stage} failed: {detail}", remedy=remedy)
        self.stage = stage
        self.detail = detail


class Cause(NamedTuple):
    field: str
    reason: str
    message: str


class ApiError(ClusterError):
    """The server's refusal, in its own words but for the values of a Secret."""

    def __init__(self, status: int, reason: str, message: str, causes: tuple[Cause, ...] = ()) -> None:
        super().__init__(message)
        self.status = status
        self.reason = reason
        self.message = message
        self.causes = causes


class NotFound(ApiError):
    """The object, or the namespace that it is written to, does not exist."""


class Forbidden(ApiError):
    """Refused by RBAC, a quota or an admission rule."""


class Conflict(ApiError):
    """The object is no longer the one that the request was written for."""


class AlreadyExists(ApiError):
    """The name is taken."""


class Invalid(ApiError):
    """The request itself is at fault, so sending it again cannot help."""


class WebhookUnavailable(ApiError):
    """An admission or conversion webhook cannot be called. The caller decides whether to wait for it."""


class NotServed(ApiError):
    """The cluster has no such kind."""


class GroupUnavailable(ApiError):
    """An API group is registered but does not answer, so whether it has a kind is unknown."""
