"""What can go wrong between planner and an API server."""

# ruff: noqa: N818 - the names are the API server's own reasons.

from typing import TYPE_CHECKING, Literal, NamedTuple

from planner.errors import PlannerError
from planner.reasons import Reason

if TYPE_CHECKING:
    from planner.cluster.kubeconfig import KubeContext

Stage = Literal["DNS", "TCP", "TLS", "credentials"]


class ClusterError(PlannerError):
    """Any failure to get an answer from a cluster, or a refusal by it."""

    reason = Reason.CLUSTER_ERROR


class Unreachable(ClusterError):
    """The server could not be reached or did not accept our credentials. `stage` is the first step that failed."""

    def __init__(self, context: str, server: str, stage: Stage, detail: str, *, remedy: str) -> None:
        super().__init__(f"cannot reach cluster '{context}' at {server}: {stage} failed: {detail}", remedy=remedy)
        self.stage = stage
        self.detail = detail


class StatusCause(NamedTuple):
    """One entry of a Status object's `details.causes`, usually an invalid field."""

    field: str
    reason: str
    message: str


class ApiError(ClusterError):
    """An error response from the API server, with its message unchanged except that Secret values are hidden."""

    def __init__(self, status: int, status_reason: str, message: str, causes: tuple[StatusCause, ...] = ()) -> None:
        super().__init__(message)
        self.status = status
        self.status_reason = status_reason
        self.message = message
        self.causes = causes
        self.retry_after = 0.0  # The seconds that the server has asked for, if any.


class NotFound(ApiError):
    """The object, or the namespace that it is written to, does not exist."""


class Forbidden(ApiError):
    """Refused by RBAC, a quota or an admission rule."""


class Conflict(ApiError):
    """The object has changed or been replaced since the request was prepared."""


class AlreadyExists(ApiError):
    """An object with this name already exists."""


class Invalid(ApiError):
    """The request itself is at fault, so sending it again cannot help."""


class WebhookUnavailable(ApiError):
    """An admission or conversion webhook cannot be called. The caller decides whether to wait for it."""


class NotServed(ApiError):
    """The cluster has no such kind."""


class GroupUnavailable(ApiError):
    """An API group is registered but does not answer, so whether it has a kind is unknown."""


def credentials_error(context: "KubeContext", detail: str) -> Unreachable:
    remedy = "log in to the cluster again, or correct this context's user in the kubeconfig"
    return Unreachable(context.name, context.server, "credentials", detail, remedy=remedy)
