"""Namespaces that last for one test."""

import secrets
from contextlib import contextmanager

from planner.kube.objects import Address, uid_of
from tests.support.waiting import eventually


@contextmanager
def temporary_namespace(cluster):
    name = f"test-{secrets.token_hex(4)}"
    created = cluster.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
    # No pod is admitted before this exists.
    eventually(lambda: cluster.get(Address("v1", "ServiceAccount", name, "default")), interval=0.01)
    try:
        yield name
    finally:
        cluster.delete(Address.of(created), uid=uid_of(created))
        # Its controller begins five seconds later; until then the pods would run on into the next test.
        for kind in ("DaemonSet", "Deployment", "StatefulSet"):
            for workload in cluster.list("apps/v1", kind, name):
                cluster.delete(Address.of(workload), uid=uid_of(workload))
