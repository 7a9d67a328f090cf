import pytest

from planner.cluster.connect import connect
from planner.cluster.errors import GroupUnavailable, NotServed
from planner.kube.objects import Address, uid_of
from tests.support.fake_server import ok, refuse
from tests.support.waiting import eventually


def test_discovery_is_one_round_of_requests(proxy, proxied):
    daemon_sets = proxied.resource("apps/v1", "DaemonSet")
    assert (daemon_sets.group, daemon_sets.plural, daemon_sets.short_names) == ("apps", "daemonsets", ("ds",))
    assert daemon_sets.namespaced
    assert "patch" in daemon_sets.verbs
    assert not proxied.preferred("", "Node").namespaced
    assert proxied.resource("apps/v1", "Node") is proxied.preferred("absent.test", "Node") is None
    assert {"v1", "autoscaling/v1", "autoscaling/v2"} <= proxied.api_versions()
    assert [r.api_version for r in proxied.resources() if r.kind == "HorizontalPodAutoscaler"] == ["autoscaling/v2"]
    assert sorted(path for _, path in proxy.requests) == ["/api", "/apis", "/readyz"]


def test_a_kind_that_comes_and_goes(sandbox, namespace):
    group = f"{namespace}.test"
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": {"type": "object"}}}
    spec = {"group": group, "scope": "Cluster", "names": {"kind": "Mouse", "plural": "mice"}, "versions": [version]}
    definition = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "spec": spec}
    mouse = Address(f"{group}/v1", "Mouse", "", "a")

    def is_served():
        try:
            return cluster.get(mouse) is None
        except NotServed:
            return False

    with connect(str(sandbox.kubeconfig)) as cluster:
        assert not is_served()
        created = cluster.create(definition | {"metadata": {"name": f"mice.{group}"}})
        eventually(is_served)
        assert cluster.preferred(group, "Mouse").plural == "mice"
        cluster.delete(Address.of(created), uid=uid_of(created))
        eventually(lambda: not is_served())
        eventually(lambda: cluster.refresh_discovery() or not cluster.resource(mouse.api_version, "Mouse"))


def test_a_broken_group_is_not_a_missing_kind(sandbox, namespace):
    group = f"{namespace}.test"
    service = {"name": "absent", "namespace": namespace}
    spec = {"group": group, "version": "v1", "service": service, "groupPriorityMinimum": 1, "versionPriority": 1}
    registration = {"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "spec": spec}
    with connect(str(sandbox.kubeconfig)) as cluster:
        created = cluster.create(registration | {"metadata": {"name": f"v1.{group}"}})
        try:
            eventually(lambda: cluster.refresh_discovery() or f"{group}/v1" in cluster.api_versions())
            with pytest.raises(GroupUnavailable, match=group):
                cluster.preferred(group, "Anything")
            assert cluster.preferred("apps", "Deployment") in cluster.resources()
        finally:
            cluster.delete(Address.of(created), uid=uid_of(created))


def test_the_old_form_of_discovery(fake, reach):
    def group(name, *versions):
        offered = [{"groupVersion": f"{name}/{version}"} for version in versions]
        return {"name": name, "versions": offered, "preferredVersion": offered[-1]}

    things = ok({"resources": [{"kind": "Thing", "name": n, "namespaced": True} for n in ("things", "things/status")]})
    fake.script("/apis", ok({"groups": [group("a", "v1", "v2"), group("broken", "v1")]}))
    fake.script("/apis/a/v1", things)
    fake.script("/apis/a/v2", things)
    fake.script("/apis/broken/v1", refuse(503))
    cluster = reach(fake.url).with_policy(retry_timeout=0)
    assert cluster.preferred("a", "Thing").path("n", "x") == "/apis/a/v2/namespaces/n/things/x"
    with pytest.raises(GroupUnavailable):
        cluster.get(Address("broken/v1", "Thing", "n", "x"))
    fake.script("/apis/broken/v1", things)
    assert cluster.resource("broken/v1", "Thing")
