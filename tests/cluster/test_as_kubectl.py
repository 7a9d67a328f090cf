"""Kubeconfigs and answers that kubectl accepts, or refuses."""

import pytest

from planner.cluster.connect import connect
from planner.cluster.errors import ClusterError
from planner.cluster.kuberc import check_plugin_allowed
from planner.kube.objects import Address
from tests.support.fake_server import CONFIG_MAPS, ok

A = Address("v1", "ConfigMap", "default", "a")


@pytest.mark.parametrize("extra", [{"tokenFile": "absent"}, {"client-key": "absent"}, {"notes": {"owner": "ops"}}])
def test_a_token_is_used_whatever_lies_beside_it(secure, reach, trust, extra):
    reach(secure.url, cluster=trust, user={"token": "t"} | extra).version()
    assert secure.seen[0].headers["Authorization"] == "Bearer t"


def test_a_server_with_no_scheme_has_tls_only_if_something_is_set_for_it(fake, secure, reach, trust):
    assert reach(fake.url.removeprefix("http://")).version()
    assert reach(secure.url.removeprefix("https://"), cluster=trust).version()


def test_a_redirect_is_followed_within_the_server_only(fake, client, closed_port):
    def to(location):
        return lambda handler: handler.answer(307, b"", [("Location", location)])

    fake.script("/moved", ok({"found": True}))
    fake.script(f"{CONFIG_MAPS}/a", to("/moved"), to(f"http://127.0.0.1:{closed_port}/moved"))
    assert client.get(A) == {"found": True}
    with pytest.raises(ClusterError, match="redirects to"):
        client.get(A)


@pytest.mark.parametrize(
    ("policy", "is_allowed"),
    [
        ("", True),
        ("credentialPluginPolicy: DenyAll", False),
        ("credentialPluginPolicy: Allowlist\ncredentialPluginAllowlist: [{command: login}]", True),
        ("credentialPluginPolicy: Allowlist\ncredentialPluginAllowlist: [{command: other}]", False),
        ("credentialPluginPolicy: [", False),
    ],
)
def test_kubercs_policy_decides_whether_a_plugin_runs(tmp_path, monkeypatch, policy, is_allowed):
    (tmp_path / "kuberc").write_text(f"apiVersion: kubectl.config.k8s.io/v1beta1\nkind: Preference\n{policy}\n")
    monkeypatch.setenv("KUBERC", str(tmp_path / "kuberc"))
    if is_allowed:
        assert check_plugin_allowed("login") is None
    else:
        with pytest.raises(ValueError, match="forbid"):
            check_plugin_allowed("login")


def test_a_context_may_name_a_user_who_is_not_defined(fake, tmp_path):
    (tmp_path / "config").write_text(
        "current-context: a\ncontexts: [{name: a, context: {cluster: c, user: gone}}]\n"
        f"clusters: [{{name: c, cluster: {{server: '{fake.url}'}}}}]"
    )
    with connect(str(tmp_path / "config")) as cluster:
        assert cluster.version()
