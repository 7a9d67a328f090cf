import socket
from contextlib import ExitStack

import pytest

from planner.cluster.connect import connect
from planner.sandbox.certificates import Authority
from tests.support.fake_server import FakeServer, write_kubeconfig
from tests.support.proxy import FaultProxy
from tests.support.waiting import eventually


@pytest.fixture(autouse=True)
def _no_proxy_from_the_environment(monkeypatch):
    for name in ("https_proxy", "http_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)


@pytest.fixture
def reach(tmp_path):
    """Connects to a server through a kubeconfig with the given entries."""
    with ExitStack() as stack:

        def reach(server, *, resolve=None, **entries):
            path = write_kubeconfig(tmp_path / "kubeconfig", server, **entries)
            return stack.enter_context(connect(path, resolve=resolve or {}))

        yield reach


@pytest.fixture
def fake():
    with FakeServer() as server:
        yield server


@pytest.fixture
def client(fake, reach):
    """A client that has already spoken with the fake."""
    cluster = reach(fake.url)
    cluster.api_versions()
    fake.seen.clear()
    return cluster


@pytest.fixture
def authority(tmp_path):
    return Authority(tmp_path, "test")


@pytest.fixture
def trust(authority):
    return {"certificate-authority": str(authority.certificate)}


@pytest.fixture
def secure(authority):
    with FakeServer(authority.issue("server", hosts=["127.0.0.1", "api.test"])) as server:
        yield server


@pytest.fixture
def closed_port():
    """A port that refuses connections. It stays bound, so that nothing else can listen there."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]


@pytest.fixture
def proxy(sandbox):
    with FaultProxy(sandbox.kubeconfig) as started:
        yield started


@pytest.fixture
def proxied(proxy):
    with connect(str(proxy.kubeconfig)) as cluster:
        yield cluster


@pytest.fixture
def config_map(namespace):
    def config_map(name="a", **data):
        metadata = {"name": name, "namespace": namespace}
        return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data or {"key": "value"}}

    return config_map


@pytest.fixture
def user_who_may(sandbox, namespace):
    """A client whose only right is these verbs on the namespace's ConfigMaps."""
    with ExitStack() as stack:

        def user_who_may(*verbs):
            rbac = {"apiVersion": "rbac.authorization.k8s.io/v1", "metadata": {"name": "some", "namespace": namespace}}
            rule = {"apiGroups": [""], "resources": ["configmaps"], "verbs": verbs}
            sandbox.cluster.apply(rbac | {"kind": "Role", "rules": [rule]})
            binding = {"roleRef": {"kind": "Role", "name": "some"}, "subjects": [{"kind": "User", "name": "ann"}]}
            sandbox.cluster.apply(rbac | {"kind": "RoleBinding"} | binding)
            user = stack.enter_context(connect(str(sandbox.kubeconfig_for("ann"))))
            eventually(lambda: user.allowed(verbs[0], "", "configmaps", namespace))
            return user

        yield user_who_may
