"""Writes the custom resource's status, so that the vendor's `kubectl get` keeps telling the truth."""

from datetime import UTC, datetime

from planner.apply.events import Emit, Event, Kind
from planner.errors import PlannerError
from planner.model import Address, Ref, State
from planner.release.names import set_id
from planner.render.pods import is_workload
from planner.render.vendor_status import vendor_status
from planner.survey.goals import facts_from
from planner.survey.reads import find_live, look_up
from planner.survey.sites import Site


def publish_status(site: Site, state: State, message: str, emit: Emit) -> None:
    """Does nothing unless the resource is in the cluster and its status would change. Never a reason to fail."""
    request, release, cluster = site.goal.request, site.plan.release, site.cluster
    if request is None or request.resource is None or site.plan.snapshot.operator.resource is None:
        return
    try:
        found = look_up(cluster, (*request.lookups, request.resource))
        if (resource := found.get(request.resource.ref)) is None:
            return
        workloads = [Address.of(manifest) for manifest in release.objects if is_workload(Ref.of(manifest))]
        live = find_live(cluster, workloads, set_id(release.name, release.namespace))
        previous = resource.get("status") or {}
        status = vendor_status(
            request,
            release,
            facts_from(cluster, request, request.lookups, found, site.plan.snapshot.record),
            state=state,
            message=message,
            live={ref: manifest for ref, manifest in live.items() if manifest},
            previous=previous,
            now=datetime.fromtimestamp(cluster.now(), UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        )
        if status and any(previous.get(key) != value for key, value in status.items()):
            cluster.patch(request.resource, {"status": status}, subresource="status")
    except PlannerError as error:
        emit(Event(Kind.WARNING, f"its status could not be written: {error.problem}", request.resource.ref))
