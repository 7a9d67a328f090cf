"""A small CSI driver that is kept in Git, rendered with gates, and allowed to lose 90% of its pods at once."""

from collections import Counter
from contextlib import contextmanager

from planner.kube import node_rollout
from planner.kube.objects import Address, name_of
from tests.support.admin import remove
from tests.support.manifests import config_map, csi_driver, daemonset, thing
from tests.support.observer import Observer, is_up

BUDGET = 18


def quick(**keys):
    """Returns planner's overrides, with short waits unless `keys` say otherwise."""
    grace = "[{target: {kind: NodeRollout}, patch: {spec: {grace: 10s}}}]"
    return {"soak": "2s", "volumeCheck": "off", "patches": grace} | keys


def versions(cluster, namespace, labels="app=agent"):
    """Returns how many pods have each tag."""
    return Counter(map(_version, cluster.list("v1", "Pod", namespace, labels=labels)))


class Driver:
    def __init__(self, tool, repository, namespace):
        self.tool, self.repository, self.namespace = tool, repository, namespace
        self.cluster, self._name = tool.sandbox.cluster, f"{namespace}.csi.example"
        self._storage_class = thing("storage.k8s.io/v1", "StorageClass", namespace, provisioner=self._name)
        self._storage_class["volumeBindingMode"] = "WaitForFirstConsumer"

    @contextmanager
    def delivered(self):
        self._commit("v1")
        try:
            with self.tool.deliver(self.repository, "rendered", self.namespace) as self.delivery:
                yield
        finally:
            remove(self.cluster, csi_driver(self._name), self._storage_class)

    def push(self, version, **options):
        self._commit(version, **options)
        self.delivery.refresh()

    def revert(self):
        self.repository.revert()
        self.delivery.refresh()

    def observer(self):
        return Observer(self.cluster, self.namespace)

    def versions(self):
        return versions(self.cluster, self.namespace)

    def nodes_up_with(self, version):
        pods = self.cluster.list("v1", "Pod", self.namespace, labels="app=agent")
        return {pod["spec"]["nodeName"] for pod in pods if is_up(pod) and _version(pod) == version}

    def config_maps(self):
        return {
            name for name in map(name_of, self.cluster.list("v1", "ConfigMap", self.namespace)) if "settings" in name
        }

    def condition(self, kind):
        rollout = self.cluster.get(Address(node_rollout.API_VERSION, node_rollout.KIND, self.namespace, "agent"))
        return next(each for each in rollout["status"]["conditions"] if each["type"] == kind)

    def _commit(self, version, *, settings="settings", more=(), **keys):
        """`settings` names the ConfigMap that the pods read, `more` are further objects, and `keys` are overrides."""
        plugin = daemonset(f"example.test/plugin:{version}", "90%", driver=self._name, reads=settings)
        overrides = config_map("driver-planner", **quick(**keys))
        storage = (csi_driver(self._name, attachRequired=False), self._storage_class)
        objects = [*storage, config_map(settings, level="info"), plugin, overrides, *more]
        self.repository.write("driver/driver.yaml", objects)
        release = ("-f", "driver", "--release", "driver", "-n", self.namespace)
        self.repository.render(*release, "--gated", "--for", self.tool.name, "--out-dir", "rendered")
        self.repository.commit()


def _version(pod):
    return pod["spec"]["containers"][0]["image"].rpartition(":")[2]
