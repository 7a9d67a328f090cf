"""The custom resource's status, in the shape that the vendor's own tools expect."""

from collections.abc import Mapping

from planner.health.verdict import Health
from planner.kube.objects import Manifest, Ref
from planner.render.bundles.template_context import template_context
from planner.render.facts import Facts
from planner.render.release import RenderedRelease
from planner.render.request import RenderRequest


def vendor_status(
    request: RenderRequest,
    release: RenderedRelease,
    facts: Facts,
    *,
    state: Health,
    message: str,
    applied: str | None,
    live: Mapping[Ref, Manifest],
    previous: Manifest,
    now: str,
) -> Manifest | None:
    """Returns the status that the bundle's `status.yaml.j2` gives, or None if there is none.

    `applied` is the last version that was applied in full, and `previous` is the resource's present status.
    """
    if request.bundle_input is None:
        return None
    ours = {Ref.of(manifest) for manifest in release.objects}
    status: Manifest | None = request.bundle_input.steps.render(
        "status",
        **template_context(request, request.bundle_input, facts),
        state=state.value,
        message=message,
        applied=applied,
        live={ref.id: manifest for ref, manifest in live.items() if ref in ours and ref.kind != "Secret"},
        previous=previous,
        now=now,
    )
    return status
