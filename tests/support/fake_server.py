"""A scripted stand-in for an API server, for transport faults that the real one cannot be made to show."""

import json
import ssl
from collections import defaultdict, deque
from typing import NamedTuple

from tests.support.proxy import DropConnection, Handler, LoopbackServer, status

CONFIG_MAPS = "/api/v1/namespaces/default/configmaps"
_CORE = [("ConfigMap", "configmaps"), ("Pod", "pods"), ("Secret", "secrets")]
# The default responses. Discovery is not aggregated, a form that the sandbox's server never chooses.
_DEFAULTS = {
    "/version": {"gitVersion": "v1.34.0"},
    "/readyz": b"ok",
    "/api": {"kind": "APIVersions", "versions": ["v1"]},
    "/apis": {"kind": "APIGroupList", "groups": []},
    "/api/v1": {"resources": [{"kind": kind, "name": name, "namespaced": True} for kind, name in _CORE]},
}


class ReceivedRequest(NamedTuple):
    method: str
    path: str
    query: str
    headers: object
    port: int


def write_kubeconfig(path, server, *, cluster=None, user=None, name="test", **context):
    config = {
        "current-context": name,
        "contexts": [{"name": name, "context": {"cluster": name, "user": name, **context}}],
        "clusters": [{"name": name, "cluster": {"server": server, **(cluster or {})}}],
        "users": [{"name": name, "user": user or {}}],
    }
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(config))
    return str(path)


def ok(content, headers=()):
    return lambda handler: handler.answer(200, content, headers)


def refuse(code, message="no", reason="", headers=()):
    return lambda handler: handler.answer(code, status(code, reason, message) | {"details": {"name": "x"}}, headers)


def drop(_handler):
    raise DropConnection


def stall(handler):
    """Says nothing until the client hangs up."""
    handler.rfile.read()
    raise DropConnection


class FakeServer(LoopbackServer):
    def __init__(self, identity=None, client_authority=None, handler=None):
        self.seen = []
        self._scripts = defaultdict(deque)
        self._tls = None
        if identity:
            self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            self._tls.load_cert_chain(*identity)
        if client_authority:
            self._tls.load_verify_locations(client_authority)
            self._tls.verify_mode = ssl.CERT_REQUIRED
        super().__init__(handler or _Scripted)
        self.url = f"{'https' if identity else 'http'}://127.0.0.1:{self.server_port}"

    def script(self, path, *steps):
        """Each request for the path takes the next step, and the last step repeats."""
        self._scripts[path] = deque(steps)

    def asked(self, path):
        return [request for request in self.seen if request.path == path]

    def next_step(self, path):
        if steps := self._scripts[path]:
            return steps.popleft() if len(steps) > 1 else steps[0]
        return ok(_DEFAULTS[path]) if path in _DEFAULTS else lambda handler: handler.answer(404, b"404 page not found")

    def get_request(self):
        client, address = super().get_request()
        if self._tls:
            client = self._tls.wrap_socket(client, server_side=True, do_handshake_on_connect=False)
        return client, address


class _Scripted(Handler):
    def serve(self, _body):
        path, _, query = self.path.partition("?")
        self.server.seen.append(ReceivedRequest(self.command, path, query, self.headers, self.client_address[1]))
        self.server.next_step(path)(self)
