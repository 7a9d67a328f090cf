import json
import sys
import tempfile
import time

import pytest

from planner.cluster.errors import ClusterError, Forbidden, Unreachable
from planner.cluster.parallel import parallel_map
from planner.kube.objects import Address
from tests.support.fake_server import CONFIG_MAPS, ok, refuse

VERSION = "client.authentication.k8s.io/v1"
A = Address("v1", "ConfigMap", "default", "a")
PLUGIN = f"""#!{sys.executable} -S
import json, os, sys
with open(sys.argv[1], "a+") as log:
    seen = dict(json.loads(os.environ["KUBERNETES_EXEC_INFO"]), cwd=os.getcwd(), stdin=sys.stdin.read())
    print(json.dumps(seen), file=log)
    log.seek(0)
    print(os.environ["ANSWER"].replace("RUN#", str(len(log.readlines()))))
sys.exit(os.environ.get("COMPLAINT"))
"""


class Plugin:
    def __init__(self, folder):
        self.log = folder / "runs"
        (folder / "plugin").write_text(PLUGIN)
        (folder / "plugin").chmod(0o700)

    def user(self, status=None, *, variables=None, **settings):
        answer = json.dumps({"apiVersion": VERSION, "kind": "ExecCredential", "status": status or {}})
        env = [{"name": name, "value": value} for name, value in ({"ANSWER": answer} | (variables or {})).items()]
        entry = {"apiVersion": VERSION, "command": "./plugin", "args": [str(self.log)], "interactiveMode": "Never"}
        return {"exec": entry | {"env": env} | settings}

    @property
    def runs(self):
        return [json.loads(line) for line in self.log.read_text().splitlines()]


@pytest.fixture
def plugin(tmp_path):
    return Plugin(tmp_path)


@pytest.fixture
def real(sandbox, reach):
    trust = {"certificate-authority": str(sandbox.certificate_authority)}
    return lambda user: reach(sandbox.server, cluster=trust, user=user)


def only_for(token):
    return lambda handler: (ok({}) if handler.headers["Authorization"] == f"Bearer {token}" else refuse(401))(handler)


def test_a_plugin_runs_as_under_kubectl(secure, reach, trust, plugin, tmp_path, monkeypatch):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(elsewhere)
    extension = {"name": "client.authentication.k8s.io/exec", "extension": {"audience": "x"}}
    user = plugin.user({"token": "t"}, provideClusterInfo=True)
    reach(secure.url, cluster=trust | {"extensions": [extension]}, user=user).api_versions()
    [run] = plugin.runs
    assert (run["cwd"], run["stdin"], run["spec"]["interactive"]) == (str(elsewhere), "", False)
    assert run["spec"]["cluster"].keys() == {"server", "certificate-authority-data", "config"}
    assert {request.headers["Authorization"] for request in secure.seen} == {"Bearer t"}


def test_many_401s_at_once_fetch_one_new_token(secure, reach, trust, plugin):
    cluster = reach(secure.url, cluster=trust, user=plugin.user({"token": "tRUN#"}))
    cluster.api_versions()
    secure.script(f"{CONFIG_MAPS}/a", only_for("t2"))
    assert parallel_map(cluster.get, [A] * 8) == [{}] * 8
    assert len(plugin.runs) == 2


def test_an_expired_token_is_replaced_before_it_is_refused(secure, reach, trust, plugin, monkeypatch):
    user = plugin.user({"token": "tRUN#", "expirationTimestamp": "2100-01-01T00:00:00.123Z"})
    cluster = reach(secure.url, cluster=trust, user=user)
    cluster.api_versions()
    monkeypatch.setattr(time, "time", lambda: 5e9)
    cluster.version()
    assert secure.seen[-1].headers["Authorization"] == "Bearer t2"


def test_a_rotated_token_file_is_read_again(secure, reach, trust, tmp_path):
    (tmp_path / "token").write_text("old")
    cluster = reach(secure.url, cluster=trust, user={"token": "overruled", "tokenFile": "token"})
    cluster.api_versions()
    (tmp_path / "token").write_text("new\n")
    secure.script(f"{CONFIG_MAPS}/a", only_for("new"))
    assert cluster.get(A) == {}


def test_what_a_plugin_tells_the_user_is_not_held_back(secure, reach, trust, plugin, capfd):
    with pytest.raises(Unreachable):
        reach(secure.url, cluster=trust, user=plugin.user(variables={"COMPLAINT": "enter the code 42"})).version()
    assert "enter the code 42" in capfd.readouterr().err


def test_a_plugin_may_give_null_for_the_certificate(secure, reach, trust, plugin):
    user = plugin.user({"token": "t", "clientCertificateData": None, "clientKeyData": None})
    reach(secure.url, cluster=trust, user=user).version()
    assert secure.seen[0].headers["Authorization"] == "Bearer t"


def test_a_plugin_that_kuberc_denies_does_not_run(secure, reach, trust, plugin, tmp_path, monkeypatch):
    (tmp_path / "kuberc").write_text("{kind: Preference, credentialPluginPolicy: DenyAll}")
    monkeypatch.setenv("KUBERC", str(tmp_path / "kuberc"))
    with pytest.raises(ClusterError, match="DenyAll"):
        reach(secure.url, cluster=trust, user=plugin.user({"token": "t"})).version()
    assert not plugin.log.exists()


BROKEN_PLUGINS = {
    "fails": ({"variables": {"COMPLAINT": "please log in"}}, "exited with 1"),
    "absent": ({"command": "./absent", "installHint": "Install it."}, r"cannot run .*absent.*Install it\."),
    "not JSON": ({"variables": {"ANSWER": "hunter2"}}, "did not print an ExecCredential"),
    "gives nothing": ({}, "neither a token nor a client certificate"),
    "other version": ({"apiVersion": f"{VERSION}beta1", "status": {"token": "t"}}, "but the kubeconfig says"),
    "bad expiry": ({"status": {"token": "hunter2", "expirationTimestamp": "soon"}}, "did not print an ExecCredential"),
    "bad token": ({"status": {"token": "hunter2\nx"}}, "line break"),
}


@pytest.mark.parametrize(("settings", "expected"), BROKEN_PLUGINS.values(), ids=BROKEN_PLUGINS)
def test_nothing_is_sent_when_a_plugin_fails(secure, reach, trust, plugin, settings, expected):
    with pytest.raises(Unreachable, match=expected) as caught:
        reach(secure.url, cluster=trust, user=plugin.user(**settings)).api_versions()
    assert caught.value.stage == "credentials"
    assert "hunter2" not in str(caught.value)
    assert secure.seen == []


BROKEN_USERS = {
    "no token file": ({"tokenFile": "absent"}, "cannot read tokenFile"),
    "no key": ({"client-certificate-data": "eA=="}, "must be given together"),
    "not base64": ({"client-certificate-data": "?"}, "is not base64"),
    "not PEM": ({"client-certificate-data": "eA==", "client-key-data": "eA=="}, "not a matching, unencrypted pair"),
    "removed provider": ({"auth-provider": {"name": "gcp"}}, "move to an exec plugin"),
    "line break": ({"as": "a\nb"}, "holds a line break"),
}


@pytest.mark.parametrize(("user", "expected"), BROKEN_USERS.values(), ids=BROKEN_USERS)
def test_unusable_credentials_are_explained(secure, reach, trust, user, expected):
    with pytest.raises(Unreachable, match=f"credentials failed: .*{expected}"):
        reach(secure.url, cluster=trust, user=user).version()


def test_a_stored_oidc_token_is_used_and_the_kubeconfig_left_alone(secure, reach, trust, tmp_path):
    provider = {"name": "oidc", "config": {"id-token": "a.b.c", "refresh-token": "r"}}
    cluster = reach(secure.url, cluster=trust, user={"auth-provider": provider})
    before = (tmp_path / "kubeconfig").read_bytes()
    cluster.version()
    assert secure.seen[0].headers["Authorization"] == "Bearer a.b.c"
    assert (tmp_path / "kubeconfig").read_bytes() == before


def test_no_token_travels_without_tls(fake, reach):
    reach(fake.url, user={"token": "t"}).version()
    assert "Authorization" not in fake.seen[0].headers


def whoami(cluster):
    review = {"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview", "metadata": {}}
    return cluster.create(review)["status"]["userInfo"]


def test_a_client_certificate_leaves_no_copy_of_its_key(sandbox, real, plugin, tmp_path, monkeypatch):
    certificate, key = sandbox.issue_client_certificate("ann")
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    from_files = {"client-certificate": str(certificate), "client-key": str(key)}
    from_plugin = plugin.user({"clientCertificateData": certificate.read_text(), "clientKeyData": key.read_text()})
    assert [whoami(real(user))["username"] for user in (from_files, from_plugin)] == ["ann", "ann"]
    assert list(scratch.iterdir()) == []


def test_impersonation_takes_the_admins_rights_away(sandbox, real):
    other = {"as": "zoë", "as-uid": "7", "as-groups": ["a", "b"], "as-user-extra": {"acme.test/team": ["x", "y"]}}
    cluster = real({"token": sandbox.token} | other)
    assert whoami(cluster) == {
        "username": "zoë",
        "uid": "7",
        "groups": ["a", "b", "system:authenticated"],
        "extra": {"acme.test/team": ["x", "y"]},
    }
    with pytest.raises(Forbidden, match="zoë"):
        cluster.list("v1", "Secret")


@pytest.mark.parametrize(("user", "expected"), [({"token": "wrong"}, "401"), ({}, "anonymous")])
def test_credentials_that_never_worked_are_not_retried_for_long(real, user, expected):
    with pytest.raises(Unreachable, match=f"credentials failed: .*{expected}"):
        real(user).with_policy(retry_timeout=3600).api_versions()
