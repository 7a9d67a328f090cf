"""The way to one API server: address, proxy and TLS, and which of them is at fault when it cannot be reached."""

import ipaddress
import os
import socket
import ssl
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

import urllib3
from urllib3 import exceptions

from planner.cluster.credentials import refusal
from planner.cluster.errors import ClusterError, Stage, Unreachable
from planner.cluster.kubeconfig import Target, embedded_or_file, is_url
from planner.cluster.library import Configuration, RESTClientObject, should_bypass_proxies

_POOL_SIZE = 32
_CLIENT_CERTIFICATE_ALERTS = ("ALERT_UNKNOWN_CA", "ALERT_BAD_CERTIFICATE", "ALERT_CERTIFICATE_")


@dataclass(frozen=True, slots=True)
class Route:
    target: Target
    host: str  # As the kubeconfig has it.
    address: str  # What is dialled: the host, unless --resolve gives an IP for it.
    proxy: str | None = field(repr=False)

    @classmethod
    def to(cls, target: Target, resolve: Mapping[str, str]) -> "Route":
        host = urlsplit(target.server).hostname or ""
        address = {name.lower(): ip.strip("[]") for name, ip in resolve.items()}.get(host, host)
        if address != host and not _as_ip(address):
            raise ClusterError(f"--resolve {host}={address}: not an IP address", remedy="write it as HOST=IP")
        proxy = target.cluster.get("proxy-url") or (None if _is_loopback(address) else _environment_proxy(target))
        if proxy and not is_url(proxy, "http", "https", "socks5", "socks5h"):
            raise ClusterError(
                f"the proxy for cluster '{target.name}' is not an http, https or socks5 URL",
                remedy="correct proxy-url in the kubeconfig, or HTTPS_PROXY",
            )
        return cls(target, host, address, proxy)

    @property
    def is_local(self) -> bool:
        return not self.proxy and _is_loopback(self.address)

    def open_pool(self, certificate_and_key: bytes) -> urllib3.HTTPConnectionPool:
        """Connections that share one TLS context: by default each would parse the certificates again."""
        configuration = Configuration(host=self.target.server)
        configuration.no_proxy = None  # It would read the environment, and let NO_PROXY overrule proxy-url.
        configuration.proxy, configuration.proxy_headers = self._proxy_settings()
        configuration.verify_ssl = not self.target.cluster.get("insecure-skip-tls-verify")
        configuration.tls_server_name = self.target.cluster.get("tls-server-name", self.host)
        configuration.connection_pool_maxsize = _POOL_SIZE
        configuration.keep_alive = True
        try:
            manager = RESTClientObject(configuration).pool_manager
        except ImportError:
            raise ClusterError("a SOCKS proxy needs the PySocks package", remedy="pip install PySocks") from None
        server = urlsplit(self.target.server)
        secure = server.scheme == "https"
        if not configuration.verify_ssl:
            urllib3.disable_warnings(exceptions.InsecureRequestWarning)
        pool: urllib3.HTTPConnectionPool = manager.connection_from_host(
            f"[{self.address}]" if ":" in self.address else self.address,
            server.port or (443 if secure else 80),
            server.scheme,
            {"ssl_context": tls_context(self.target, certificate_and_key)} if secure else {},
        )
        return pool

    def diagnose(self, error: BaseException) -> Unreachable:
        chain = list(_chain(error))
        root = chain[-1]
        said = getattr(root, "strerror", None) or str(root)
        by_proxy = self.proxy and any(isinstance(e, exceptions.ProxyError) or "Tunnel" in str(e) for e in chain)
        if by_proxy:
            stage: Stage = "DNS" if isinstance(root, socket.gaierror) else "TCP"
            detail = f"the proxy {urlsplit(self.proxy).hostname!s} did not connect us ({said})"
            return self._unreachable(stage, detail, "check proxy-url or HTTPS_PROXY, or list the server in NO_PROXY")
        if isinstance(root, socket.gaierror):
            remedy = f"correct the name, or give its address with --resolve {self.host}=IP"
            return self._unreachable("DNS", f"the name {self.host} does not resolve ({said})", remedy)
        if isinstance(root, ssl.SSLCertVerificationError):
            remedy = "check the server's name and its certificate-authority in the kubeconfig"
            return self._unreachable("TLS", f"its certificate is not trusted ({root.verify_message})", remedy)
        if isinstance(root, ssl.SSLError) and not is_dropped(error):
            if any(alert in str(root) for alert in _CLIENT_CERTIFICATE_ALERTS):
                return refusal(self.target, f"the server refused the client certificate ({said})")
            return self._unreachable("TLS", f"the handshake broke off ({said})", "check that this port serves HTTPS")
        if isinstance(root, TimeoutError):
            stage = "TLS" if "handshake" in said else "TCP"
            return self._unreachable(stage, "no answer in time", "check the address, your VPN and any firewall")
        return self._unreachable("TCP", said, "check that the API server is running at this address and port")

    def _unreachable(self, stage: Stage, detail: str, remedy: str) -> Unreachable:
        return Unreachable(self.target.name, self.target.server, stage, detail, remedy=remedy)

    def _proxy_settings(self) -> tuple[str | None, dict[str, str] | None]:
        if not self.proxy:
            return None, None
        parts = urlsplit(self.proxy)
        if parts.scheme.startswith("socks"):  # As in kubectl, the proxy resolves the server's name.
            return parts._replace(scheme="socks5h").geturl(), None
        login = f"{unquote(parts.username)}:{unquote(parts.password or '')}" if parts.username else None
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}", urllib3.make_headers(proxy_basic_auth=login)


def is_dropped(error: BaseException) -> bool:
    """Whether something was listening, and hung up."""
    hang_ups = (ConnectionResetError, BrokenPipeError, ssl.SSLEOFError, exceptions.IncompleteRead)
    return any(isinstance(link, hang_ups) for link in _chain(error))


class _SharedContext(ssl.SSLContext):
    def set_alpn_protocols(self, alpn_protocols: Iterable[str]) -> None:
        """Ignored. urllib3 calls it for each connection, which frees a list that another thread may be sending."""


def tls_context(target: Target, certificate_and_key: bytes) -> ssl.SSLContext:
    context = _SharedContext(ssl.PROTOCOL_TLS_CLIENT)
    ssl.SSLContext.set_alpn_protocols(context, ["http/1.1"])
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # Go trusts an intermediate that is given as the CA.
    try:
        if target.cluster.get("insecure-skip-tls-verify"):
            context.check_hostname = False
            context.verify_mode = ssl.CERT_NONE
        elif authority := embedded_or_file(target.cluster, "certificate-authority"):
            context.load_verify_locations(cadata=authority.decode("ascii", errors="ignore"))
        else:
            context.load_default_certs()
    except (ValueError, ssl.SSLError) as error:
        detail = "the certificate-authority is not PEM" if isinstance(error, ssl.SSLError) else str(error)
        raise Unreachable(target.name, target.server, "TLS", detail, remedy="correct it in the kubeconfig") from None
    if certificate_and_key:
        # ssl reads keys only from files. The client library leaves its copies until exit, or for ever if killed.
        with tempfile.NamedTemporaryFile() as file:
            file.write(certificate_and_key)
            file.flush()
            try:
                context.load_cert_chain(file.name, password="")
            except ssl.SSLError:
                raise refusal(target, "the client certificate and key are not a matching, unencrypted pair") from None
    return context


def _environment_proxy(target: Target) -> str | None:
    def variable(name: str) -> str:
        return os.environ.get(name.upper()) or os.environ.get(name, "")

    proxy = variable(f"{urlsplit(target.server).scheme}_proxy")
    if not proxy or should_bypass_proxies(target.server, variable("no_proxy").replace("*.", ".")):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _as_ip(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _is_loopback(host: str) -> bool:
    return ip.is_loopback if (ip := _as_ip(host)) else host == "localhost"


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    """urllib3 wraps an error in others, as their cause or among their arguments."""
    while error:
        yield error
        error = error.__cause__ or next((part for part in error.args if isinstance(part, BaseException)), None)
