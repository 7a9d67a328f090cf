"""Gives each Service of type LoadBalancer an address, as a cloud would."""

from planner.cluster.client import Cluster
from planner.cluster.informer import Informer
from planner.kube.objects import Address, Manifest, dig, name_of
from planner.sandbox.container import NEVER
from planner.sandbox.processes import LOOPBACK
from planner.sandbox.work import WorkQueue


class LoadBalancers:
    def __init__(self, cluster: Cluster, queue: WorkQueue) -> None:
        self._cluster = cluster
        self._queue = queue
        self.informer = Informer(cluster, "v1", "Service", on_change=self._changed)

    def _changed(self, _: str, service: Manifest) -> None:
        if _lacks_address(service):
            self._queue.add(self._sync, f"{service['metadata']['namespace']}/{name_of(service)}")

    def _sync(self, key: str) -> float:
        namespace, name = key.split("/")
        if _lacks_address(self.informer.get(namespace, name)):
            body = {"status": {"loadBalancer": {"ingress": [{"ip": LOOPBACK}]}}}
            self._cluster.patch(Address("v1", "Service", namespace, name), body, style="merge", subresource="status")
        return NEVER


def _lacks_address(service: Manifest | None) -> bool:
    return (
        dig(service, "spec", "type") == "LoadBalancer"
        and not dig(service, "spec", "loadBalancerClass")  # A Service with a class belongs to another controller.
        and not dig(service, "status", "loadBalancer", "ingress")
    )
