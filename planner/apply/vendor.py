"""Writes the custom resource's status, so that the vendor's `kubectl get` keeps telling the truth."""

import time

from planner.apply.events import Emit, Event, Kind
from planner.cluster.reads import find_live, look_up
from planner.errors import PlannerError
from planner.health.verdict import Health
from planner.kube.objects import FIELD_MANAGER, Address, Ref, timestamp, uid_of
from planner.kube.pods import is_workload
from planner.plan.checks.owners import running_operator
from planner.release.names import set_id
from planner.release.record import Operation
from planner.release.store import read_record
from planner.render.bundles.cr_status import vendor_status
from planner.survey.goals import facts_from
from planner.survey.sites import Site


def publish_status(site: Site, state: Health, message: str, emit: Emit) -> None:
    """Does nothing unless the resource is in the cluster and its status would change. Never a reason to fail."""
    request = site.goal.request if site.plan.snapshot.operator.resource else site.goal.subject
    release, cluster = site.plan.release, site.cluster
    if request is None or request.resource is None:
        return
    if set(running_operator(site.plan.snapshot)) & set(site.plan.blockers):
        return  # The status is still the operator's to write.
    try:
        found = look_up(cluster, (*request.lookups, request.resource))
        if (resource := found.get(request.resource.ref)) is None:
            return
        record = read_record(cluster, release.name, release.namespace)
        if record is None and site.goal.operation is Operation.UNINSTALL:
            cluster.patch(request.resource, {"status": None}, subresource="status")
            return
        workloads = [Address.of(manifest) for manifest in release.objects if is_workload(Ref.of(manifest))]
        live = find_live(cluster, workloads, set_id(release.name, release.namespace))
        previous = resource.get("status") or {}
        status = vendor_status(
            request,
            release,
            facts_from(cluster, request, request.lookups, found, record),
            state=state,
            message=message,
            applied=record.version if record else None,
            live={ref: manifest for ref, manifest in live.items() if manifest},
            previous=previous,
            now=timestamp(cluster.now()),
        )
        if status and any(previous.get(key) != value for key, value in status.items()):
            cluster.patch(request.resource, {"status": status}, subresource="status")
    except PlannerError as error:
        emit(Event(Kind.WARNING, f"its status could not be written: {error.problem}", request.resource.ref))


def publish_failure(site: Site, message: str, emit: Emit) -> None:
    """An event outlives the failed status, and not every vendor's status has room for a reason."""
    resource = site.plan.snapshot.operator.resource
    if resource is None or site.goal.request is None:
        return
    address, now = Address.of(resource), site.cluster.now()
    event = {
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {"name": f"{address.name[:230]}.{time.time_ns():x}", "namespace": address.namespace or "default"},
        "involvedObject": {
            "apiVersion": address.api_version,
            "kind": address.kind,
            "namespace": address.namespace,
            "name": address.name,
            "uid": uid_of(resource),
        },
        "type": "Warning",
        "reason": "UpdateFailed",
        "message": message,
        "source": {"component": FIELD_MANAGER},
        "firstTimestamp": timestamp(now),
        "lastTimestamp": timestamp(now),
    }
    try:
        site.cluster.create(event)
    except PlannerError as error:
        emit(Event(Kind.WARNING, f"the failure could not be noted on it: {error.problem}", address.ref))
