"""The kubelets' log endpoint, which the API server calls for `kubectl logs`."""

import ssl
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from planner.kube.objects import timestamp
from planner.sandbox.container import Container
from planner.sandbox.processes import LOOPBACK

FindContainer = Callable[[str, str, str], Container | None]  # By namespace, pod and name.


class LogServer(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, identity: tuple[Path, Path], authority: Path, find: FindContainer) -> None:
        super().__init__((LOOPBACK, 0), _Handler)
        self.find = find
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=authority)
        context.load_cert_chain(*identity)
        context.verify_mode = ssl.CERT_REQUIRED
        self.socket = context.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=self.serve_forever, args=(0.2,), daemon=True).start()

    def stop(self) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: LogServer

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        match url.path.split("/"):
            case ["", "containerLogs", namespace, pod, name] if container := self.server.find(namespace, pod, name):
                code, body = _answer(container, pod, dict(parse_qsl(url.query)))
            case _:
                code, body = 503, b"no simulated kubelet answers for this"
        self.send_response(code)
        self.send_header("Content-Type", "text/plain")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        """Does nothing. The base class would print each request on the terminal."""


def _answer(container: Container, pod: str, options: dict[str, str]) -> tuple[int, bytes]:
    subject = f'container "{container.name}" in pod "{pod}"'
    previous = options.get("previous") == "true"
    run = container.last_run if previous else container.run
    if run is None and previous:
        return 400, f"previous terminated {subject} not found".encode()
    if run is None:
        return 400, f"{subject} is waiting to start: {container.waiting_reason}".encode()
    stamped = options.get("timestamps") == "true"
    lines = [f"{timestamp(moment)} {line}\n" if stamped else f"{line}\n" for moment, line in run.log()]
    skipped = max(0, len(lines) - int(options.get("tailLines", len(lines))))
    body = "".join(lines[skipped:]).encode()
    return 200, body[: int(options.get("limitBytes", len(body)))]
