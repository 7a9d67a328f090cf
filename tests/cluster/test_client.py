import threading

import pytest

from planner.cluster import client as client_module
from planner.cluster.connect import connect
from planner.cluster.errors import (
    AlreadyExists,
    ClusterError,
    Conflict,
    Forbidden,
    Invalid,
    NotFound,
    WebhookUnavailable,
)
from planner.cluster.parallel import parallel_map
from planner.kube.objects import Address, dig, name_of, uid_of
from tests.support.fake_server import CONFIG_MAPS, ok, refuse
from tests.support.proxy import DropConnection, Faults, is_write
from tests.support.waiting import eventually


def test_apply_takes_fields_by_force(cluster, config_map):
    cluster.apply(config_map(key="theirs"), manager="other")
    applied = cluster.apply(config_map(key="ours"))
    assert applied["data"] == {"key": "ours"}
    assert [entry["manager"] for entry in applied["metadata"]["managedFields"]] == ["planner"]
    assert cluster.get(Address.of(applied)) == applied


def test_any_text_survives_an_apply(cluster, config_map):
    text = "\U0001f680 é \\ud83d \x00\x1b\x7f\x85\xa0\u2028\u2029\ufeff\ufffe\uffff\t\r\n / # : \"'"
    assert cluster.apply(config_map(key=text))["data"] == {"key": text}


def test_dry_runs_write_nothing_and_do_not_linger(cluster, config_map):
    live = cluster.create(config_map())
    address = Address.of(live)
    assert cluster.apply(config_map(key="new"), dry_run=True)["data"] == {"key": "new"}
    assert cluster.patch(address, {"data": {"key": "new"}}, dry_run=True)["data"] == {"key": "new"}
    cluster.create(config_map("b"), dry_run=True)
    cluster.delete(address, uid=uid_of(live), dry_run=True)
    assert (cluster.get(address), cluster.get(address._replace(name="b"))) == (live, None)
    cluster.apply(config_map(key="real"))
    assert cluster.get(address)["data"] == {"key": "real"}


def test_each_style_of_patch(cluster, config_map):
    address = Address.of(cluster.create(config_map(a="1")))
    cluster.patch(address, {"data": {"a": None, "b": "2"}})
    cluster.patch(address, [{"op": "add", "path": "/data/c", "value": "3"}], style="json")
    assert cluster.patch(address, {"data": {"d": "4"}}, style="strategic")["data"] == {"b": "2", "c": "3", "d": "4"}


def test_api_errors_have_their_own_types(cluster, config_map):
    stale = cluster.create(config_map())
    cluster.replace(stale | {"data": {"key": "newer"}})
    once = cluster.with_policy(retry_timeout=60, on_retry=pytest.fail)
    with pytest.raises(AlreadyExists):
        once.create(config_map())
    with pytest.raises(Conflict):
        once.replace(stale)
    with pytest.raises(NotFound, match="namespaces"):
        once.apply(config_map() | {"metadata": {"name": "a", "namespace": "absent"}})
    with pytest.raises(Invalid, match="dataa: field not declared"):
        once.apply(config_map() | {"dataa": {}})
    with pytest.raises(Invalid) as caught:
        once.apply(config_map("Not_A_Name"))
    assert [cause[:2] for cause in caught.value.causes] == [("metadata.name", "FieldValueInvalid")]


@pytest.mark.parametrize("name", ["", ".", "..", "a/../b", "a?dryRun=x", "b#c"])
def test_a_name_never_leads_to_another_path(cluster, config_map, name):
    live = cluster.create(config_map("b"))
    try:
        found = cluster.get(Address.of(live)._replace(name=name))
    except ClusterError:
        found = None
    assert found is None


def test_delete_spares_a_successor_with_the_same_name(cluster, config_map):
    first = cluster.create(config_map())
    address = Address.of(first)
    cluster.delete(address, uid=uid_of(first))
    cluster.delete(address, uid=uid_of(first))
    second = cluster.create(config_map())
    cluster.delete(address, uid=uid_of(first))
    assert cluster.get(address) == second
    with pytest.raises(ValueError, match="UID"):
        cluster.delete(address, uid="")


def test_list_pages_and_selects(cluster, namespace, config_map, monkeypatch):
    monkeypatch.setattr(client_module, "PAGE_SIZE", 2)
    for name in "abcde":
        manifest = config_map(name)
        manifest["metadata"]["labels"] = {"set": "x"}
        cluster.create(manifest)
    listed = cluster.list("v1", "ConfigMap", namespace, labels="set in (x, y)")
    assert [Address.of(item) for item in listed] == [Address("v1", "ConfigMap", namespace, name) for name in "abcde"]
    fields = f"metadata.name=c,metadata.namespace={namespace}"
    [slim] = cluster.list("v1", "ConfigMap", fields=fields, metadata_only=True)
    assert slim == {key: listed[2][key] for key in ("apiVersion", "kind", "metadata")}


def test_a_list_whose_pages_expire_starts_again(fake, client):
    def answer(handler):
        if "continue" in handler.path:
            return refuse(410)(handler)
        if "limit" in handler.path:
            return ok({"items": [{"metadata": {"name": "stale"}}], "metadata": {"continue": "t"}})(handler)
        return ok({"items": [{"metadata": {"name": "fresh"}}]})(handler)

    fake.script(CONFIG_MAPS, answer)
    assert [name_of(item) for item in client.list("v1", "ConfigMap", "default")] == ["fresh"]


@pytest.fixture
def pod(cluster, namespace):
    metadata = {"name": "p", "namespace": namespace, "labels": {"app": "p"}}
    spec = {"containers": [{"name": "c", "image": "example.test/app:1"}]}
    created = cluster.create({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
    eventually(lambda: dig(cluster.get(Address.of(created)), "status", "phase") == "Running")
    return created


def test_eviction_reports_a_budget_and_spares_another_uid(cluster, namespace, pod):
    spec = {"minAvailable": 1, "selector": {"matchLabels": {"app": "p"}}}
    metadata = {"name": "keep", "namespace": namespace}
    budget = cluster.create(
        {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": metadata, "spec": spec}
    )
    eventually(lambda: dig(cluster.get(Address.of(budget)), "status", "currentHealthy"))
    assert "budget keep" in cluster.with_policy(retry_timeout=60, on_retry=pytest.fail).evict(
        namespace, "p", uid_of(pod)
    )
    cluster.delete(Address.of(budget), uid=uid_of(budget))
    assert cluster.evict(namespace, "p", "another-uid") is None
    assert "deletionTimestamp" not in cluster.get(Address.of(pod))["metadata"]
    assert cluster.evict(namespace, "p", uid_of(pod)) is None
    eventually(lambda: cluster.get(Address.of(pod)) is None)
    assert cluster.evict(namespace, "p", uid_of(pod)) is None


def test_logs(cluster, namespace, pod):
    assert cluster.logs(namespace, "p", "c", previous=False, lines=1).count("\n") == 1
    with pytest.raises(Invalid, match="previous terminated"):
        cluster.logs(namespace, "p", "c", previous=True, lines=1)


def test_allowed_agrees_with_the_server(user_who_may, namespace, config_map):
    reader = user_who_may("get")
    assert not reader.allowed("patch", "", "configmaps", namespace, "a")
    assert reader.get(Address.of(config_map())) is None
    with pytest.raises(Forbidden, match="cannot patch"):
        reader.apply(config_map())


def test_a_warning_is_kept_once(sandbox, namespace):
    spec = {"nodeSelector": {"beta.kubernetes.io/os": "linux"}, "containers": [{"name": "c", "image": "i"}]}
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p", "namespace": namespace}, "spec": spec}
    with connect(str(sandbox.kubeconfig)) as cluster:
        for _ in range(2):
            cluster.with_policy(retry_timeout=60).apply(pod, dry_run=True)
        [warning] = cluster.server_warnings()
    assert 'use "kubernetes.io/os" instead' in warning


def test_a_webhook_that_is_down_is_raised_at_once(cluster, namespace, config_map, closed_port):
    webhook = {
        "name": "down.example.test",
        "clientConfig": {"url": f"https://127.0.0.1:{closed_port}"},
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"], "operations": ["CREATE"]}],
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    }
    kind = {"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration"}
    created = cluster.create(kind | {"metadata": {"name": namespace}, "webhooks": [webhook]})
    once = cluster.with_policy(retry_timeout=60, on_retry=pytest.fail)
    try:
        with pytest.raises(WebhookUnavailable, match=r"down\.example\.test"):
            eventually(lambda: not once.apply(config_map(), dry_run=True))
    finally:
        cluster.delete(Address.of(created), uid=uid_of(created))


def lose_next_answer(proxy, meanwhile=lambda: None):
    def after(method, path):
        if is_write(method, path):
            proxy.after = None
            meanwhile()
            raise DropConnection

    proxy.after = after


def test_a_write_whose_answer_was_lost_does_not_collide_with_itself(cluster, proxy, proxied, config_map):
    lose_next_answer(proxy)
    created = proxied.create(config_map())
    lose_next_answer(proxy)
    replaced = proxied.replace(created | {"data": {"key": "ours"}})
    assert replaced == cluster.get(Address.of(created))
    lose_next_answer(proxy, lambda: cluster.apply(config_map(more="theirs")))
    with pytest.raises(Conflict):
        proxied.replace(replaced | {"data": {"key": "ours again"}})
    assert [request[0] for request in proxy.requests if is_write(*request)] == ["POST"] * 2 + ["PUT"] * 4


def test_transient_faults_never_reach_the_caller(cluster, proxy, proxied, config_map):
    proxy.faults = Faults.all(0.05)
    retrying = proxied.with_policy(retry_timeout=120)

    def story(number):
        created = retrying.create(config_map(f"c{number}"))
        retrying.apply(config_map(f"c{number}", key="second"))
        seen = retrying.get(Address.of(created))["data"]
        retrying.delete(Address.of(created), uid=uid_of(created))
        return seen, cluster.get(Address.of(created))

    assert parallel_map(story, range(48), width=16) == [({"key": "second"}, None)] * 48
    assert {"conflict", "throttle", "server_error", "drop_before", "drop_after"} <= proxy.injected.keys()


def test_a_killed_server_gives_no_false_answer_as_it_returns(new_sandbox):
    sandbox = new_sandbox(0)
    binding = {
        "apiVersion": "rbac.authorization.k8s.io/v1",
        "kind": "ClusterRoleBinding",
        "metadata": {"name": "ann"},
        "roleRef": {"kind": "ClusterRole", "name": "cluster-admin"},
        "subjects": [{"kind": "User", "name": "ann"}],
    }
    live = sandbox.cluster.create(binding)
    with connect(str(sandbox.kubeconfig_for("ann"))) as ann:
        eventually(lambda: ann.allowed("get", "", "pods"))
        retries = []
        retrying = ann.with_policy(retry_timeout=240, on_retry=retries.append)
        restart = threading.Thread(target=sandbox.restart_api_server)
        restart.start()
        try:
            while restart.is_alive():
                assert retrying.get(Address.of(live)) == live
                assert retrying.allowed("get", "", "pods")
        finally:
            restart.join()
    assert retries
