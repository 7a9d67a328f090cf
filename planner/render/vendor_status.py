"""The custom resource's status, in the shape that the vendor's own tools expect."""

from collections.abc import Mapping

from planner.desired import Release
from planner.model import Manifest, Ref, State
from planner.render.facts import Facts
from planner.render.request import Request
from planner.render.situation import situation


def vendor_status(
    request: Request,
    release: Release,
    facts: Facts,
    *,
    state: State,
    message: str,
    applied: str | None,
    live: Mapping[Ref, Manifest],
    previous: Manifest,
    now: str,
) -> Manifest | None:
    """None if the bundle gives it none. `applied` is the last version applied in full, `previous` its status now."""
    if request.claim is None:
        return None
    ours = {Ref.of(manifest) for manifest in release.objects}
    status: Manifest | None = request.claim.ask(
        "status",
        **situation(request, request.claim, facts),
        state=state.value,
        message=message,
        applied=applied,
        live={ref.id: manifest for ref, manifest in live.items() if ref in ours and ref.kind != "Secret"},
        previous=previous,
        now=now,
    )
    return status
