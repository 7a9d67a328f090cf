"""Watches a DaemonSet's pods for itself, so that a test need not believe what planner says."""

from collections import defaultdict

from planner.cluster.informer import Informer
from planner.kube.objects import Address
from tests.support.waiting import eventually


def is_up(pod):
    conditions = pod.get("status", {}).get("conditions", ())
    is_ready = any(c["type"] == "Ready" and c["status"] == "True" for c in conditions)
    return is_ready and not pod["metadata"].get("deletionTimestamp")


class Observer:
    """Counts only nodes that had a pod when it began."""

    def __init__(self, cluster, namespace, labels="app=agent"):
        self.peak = 0  # The most nodes that were without a ready pod at one time.
        self.order = []  # Nodes, as each first lost its pod.
        self._cluster, self._namespace, self._labels = cluster, namespace, labels
        self._pods, self._seen, self._nodes = {}, defaultdict(set), set()
        self._mirror = Informer(cluster, "v1", "Pod", namespace, labels=labels, on_change=self._note)

    def __enter__(self):
        self._mirror.start()
        self._nodes = set(self._seen)
        return self

    def __exit__(self, error, *_):
        try:
            if error is None:
                eventually(self._has_caught_up)
        finally:
            self._mirror.stop()

    @property
    def restarts(self):
        """For each node that got a new pod: how many."""
        return {node: len(uids) - 1 for node, uids in self._seen.items() if node in self._nodes and len(uids) > 1}

    def _has_caught_up(self):
        live = self._cluster.list("v1", "Pod", self._namespace, labels=self._labels)
        return {pod["metadata"]["uid"] for pod in live} == self._pods.keys()

    def _note(self, change, pod):
        uid, node = pod["metadata"]["uid"], pod["spec"].get("nodeName")
        if change == "DELETED":
            self._pods.pop(uid, None)
        else:
            self._pods[uid] = pod
        if node:
            self._seen[node].add(uid)
        down = self._nodes - {pod["spec"].get("nodeName") for pod in self._pods.values() if is_up(pod)}
        self.peak = max(self.peak, len(down))
        self.order += sorted(down - set(self.order))


def node_address(name):
    return Address("v1", "Node", "", name)
