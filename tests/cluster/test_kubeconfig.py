import json
import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from kubernetes.config import incluster_config

from planner.cluster.connect import connect, connect_untrusted, context_names
from planner.cluster.errors import ClusterError
from tests.support.fake_server import write_kubeconfig


def test_the_first_file_wins_as_in_kubectl(tmp_path, monkeypatch):
    (tmp_path / "empty").touch()
    files = [
        str(tmp_path / "absent"),
        str(tmp_path / "empty"),
        write_kubeconfig(tmp_path / "1", "https://first.test", name="a", namespace="one"),
        write_kubeconfig(tmp_path / "2", "https://shadowed.test", name="a", namespace="two"),
        write_kubeconfig(tmp_path / "3", "last.test:6443/", name="b"),
    ]
    monkeypatch.setenv("KUBECONFIG", os.pathsep.join(files))
    first, last = connect(), connect(None, "b")
    assert (first.name, first.server, first.default_namespace) == ("a", "https://first.test", "one")
    assert (last.server, last.default_namespace) == ("http://last.test:6443", "default")
    assert context_names(None) == ["a", "b"]
    assert context_names(files[-1]) == ["b"]


def test_a_path_is_relative_to_the_file_that_names_it(tmp_path, monkeypatch, secure, authority):
    clusters = write_kubeconfig(
        tmp_path / "c", secure.url, cluster={"certificate-authority": authority.certificate.name}
    )
    users = tmp_path / "users" / "config"
    users.parent.mkdir()
    users.write_text("users: [{name: test, user: {tokenFile: token}}]")
    users.with_name("token").write_text("beside-the-user\n")
    monkeypatch.setenv("KUBECONFIG", f"{users}{os.pathsep}{clusters}")
    with connect() as cluster:
        assert secure.seen == []
        cluster.version()
    assert secure.seen[0].headers["Authorization"] == "Bearer beside-the-user"


_CONTEXT = "current-context: a\ncontexts: [{name: a, context: {cluster: c}}]\n"
BAD = {
    "not YAML": ("users:\n- name: a\n  token: hunter2: x", "config:3: not valid YAML"),
    "a list": ("- hunter2", "not laid out as a kubeconfig"),
    "empty": ("", "sets no current context"),
    "lost context": ("current-context: b\ncontexts: [{name: a}]", "has no context 'b'\n.*one of: a"),
    "lost cluster": (_CONTEXT, "names the cluster 'c', which is not defined"),
    "no server": (_CONTEXT + "clusters: [{name: c}]", "not a URL"),
    "bad port": (_CONTEXT + "clusters: [{name: c, cluster: {server: 'https://a:b'}}]", "not a URL"),
    "password in URL": (_CONTEXT + "clusters: [{name: c, cluster: {server: 'https://u:hunter2@a'}}]", "not a URL"),
    "quoted false": ("clusters: [{name: c, cluster: {insecure-skip-tls-verify: 'false'}}]", "must be true or false"),
}


@pytest.mark.parametrize(("text", "expected"), BAD.values(), ids=BAD)
def test_a_bad_kubeconfig_is_explained_without_quoting_it(tmp_path, text, expected):
    (tmp_path / "config").write_text(text)
    with pytest.raises(ClusterError, match=expected) as caught:
        connect(str(tmp_path / "config"))
    assert "hunter2" not in str(caught.value)
    assert caught.value.remedy


def test_a_missing_kubeconfig_is_named(tmp_path):
    with pytest.raises(ClusterError, match=r"cannot read kubeconfig .*absent"):
        connect(str(tmp_path / "absent"))
    with pytest.raises(ClusterError, match=r"no-kubeconfig does not exist"):
        connect()


def test_in_a_pod_its_service_account_is_used(tmp_path, monkeypatch, secure, authority):
    (tmp_path / "token").write_text("of-the-pod")
    (tmp_path / "namespace").write_text("storage\n")
    monkeypatch.setattr(incluster_config, "SERVICE_TOKEN_FILENAME", str(tmp_path / "token"))
    monkeypatch.setattr(incluster_config, "SERVICE_CERT_FILENAME", str(authority.certificate))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(secure.server_port))
    monkeypatch.delenv("POD_NAMESPACE", raising=False)
    with connect() as cluster:
        cluster.version()
        assert (cluster.name, cluster.default_namespace) == ("in-cluster", "storage")
    assert secure.seen[0].headers["Authorization"] == "Bearer of-the-pod"
    with pytest.raises(ClusterError, match="has no context 'other'"):
        connect(None, "other")


UNSAFE = {
    "exec": ("user", {"command": "true"}, "run a command"),
    "auth-provider": ("user", {"name": "gcp"}, "run a command"),
    "tokenFile": ("user", "file", "read a local file"),
    "client-key": ("user", "file", "read a local file"),
    "client-certificate": ("user", "file", "read a local file"),
    "certificate-authority": ("cluster", "file", "read a local file"),
}


@pytest.mark.parametrize("key", UNSAFE)
def test_an_untrusted_kubeconfig_may_contain_only_data(tmp_path, key):
    section, value, danger = UNSAFE[key]
    path = write_kubeconfig(tmp_path / "config", "https://api.test", **{section: {key: value}})
    with pytest.raises(ClusterError, match=f"cluster 'remote' is refused: its '{key}' could {danger}"):
        connect_untrusted(Path(path).read_bytes(), "remote")


def test_an_untrusted_kubeconfig_with_only_data_works(sandbox):
    with connect_untrusted(sandbox.kubeconfig_for("ann").read_bytes(), "remote") as cluster:
        assert cluster.name == "remote"
        assert "apps/v1" in cluster.api_versions()


_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=5) | st.just("https://api.test"),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner, max_size=2),
    max_leaves=4,
)


@given(
    st.dictionaries(st.sampled_from(["server", "proxy-url", "tls-server-name", "extensions"]), _VALUES),
    st.dictionaries(st.sampled_from(["token", "as", "as-groups", "as-user-extra", "exec"]), _VALUES),
)
def test_any_kubeconfig_gives_a_cluster_or_a_remedy(cluster_entry, user_entry):
    config = {
        "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
        "clusters": [{"name": "a", "cluster": {"server": "https://api.test"} | cluster_entry}],
        "users": [{"name": "a", "user": user_entry}],
    }
    try:
        outcome = connect_untrusted(json.dumps(config).encode(), "a").server
    except ClusterError as error:
        outcome = error.remedy
    assert outcome
