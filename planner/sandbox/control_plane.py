"""Real etcd, kube-apiserver, kube-controller-manager and kube-scheduler on loopback."""

import base64
import http.client
import json
import platform
import secrets
import socket
import ssl
import time
from collections.abc import Callable, Iterable
from pathlib import Path

from planner.errors import PlannerError
from planner.private_files import write_private
from planner.sandbox import audit
from planner.sandbox.certificates import Authority
from planner.sandbox.processes import LOOPBACK, Processes

_CONTROLLERS = "sandbox-controllers"
_START_SECONDS = 180
_CONTROLLERS_LEFT_OUT = (
    "node-lifecycle-controller",  # Simulated nodes send no heartbeats.
    # An endpoint may not be a loopback address, so these two could only retry and warn for ever.
    "endpoints-controller",
    "endpointslice-controller",
)


class ControlPlane:
    def __init__(
        self, processes: Processes, folder: Path, serving_names: Iterable[str], *, admin: str, simulator: str
    ) -> None:
        self._simulator = simulator
        self._processes = processes
        self._folder = folder
        self._port = processes.reserve_port()
        self._etcd_port = processes.reserve_port()
        self.server = f"https://{LOOPBACK}:{self._port}"
        self.authority = Authority(folder, "planner-sandbox")
        # A second authority, so that a user's client certificate opens neither etcd nor the kubelets.
        self.internal_authority = Authority(folder, "planner-sandbox-internal")
        self.internal_key_pair = self.internal_authority.issue("internal", hosts=[LOOPBACK])
        self._serving = self.authority.issue("kube-apiserver", hosts=[LOOPBACK, "localhost", *serving_names])
        self._signing = self.internal_authority.issue("service-accounts")
        self.tokens = {user: secrets.token_urlsafe() for user in (admin, simulator, _CONTROLLERS)}
        self.audit_log = audit.AuditLog(folder / "audit.log")

    def start(self) -> None:
        rows = (f"{token},{user},{user},system:masters\n" for user, token in self.tokens.items())
        write_private(self._folder / "tokens.csv", "".join(rows).encode())
        (self._folder / "audit-policy.json").write_text(
            json.dumps(audit.policy(ignored=[self._simulator, _CONTROLLERS]))
        )
        self._start_etcd()
        self.start_api_server()
        self._start_controllers()

    def write_kubeconfig(self, name: str, credentials: dict[str, str]) -> Path:
        authority = base64.b64encode(self.authority.certificate.read_bytes()).decode()
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "sandbox",
            "contexts": [{"name": "sandbox", "context": {"cluster": "sandbox", "user": "sandbox"}}],
            "clusters": [
                {"name": "sandbox", "cluster": {"server": self.server, "certificate-authority-data": authority}}
            ],
            "users": [{"name": "sandbox", "user": credentials}],
        }
        path = self._folder / name
        write_private(path, json.dumps(config, indent=2).encode())
        return path

    def wait_for(self, program: str, done: Callable[[], object]) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while not done():
            self._processes.check()
            if time.monotonic() > deadline:
                tail = self._processes.tail(program)
                raise PlannerError(f"the sandbox's {program} was not ready after {_START_SECONDS} s:\n{tail}")
            time.sleep(0.1)

    def kill_api_server(self) -> None:
        self._processes.kill("kube-apiserver")
        self.audit_log.forget_unfinished_requests()

    def start_api_server(self) -> None:
        flags = {
            "bind-address": LOOPBACK,
            "advertise-address": LOOPBACK,
            "secure-port": self._port,
            "endpoint-reconciler-type": "none",
            "service-cluster-ip-range": "127.96.0.0/16",  # Calls to webhooks and APIServices stay on loopback.
            "tls-cert-file": self._serving.certificate,
            "tls-private-key-file": self._serving.key,
            "client-ca-file": self.authority.certificate,
            "token-auth-file": "tokens.csv",
            "authorization-mode": "RBAC",
            "allow-privileged": "true",
            "service-account-issuer": self.server,
            "service-account-key-file": self._signing.certificate,
            "service-account-signing-key-file": self._signing.key,
            "etcd-servers": f"https://{LOOPBACK}:{self._etcd_port}",
            "etcd-cafile": self.internal_authority.certificate,
            "etcd-certfile": self.internal_key_pair.certificate,
            "etcd-keyfile": self.internal_key_pair.key,
            "kubelet-certificate-authority": self.internal_authority.certificate,
            "kubelet-client-certificate": self.internal_key_pair.certificate,
            "kubelet-client-key": self.internal_key_pair.key,
            "kubelet-preferred-address-types": "InternalIP",
            "audit-policy-file": "audit-policy.json",
            "audit-log-path": self.audit_log.path,
            "audit-log-maxsize": 1_000_000,  # In MB, so large that the log is never rotated.
            # This plugin taints new nodes, and the node lifecycle controller, which would untaint them, is off.
            "disable-admission-plugins": "TaintNodesByCondition",
            # Streamed lists need progress events that etcd 3.4 does not send.
            "feature-gates": "WatchList=false",
        }
        self._processes.start("kube-apiserver", flags)
        self.wait_for("kube-apiserver", self._api_server_is_ready)

    def _start_etcd(self) -> None:
        clients = f"https://{LOOPBACK}:{self._etcd_port}"
        peers = f"https://{LOOPBACK}:{self._processes.reserve_port()}"
        flags: dict[str, object] = {
            "data-dir": "etcd",
            "listen-client-urls": clients,
            "advertise-client-urls": clients,
            "listen-peer-urls": peers,
            "initial-advertise-peer-urls": peers,
            "initial-cluster": f"default={peers}",
            "unsafe-no-fsync": "true",
        }
        for side in ("", "peer-"):
            flags[f"{side}cert-file"] = self.internal_key_pair.certificate
            flags[f"{side}key-file"] = self.internal_key_pair.key
            flags[f"{side}trusted-ca-file"] = self.internal_authority.certificate
            flags[f"{side}client-cert-auth"] = "true"
        # etcd 3.4 refuses to start on Arm without this variable.
        self._processes.start(
            "etcd", flags, {"ETCD_UNSUPPORTED_ARCH": "arm64"} if platform.machine() == "aarch64" else {}
        )
        self.wait_for("etcd", self._etcd_listens)

    def _start_controllers(self) -> None:
        common = {
            "kubeconfig": self.write_kubeconfig("controllers.kubeconfig", {"token": self.tokens[_CONTROLLERS]}),
            "leader-elect": "false",
            "secure-port": 0,
            "kube-api-qps": 2000,
            "kube-api-burst": 4000,
        }
        manager = {
            "controllers": ",-".join(["*", *_CONTROLLERS_LEFT_OUT]),
            "service-account-private-key-file": self._signing.key,
            "root-ca-file": self.authority.certificate,
            "pvclaimbinder-sync-period": "1s",  # A PVC that is created before its volume waits this long to bind.
            "flex-volume-plugin-dir": self._folder / "flex",  # The default would be created under /usr.
        }
        self._processes.start("kube-controller-manager", common | manager)
        self._processes.start("kube-scheduler", common)

    def _etcd_listens(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex((LOOPBACK, self._etcd_port)) == 0

    def _api_server_is_ready(self) -> bool:
        context = ssl.create_default_context(cafile=self.authority.certificate)
        connection = http.client.HTTPSConnection(LOOPBACK, self._port, timeout=5, context=context)
        try:
            connection.request("GET", "/readyz", headers={"Authorization": f"Bearer {self.tokens[self._simulator]}"})
            return connection.getresponse().status == 200
        except (OSError, http.client.HTTPException):
            return False
        finally:
            connection.close()
