"""A loopback proxy that puts faults between a client and a real API server.

    with FaultProxy(sandbox.kubeconfig, Faults.all(0.05), seed=7) as proxy:
        run("apply", "--kubeconfig", proxy.kubeconfig, ...)
    assert proxy.injected["conflict"] > 0

It speaks plain HTTP and adds the credentials itself, as `kubectl proxy` does, so kubectl and Helm can use it too.
"""

import contextlib
import http.client
import json
import random
import socket
import ssl
import tempfile
import threading
import time
from collections import Counter
from dataclasses import dataclass, fields
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

from planner.cluster.credentials import Credentials, impersonation_headers
from planner.cluster.kubeconfig import embedded_or_file, find_context

_PER_HOP = {"connection", "content-length", "transfer-encoding", "host", "authorization", "accept-encoding"}


@dataclass(frozen=True, kw_only=True)
class Faults:
    """The chance of each fault per request, and two times in seconds."""

    conflict: float = 0  # A 409 on a write.
    throttle: float = 0  # A 429.
    server_error: float = 0  # A 500, 502, 503 or 504.
    delay: float = 0
    drop_before: float = 0  # The request never reaches the server.
    drop_after: float = 0  # It takes effect, and the answer is lost.
    cut_watch: float = 0
    expire_watch: float = 0  # A 410 inside the stream.
    longest_delay: float = 0.2  # Also the longest time before a watch is cut or expired.
    latency: float = 0  # Added to every request.

    @classmethod
    def all(cls, chance):
        """Returns every fault at this chance. Watches are few, so their faults are five times as likely."""
        chances = [field.name for field in fields(cls) if field.name not in ("longest_delay", "latency")]
        return cls(**{name: chance * 5 if name.endswith("watch") else chance for name in chances})


class DropConnection(Exception):  # noqa: N818
    """A hook raises this to hang up on the client, before or after its request takes effect."""


def hang_up(connection):
    """Ends a connection and wakes any thread that is reading from it, which `close()` would not."""
    if connection:
        with contextlib.suppress(OSError):
            socket.socket.shutdown(connection, socket.SHUT_RDWR)  # SSLSocket's own method is not thread-safe.


def tls_context(context, certificate_and_key):
    """Returns a TLS context that trusts a kubeconfig context's CA and shows its client certificate, if any."""
    tls = ssl.create_default_context(cadata=embedded_or_file(context.cluster, "certificate-authority").decode())
    if certificate_and_key:
        with tempfile.NamedTemporaryFile(buffering=0) as file:
            file.write(certificate_and_key)
            tls.load_cert_chain(file.name)
    return tls


def is_write(method, path):
    """Whether a request, as a hook is given it, changes the cluster."""
    return method != "GET" and "dryRun=" not in path and "/selfsubject" not in path


def status(code, reason, message):
    return {
        "kind": "Status",
        "apiVersion": "v1",
        "status": "Failure",
        "code": code,
        "reason": reason,
        "message": message,
    }


class LoopbackServer(ThreadingHTTPServer):
    """Serves from creation until `close()`, and can hang up on all its clients."""

    request_queue_size = 128

    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), handler)
        self.clients = set()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def finish_request(self, request, client_address):
        self.clients.add(request)
        try:
            with contextlib.suppress(OSError, http.client.HTTPException, DropConnection):
                super().finish_request(request, client_address)
        finally:
            self.clients.discard(request)

    def hang_up_on_all(self):
        for client in list(self.clients):
            hang_up(client)

    def close(self):
        self.shutdown()
        self.server_close()
        self.hang_up_on_all()

    def __exit__(self, *_):
        self.close()


class Handler(BaseHTTPRequestHandler):
    """Sends every method to `serve(body)`."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.serve(self.rfile.read(int(self.headers.get("Content-Length", 0))))

    do_POST = do_PUT = do_PATCH = do_DELETE = do_GET  # noqa: N815

    def log_message(self, *_):
        pass

    def answer(self, code, content, headers=()):
        """Sends a whole response. `content` is bytes, or a value to send as JSON."""
        if not isinstance(content, bytes):
            content, headers = json.dumps(content).encode(), [*headers, ("Content-Type", "application/json")]
        self.wfile.write(_head(code, [*headers, ("Content-Length", len(content))]) + content)

    def start_stream(self):
        self.wfile.write(_head(200, [("Content-Type", "application/json"), ("Transfer-Encoding", "chunked")]))

    def send_chunk(self, content):
        """Sends one chunk of a streamed response. An empty chunk ends the stream."""
        self.wfile.write(b"%x\r\n%s\r\n" % (len(content), content))


def _head(code, headers):
    lines = [f"HTTP/1.1 {code} {http.client.responses.get(code, '')}", *(f"{key}: {value}" for key, value in headers)]
    return "\r\n".join([*lines, "", ""]).encode("latin-1")


class FaultProxy(LoopbackServer):
    """The proxy. `faults`, `before`, `after` and `outage` may be changed while it runs.

    The hooks get (method, path with its query). `before` runs before a request is forwarded, and `after` once the
    server has answered but the client has not heard. `requests` lists what arrived; `injected` counts faults by name.
    """

    def __init__(self, kubeconfig, faults=None, *, seed=0, before=None, after=None):
        self.faults = faults or Faults()
        self.before = before
        self.after = after
        self.requests = []
        self.injected = Counter()
        self.watches = set()
        self._outage = False
        self._seed = seed
        self._seen = Counter()
        self._lock = threading.Lock()
        context = find_context(str(kubeconfig), None)
        credential = Credentials(context).current()
        self._upstream = urlsplit(context.server)
        self._tls = tls_context(context, credential.certificate_and_key)
        self.identity = impersonation_headers(context.user)
        if credential.authorization:
            self.identity.append(("Authorization", credential.authorization))
        super().__init__(_Forwarder)
        self._folder = tempfile.TemporaryDirectory()
        self.kubeconfig = Path(self._folder.name) / "kubeconfig"
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": context.name,
            "contexts": [{"name": context.name, "context": {"cluster": "proxy", "namespace": context.namespace}}],
            "clusters": [{"name": "proxy", "cluster": {"server": f"http://127.0.0.1:{self.server_port}"}}],
        }
        self.kubeconfig.write_text(json.dumps(config))

    @property
    def outage(self):
        """While True, every connection is dropped, open watches included."""
        return self._outage

    @outage.setter
    def outage(self, on):
        self._outage = on
        if on:
            self.hang_up_on_all()

    def cut_watches(self):
        for forwarder in list(self.watches):
            forwarder.end_watch("cut_watch")

    def expire_watches(self):
        for forwarder in list(self.watches):
            forwarder.end_watch("expire_watch")

    def close(self):
        super().close()
        for forwarder in list(self.watches):
            hang_up(forwarder.upstream.sock)
        self._folder.cleanup()

    def connect_upstream(self):
        return http.client.HTTPSConnection(self._upstream.hostname, self._upstream.port, context=self._tls)

    def random_for(self, method, path):
        """Records the request, and returns the random generator that chooses its faults.

        The seed depends only on the method, the last part of the path and how often that was asked for, so neither
        the order of threads nor a test's namespace changes the faults.
        """
        key = (method, path.partition("?")[0].rpartition("/")[2], "watch=" in path)
        with self._lock:
            self.requests.append((method, path))
            self._seen[key] += 1
            return random.Random(f"{self._seed} {key} {self._seen[key]}")

    def count(self, fault):
        with self._lock:
            self.injected[fault] += 1


class _Forwarder(Handler):
    def handle(self):
        self.upstream = self.server.connect_upstream()
        with contextlib.closing(self.upstream):
            super().handle()

    def serve(self, body):
        proxy = self.server
        self.random = proxy.random_for(self.command, self.path)
        time.sleep(proxy.faults.latency + (self.random_delay() if self.should_inject("delay") else 0))
        if proxy.outage or self.should_inject("drop_before"):
            raise DropConnection
        if error := self.injected_error():
            self.answer(error["code"], error, [("Retry-After", 0)] if error["code"] == 429 else [])
            return
        if proxy.before:
            proxy.before(self.command, self.path)
        response = self.forward(body)
        is_stream = "watch=" in self.path and response.status == 200
        content = b"" if is_stream else response.read()
        if proxy.after:
            proxy.after(self.command, self.path)
        if self.should_inject("drop_after"):
            raise DropConnection
        if is_stream:
            self.relay(response)
        else:
            self.answer(response.status, content, _end_to_end(response.getheaders()))

    def should_inject(self, fault):
        struck = self.random.random() < getattr(self.server.faults, fault)
        if struck and not fault.endswith("watch"):
            self.server.count(fault)
        return struck

    def random_delay(self):
        return self.random.uniform(0, self.server.faults.longest_delay)

    def injected_error(self):
        if is_write(self.command, self.path) and self.should_inject("conflict"):
            return status(409, "Conflict", "the object has been modified; please try again")
        if self.should_inject("throttle"):
            return status(429, "TooManyRequests", "Too many requests, please try again later.")
        if self.should_inject("server_error"):
            return status(self.random.choice([500, 502, 503, 504]), "InternalError", "etcdserver: leader changed")
        return None

    def forward(self, body):
        self.upstream.putrequest(self.command, self.path)
        for key, value in [*_end_to_end(self.headers.items()), *self.server.identity, ("Content-Length", len(body))]:
            self.upstream.putheader(key, value)
        self.upstream.endheaders(body)
        return self.upstream.getresponse()

    def relay(self, response):
        self.ending = None
        planned_fault = next((fault for fault in ("cut_watch", "expire_watch") if self.should_inject(fault)), None)
        timer = threading.Timer(self.random_delay(), self.end_watch, [planned_fault])
        self.server.watches.add(self)
        try:
            self.start_stream()
            if planned_fault:
                timer.start()
            while (line := response.readline()).endswith(b"\n"):
                self.send_chunk(line)
        except (OSError, http.client.HTTPException):
            self.ending = self.ending or "cut_watch"
        finally:
            timer.cancel()
            self.server.watches.discard(self)
        if self.ending == "cut_watch":
            raise DropConnection
        if self.ending:
            expired = {"type": "ERROR", "object": status(410, "Expired", "too old resource version")}
            self.send_chunk(json.dumps(expired).encode() + b"\n")
        self.send_chunk(b"")
        self.upstream.close()

    def end_watch(self, fault):
        self.ending = fault
        self.server.count(fault)
        hang_up(self.upstream.sock)


def _end_to_end(headers):
    return [(key, value) for key, value in headers if key.lower() not in _PER_HOP]
