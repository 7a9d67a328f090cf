"""Writes the custom resource's status, so that the vendor's `kubectl get` keeps telling the truth."""

from planner.cluster.reads import find_live, look_up
from planner.engine.command import ClusterPlan
from planner.engine.facts import facts_from
from planner.engine.kubernetes_events import event_on
from planner.engine.load import load
from planner.engine.result import Result
from planner.engine.stored_inputs import stored_request
from planner.errors import PlannerError
from planner.events import Emit, Event, EventType
from planner.health.verdict import Health
from planner.kube.objects import Address, Manifest, Ref, timestamp
from planner.kube.pods import is_workload
from planner.reasons import Reason
from planner.release.names import set_id
from planner.render.bundles.cr_status import vendor_status


class StatusWriter:
    """It does nothing unless the resource is in the source cluster, and it is never a reason for a run to fail."""

    def __init__(self, source: ClusterPlan, emit: Emit) -> None:
        self._source, self._emit, self._has_begun = source, emit, False
        self._redactor = source.plan.redactor
        self._request = source.command.request or stored_request(source.cluster, source.plan.basis.attempt.earlier)
        # While the vendor's operator runs, the status is the operator's to write.
        self._is_ours = all(blocker.reason is not Reason.OPERATOR_RUNNING for blocker in source.plan.blockers)

    def listen(self, event: Event) -> None:
        """Passes a run's event on, and follows it in the status."""
        self._emit(event)
        if event.reason is Reason.RESTORING:
            self._has_begun = True
            self.publish(Health.FAILED, event.message)
        elif event.reason is Reason.PHASE_STARTED and not self._has_begun:
            self._has_begun = True
            self.publish(Health.PROGRESSING, "planner is applying a change")

    def finish(self, result: Result, *, is_news: bool = True) -> None:
        if result.state is Health.FAILED and is_news and self._source.command.request:
            self._record_failure(result.message)
        if result.reason is Reason.UNINSTALLED:
            self.publish(None, "")
        else:  # The words for a healthy release are fixed, so that a run with nothing to do has nothing to write.
            self.publish(
                result.health or result.state,
                "all objects are ready" if result.state is Health.READY else result.message,
            )

    def _resource(self) -> Manifest | None:
        address = self._request.resource if self._request and self._is_ours else None
        return look_up(self._source.cluster, [address]).get(address.ref) if address else None

    def publish(self, state: Health | None, message: str) -> None:
        """Writes the status, if that changes it. With no state, it removes the status."""
        try:
            if resource := self._resource():
                previous = resource.get("status") or {}
                status = self._status(state, message, previous) if state else None
                if not state or any(previous.get(key) != value for key, value in (status or {}).items()):
                    self._source.cluster.patch(Address.of(resource), {"status": status}, subresource="status")
        except PlannerError as error:
            self._warn(f"its status could not be written: {error.problem}")

    def _status(self, state: Health, message: str, previous: Manifest) -> Manifest | None:
        cluster, release, request = self._source.cluster, self._source.release, self._request
        assert request
        version = load(cluster, release.name, release.namespace).state.record.version
        workloads = [Address.of(manifest) for manifest in release.objects if is_workload(Ref.of(manifest))]
        live = find_live(cluster, workloads, set_id(release.name, release.namespace))
        return vendor_status(
            request,
            release,
            facts_from(cluster, request, request.lookups, look_up(cluster, request.lookups), version),
            state=state,
            message=self._redactor.text(message),
            applied=version,
            live={ref: manifest for ref, manifest in live.items() if manifest},
            previous=previous,
            now=timestamp(cluster.now()),
        )

    def _record_failure(self, message: str) -> None:
        """Creates a Kubernetes Event, which outlives the status. Not every vendor's status has room for a reason."""
        cluster = self._source.cluster
        try:
            if resource := self._resource():
                cluster.create(
                    event_on(resource, "Warning", "UpdateFailed", self._redactor.text(message), cluster.now())
                )
        except PlannerError as error:
            self._warn(f"the failure could not be noted on it: {error.problem}")

    def _warn(self, message: str) -> None:
        resource, message = self._request and self._request.resource, self._redactor.text(message)
        self._emit(Event(EventType.WARNING, Reason.STATUS_NOT_WRITTEN, message, resource.ref if resource else None))
