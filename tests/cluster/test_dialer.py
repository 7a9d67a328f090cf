import select
import socket
import ssl
import threading
from pathlib import Path

import pytest

from planner.cluster import transport
from planner.cluster.dialer import Dialer
from planner.cluster.errors import ClusterError, Unreachable
from planner.cluster.kubeconfig import KubeContext
from planner.cluster.parallel import parallel_map
from planner.sandbox.certificates import Authority
from tests.support.fake_server import FakeServer, ok
from tests.support.proxy import Handler, LoopbackServer


def failure_of(cluster):
    with pytest.raises(Unreachable) as caught:
        cluster.with_policy(retry_timeout=3600).api_versions()  # A server that never answered is not retried.
    assert f"'test' at {cluster.server}: {caught.value.stage} failed" in str(caught.value)
    return caught.value


def test_an_unknown_name_suggests_resolve(reach, monkeypatch):
    def unknown(*_):
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")

    monkeypatch.setattr(socket, "getaddrinfo", unknown)
    failure = failure_of(reach("https://api.test:6443"))
    assert failure.stage == "DNS"
    assert "--resolve api.test=IP" in failure.remedy


def test_a_closed_port(reach, closed_port):
    failure = failure_of(reach(f"https://127.0.0.1:{closed_port}"))
    assert (failure.stage, failure.detail) == ("TCP", "Connection refused")


@pytest.mark.parametrize(("scheme", "stage"), [("https", "TLS"), ("http", "TCP")])
def test_a_server_that_says_nothing(reach, monkeypatch, scheme, stage):
    monkeypatch.setattr(transport, "CONNECT_TIMEOUT", 0.2)
    monkeypatch.setattr(transport, "FIRST_ANSWER_TIMEOUT", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        failure = failure_of(reach(f"{scheme}://127.0.0.1:{silent.getsockname()[1]}"))
    assert (failure.stage, failure.detail) == (stage, "no answer in time")


def test_another_authority_is_not_trusted(secure, reach, tmp_path):
    other = {"certificate-authority": str(Authority(tmp_path, "other").certificate)}
    assert failure_of(reach(secure.url, cluster=other)).stage == "TLS"
    assert failure_of(reach(secure.url)).stage == "TLS"
    assert "not PEM" in failure_of(reach(secure.url, cluster={"certificate-authority-data": "eA=="})).detail
    assert reach(secure.url, cluster={"insecure-skip-tls-verify": True}).version()


def test_a_client_certificate_is_shown_in_the_handshake(authority, reach, trust):
    certificate, key = authority.issue("ann")
    with FakeServer(authority.issue("server", hosts=["127.0.0.1"]), authority.certificate) as server:
        user = {"client-certificate": str(certificate), "client-key": str(key)}
        assert reach(server.url, cluster=trust, user=user).version()


def test_the_client_keys_file_is_closed_before_it_is_opened_again(secure, authority, reach, trust, monkeypatch):
    """Windows refuses to open a temporary file a second time."""
    load, loaded = ssl.SSLContext.load_cert_chain, []

    def noting(context, file, **options):
        loaded.append((Path(file), Path(file) in {each.resolve() for each in Path("/proc/self/fd").iterdir()}))
        load(context, file, **options)

    monkeypatch.setattr(ssl.SSLContext, "load_cert_chain", noting)
    certificate, key = authority.issue("ann")
    reach(secure.url, cluster=trust, user={"client-certificate": str(certificate), "client-key": str(key)}).version()
    assert {(file.exists(), was_open) for file, was_open in loaded} == {(False, False)}


def test_resolve_still_verifies_the_name(secure, reach, trust):
    names = {"API.test": "127.0.0.1", "other.test": "127.0.0.1"}
    reach(f"https://api.test:{secure.server_port}", cluster=trust, resolve=names).version()
    assert secure.seen[0].headers["Host"] == f"api.test:{secure.server_port}"
    other = f"https://other.test:{secure.server_port}"
    assert "other.test" in failure_of(reach(other, cluster=trust, resolve=names)).detail
    assert reach(other, cluster=trust | {"tls-server-name": "api.test"}, resolve=names).version()


def test_resolve_takes_only_addresses(reach):
    with pytest.raises(ClusterError, match="not an IP address"):
        reach("https://api.test", resolve={"api.test": "elsewhere"})


def test_a_server_may_live_under_a_path(fake, reach):
    fake.script("/k8s/clusters/c-1/version", ok({"gitVersion": "behind a gateway"}))
    assert reach(f"{fake.url}/k8s/clusters/c-1/").version() == {"gitVersion": "behind a gateway"}


PROXY = "http://proxy.test:3128"
PROXIES = {
    "from the environment": ("https://api.test", {"HTTPS_PROXY": PROXY}, {}, PROXY),
    "lower case, no scheme": ("https://api.test", {"https_proxy": "proxy.test:3128"}, {}, PROXY),
    "other scheme": ("https://api.test", {"HTTP_PROXY": PROXY}, {}, None),
    "exempt domain": ("https://api.test", {"HTTPS_PROXY": PROXY, "NO_PROXY": "x, *.test"}, {}, None),
    "exempt range": ("https://192.0.2.1", {"HTTPS_PROXY": PROXY, "no_proxy": "192.0.2.0/24"}, {}, None),
    "exempt and unusable": ("https://api.test", {"HTTPS_PROXY": "ftp://a", "NO_PROXY": "api.test"}, {}, None),
    "loopback": ("https://127.0.0.1", {"HTTPS_PROXY": PROXY}, {}, None),
    "loopback v6": ("https://[::1]", {"HTTPS_PROXY": PROXY}, {}, None),
    "localhost": ("https://localhost", {"HTTPS_PROXY": PROXY}, {}, None),
    "proxy-url overrules NO_PROXY": ("https://localhost", {"NO_PROXY": "*"}, {"proxy-url": PROXY}, PROXY),
}


@pytest.mark.parametrize(("server", "variables", "entry", "expected"), PROXIES.values(), ids=PROXIES)
def test_which_proxy_is_chosen(monkeypatch, server, variables, entry, expected):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert Dialer(KubeContext("test", server, "default", entry, {}), {}).proxy == expected


@pytest.fixture
def tunnel(secure):
    """The handler of a proxy for ann:p@ss that leads to the fake server, whatever name is asked for."""

    class Tunnel(Handler):
        def do_CONNECT(self):  # noqa: N802
            self.close_connection = True
            if self.headers["Proxy-Authorization"] != "Basic YW5uOnBAc3M=":
                self.answer(407, b"")
                return
            with socket.create_connection(secure.server_address) as server:
                self.answer(200, b"")
                other = {server: self.connection, self.connection: server}
                while data := (source := select.select(list(other), [], [])[0][0]).recv(65536):
                    other[source].sendall(data)

    return Tunnel


def test_an_https_proxy_may_have_its_certificate_from_the_clusters_authority(tunnel, authority, reach, trust, tmp_path):
    def through(signer):
        with FakeServer(signer.issue("proxy", hosts=["127.0.0.1"]), handler=tunnel) as proxy:
            url = f"https://ann:p%40ss@127.0.0.1:{proxy.server_port}"
            return reach("https://api.test", cluster=trust | {"proxy-url": url}).version()

    assert through(authority)
    with pytest.raises(Unreachable, match="certificate"):
        through(Authority(tmp_path, "other"))


def test_a_proxy_with_a_password(tunnel, reach, trust, monkeypatch):
    with LoopbackServer(tunnel) as proxy:
        address = f"127.0.0.1:{proxy.server_port}"
        monkeypatch.setenv("HTTPS_PROXY", f"http://ann:p%40ss@{address}")
        assert reach("https://api.test", cluster=trust).version()
        failure = failure_of(reach("https://api.test", cluster=trust | {"proxy-url": f"http://ann:hunter2@{address}"}))
    assert "proxy" in failure.detail
    assert "407" in failure.detail
    assert "hunter2" not in str(failure)


def test_loopback_ignores_the_environments_proxy(secure, reach, trust, closed_port, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", f"http://127.0.0.1:{closed_port}")
    assert reach(secure.url, cluster=trust).version()
    assert "the proxy 127.0.0.1" in failure_of(reach("https://api.test", cluster=trust)).detail


def test_no_proxy_is_matched_against_the_name_under_resolve(monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", PROXY)
    monkeypatch.setenv("NO_PROXY", "api.test")
    dialer = Dialer(KubeContext("test", "https://api.test:6443/k8s", "default", {}, {}), {"api.test": "2001:db8::1"})
    assert (dialer.url, dialer.proxy) == ("https://[2001:db8::1]:6443/k8s", None)


def test_a_certificate_that_is_not_a_root_can_be_the_authority(authority, reach):
    identity = authority.issue("server", hosts=["127.0.0.1"])
    with FakeServer(identity) as server:
        assert reach(server.url, cluster={"certificate-authority": str(identity.certificate)}).version()


def test_connections_never_share_a_tls_context(secure, reach, trust, monkeypatch):
    """urllib3 changes the context whenever it connects, which breaks handshakes on other threads at random."""
    changed = []
    original = ssl.SSLContext.set_alpn_protocols
    monkeypatch.setattr(
        ssl.SSLContext, "set_alpn_protocols", lambda *given: changed.append(given[0]) or original(*given)
    )
    together = threading.Barrier(8, timeout=60)
    secure.script("/version", lambda handler: (together.wait(), ok({})(handler)))
    cluster = reach(secure.url, cluster=trust)
    parallel_map(lambda _: cluster.version(), range(8), width=8)
    assert len(changed) == len(set(changed)) == 8
