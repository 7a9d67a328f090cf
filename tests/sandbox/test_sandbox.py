import socket
import ssl
import subprocess
from urllib.parse import urlsplit

import pytest

from planner.cluster.connect import connect
from planner.cluster.errors import AlreadyExists, Forbidden
from planner.kube.objects import Address, uid_of
from planner.sandbox.sandbox import Sandbox
from tests.sandbox.objects import create, create_pod, first_container, is_ready, once
from tests.sandbox.procfs import listening_addresses, processes_in
from tests.support.waiting import eventually


def test_writes_are_the_users_real_ones(sandbox, cluster, namespace, tools):
    before, before_with_dry_runs = len(sandbox.writes()), len(sandbox.writes(dry_runs=True))
    pod = once(cluster, create_pod(cluster, namespace), is_ready)
    with pytest.raises(AlreadyExists):
        create_pod(cluster, namespace)
    cluster.patch(Address.of(pod), {"metadata": {"labels": {"a": "b"}}}, dry_run=True)
    cluster.delete(Address.of(pod), uid=uid_of(pod), dry_run=True)
    cluster.allowed("get", "", "pods")
    subprocess.run(
        [tools.kubectl, "--kubeconfig", sandbox.kubeconfig, "-n", namespace, "label", "pod/app", "a=b"], check=True
    )
    cluster.evict(namespace, "app", uid_of(pod))

    writes = sandbox.writes()[before:]
    assert [(write.verb, write.subresource, write.code) for write in writes] == [
        ("create", "", 201),
        ("create", "", 409),
        ("patch", "", 200),
        ("create", "eviction", 201),
    ]
    assert {(write.resource, write.namespace, write.name) for write in writes} == {("pods", namespace, "app")}
    assert writes[2].user_agent.startswith("kubectl/")
    attempts = sandbox.writes(dry_runs=True)[before_with_dry_runs:]
    assert [attempt.verb for attempt in attempts if attempt.dry_run] == ["patch", "delete"]


def test_a_client_certificate_has_the_rights_of_its_groups(sandbox, cluster, namespace):
    binding = {
        "subjects": [{"kind": "Group", "name": "operators"}],
        "roleRef": {"kind": "ClusterRole", "name": "cluster-admin"},
    }
    create(cluster, "rbac.authorization.k8s.io/v1", "RoleBinding", namespace, "operators", **binding)
    with connect(str(sandbox.kubeconfig_for(namespace, ["operators"]))) as limited:
        eventually(lambda: limited.allowed("create", "", "configmaps", namespace))
        create(limited, "v1", "ConfigMap", namespace, "mine")
        with pytest.raises(Forbidden):
            create(limited, "v1", "ConfigMap", "default", "not-mine")
    assert [write.code for write in sandbox.writes(user=namespace)] == [201, 403]


def test_a_sandbox_of_ones_own_survives_a_restart_and_leaves_nothing():
    with Sandbox(1, serving_names=["api.example.test"]) as sandbox:
        cluster = sandbox.cluster
        earlier = create_pod(cluster, "default", name="earlier")
        once(cluster, earlier, is_ready)

        sandbox.restart_api_server()

        once(cluster, create_pod(cluster, "default", name="later"), is_ready)
        assert first_container(cluster.get(earlier))["restartCount"] == 0
        assert [write.name for write in sandbox.writes()] == ["earlier", "later"]
        address = ("127.0.0.1", urlsplit(sandbox.server).port)
        trust = ssl.create_default_context(cafile=sandbox.certificate_authority)
        with trust.wrap_socket(socket.create_connection(address), server_hostname="api.example.test") as connection:
            assert ("DNS", "api.example.test") in connection.getpeercert()["subjectAltName"]
        servers = processes_in(sandbox.folder)
        assert len(servers) == 4
        assert listening_addresses(servers) == {"127.0.0.1"}

    assert not sandbox.folder.exists()
    assert not processes_in(sandbox.folder)
