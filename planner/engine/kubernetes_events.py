"""Kubernetes Events about a run, which `kubectl get events` shows to someone who has not seen its output."""

import time
from contextlib import suppress

from planner.cluster.client import Cluster
from planner.cluster.errors import ClusterError
from planner.engine.result import Result
from planner.kube.objects import FIELD_MANAGER, Address, Manifest, timestamp, uid_of
from planner.release.names import record_address
from planner.release.record import Record
from planner.wording import shortened


def note_result(cluster: Cluster, record: Record, result: Result) -> None:
    """Notes how a run ended on the release's record. The right to do so is optional, so a refusal is passed over."""
    address = record_address(record.name, record.namespace)
    with suppress(ClusterError):
        if subject := cluster.get(address):
            kind = "Normal" if result.is_success else "Warning"
            cluster.create(event_on(subject, kind, result.reason, shortened(result.message, 1000), cluster.now()))


def event_on(subject: Manifest, kind: str, reason: str, message: str, now: float) -> Manifest:
    """Returns an Event about a live object. `kind` is Normal or Warning."""
    address = Address.of(subject)
    name = f"{address.name[:200].rstrip('.-')}.{time.time_ns():x}"
    return {
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {"name": name, "namespace": address.namespace or "default"},
        "involvedObject": {
            "apiVersion": address.api_version,
            "kind": address.kind,
            "namespace": address.namespace,
            "name": address.name,
            "uid": uid_of(subject),
        },
        "type": kind,
        "reason": reason,
        "message": message,
        "source": {"component": FIELD_MANAGER},
        "firstTimestamp": timestamp(now),
        "lastTimestamp": timestamp(now),
    }
