"""A pod's Events, written as a kubelet writes them: one object for each message, with a count."""

import hashlib
import time

from planner.cluster.client import Cluster
from planner.errors import PlannerError
from planner.kube.objects import Manifest, name_of, timestamp, uid_of
from planner.sandbox.container import Notice


class PodEvents:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._seen: dict[tuple[str, Notice], dict[int, str]] = {}  # When, for each attempt.

    def record(self, pod: Manifest, notice: Notice, field_path: str = "", attempt: int = 0) -> None:
        """A notice counts once for each attempt, however often it is given."""
        times = self._seen.setdefault((field_path, notice), {})
        if attempt in times:
            return
        times[attempt] = timestamp(time.time())
        namespace = pod["metadata"]["namespace"]
        suffix = hashlib.sha256(repr((uid_of(pod), field_path, notice)).encode()).hexdigest()[:16]
        subject = {"apiVersion": "v1", "kind": "Pod", "namespace": namespace, "name": name_of(pod), "uid": uid_of(pod)}
        event = {
            "apiVersion": "v1",
            "kind": "Event",
            "metadata": {"namespace": namespace, "name": f"{name_of(pod)}.{suffix}"},
            "involvedObject": subject | {"fieldPath": field_path},
            "source": {"component": "kubelet", "host": pod["spec"]["nodeName"]},
            "count": len(times),
            "firstTimestamp": min(times.values()),
            "lastTimestamp": times[attempt],
            **notice._asdict(),
        }
        try:
            self._cluster.apply(event, manager="kubelet")
        except PlannerError:  # As when the namespace is going. No pod waits for its events.
            del times[attempt]
