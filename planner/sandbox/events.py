"""A pod's Events, written as a kubelet writes them: one object for each message, with a count."""

import hashlib
import time

from planner.cluster.client import Cluster
from planner.errors import PlannerError
from planner.kube.objects import Manifest, name_of, timestamp, uid_of
from planner.sandbox.container import ContainerEvent


class PodEvents:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._seen: dict[tuple[str, ContainerEvent], dict[int, str]] = {}  # Timestamps, by restart count.

    def record(self, pod: Manifest, occurrence: ContainerEvent, field_path: str = "", restart_count: int = 0) -> None:
        """Writes the Event. Its count grows once for each restart of the container, however often this is called."""
        times = self._seen.setdefault((field_path, occurrence), {})
        if restart_count in times:
            return
        times[restart_count] = timestamp(time.time())
        namespace = pod["metadata"]["namespace"]
        suffix = hashlib.sha256(repr((uid_of(pod), field_path, occurrence)).encode()).hexdigest()[:16]
        subject = {"apiVersion": "v1", "kind": "Pod", "namespace": namespace, "name": name_of(pod), "uid": uid_of(pod)}
        event = {
            "apiVersion": "v1",
            "kind": "Event",
            "metadata": {"namespace": namespace, "name": f"{name_of(pod)}.{suffix}"},
            "involvedObject": subject | {"fieldPath": field_path},
            "source": {"component": "kubelet", "host": pod["spec"]["nodeName"]},
            "count": len(times),
            "firstTimestamp": min(times.values()),
            "lastTimestamp": times[restart_count],
            **occurrence._asdict(),
        }
        try:
            self._cluster.apply(event, manager="kubelet")
        except PlannerError:  # The namespace may be terminating. A lost Event must not delay the pod.
            del times[restart_count]
