"""Configures the `kubernetes` client for one API server, and names the step that failed when it cannot connect."""

import importlib.util
import ipaddress
import os
import socket
import ssl
import tempfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from urllib.parse import unquote, urlsplit

import urllib3
from kubernetes.client import ApiClient, ApiException, Configuration
from urllib3 import exceptions

from planner.cluster.errors import ClusterError, Stage, Unreachable, credentials_error
from planner.cluster.kubeconfig import KubeContext, embedded_or_file, is_url

_CLIENT_CERTIFICATE_ALERTS = ("ALERT_UNKNOWN_CA", "ALERT_BAD_CERTIFICATE", "ALERT_CERTIFICATE_")


class Dialer:
    """Makes API clients for a context's server. `resolve` maps host names to the IPs to dial in their place."""

    def __init__(self, context: KubeContext, resolve: Mapping[str, str]) -> None:
        self.context = context
        server = urlsplit(context.server)
        self._host = address = server.hostname or ""
        self._is_tls = server.scheme == "https"
        self.url = context.server
        if ip := {name.lower(): ip for name, ip in resolve.items()}.get(self._host):
            address = ip.strip("[]")
            if not _as_ip(address):
                raise ClusterError(f"--resolve {self._host}={ip}: not an IP address", remedy="write it as HOST=IP")
            netloc = (f"[{address}]" if ":" in address else address) + (f":{server.port}" if server.port else "")
            self.url = server._replace(netloc=netloc).geturl()
        self.proxy = _choose_proxy(context, is_loopback=_is_loopback(address))
        self.is_local = not self.proxy and _is_loopback(address)

    def new_client(self, certificate_and_key: bytes) -> ApiClient:
        """Returns a client for one connection. It has its own TLS context, and must serve one thread at a time.

        urllib3 sets the context's ALPN list whenever it connects, which frees the list that a handshake on
        another thread may be sending. Sharing a context therefore breaks handshakes at random.
        """
        cluster = self.context.cluster
        configuration = Configuration(host=self.url, retries=False, connection_pool_maxsize=1, proxy="", no_proxy="")
        configuration.keep_alive = True
        if self.proxy:
            _set_proxy(configuration, self.proxy, self._certificate_authority)
        if not self._is_tls:
            return ApiClient(configuration)
        configuration.tls_server_name = cluster.get("tls-server-name", self._host)
        if cluster.get("insecure-skip-tls-verify"):
            configuration.verify_ssl = False
            urllib3.disable_warnings(exceptions.InsecureRequestWarning)
        else:
            configuration.ca_cert_data = self._certificate_authority()
        client = ApiClient(configuration)
        tls = self._tls_context(configuration, certificate_and_key)
        client.rest_client.pool_manager.connection_pool_kw["ssl_context"] = tls
        return client

    def diagnose(self, error: BaseException) -> Unreachable:
        """Returns the client's error as one that names the failed step (DNS, TCP, TLS or credentials) and a remedy."""
        chain = list(_chain(error))
        root = chain[-1]
        said = getattr(root, "strerror", None) or str(root)
        if self.proxy and any(isinstance(e, exceptions.ProxyError) or "Tunnel" in str(e) for e in chain):
            stage: Stage = "DNS" if isinstance(root, socket.gaierror) else "TCP"
            detail = f"the proxy {urlsplit(self.proxy).hostname!s} did not connect us ({said})"
            return self._unreachable(stage, detail, "check proxy-url or HTTPS_PROXY, or list the server in NO_PROXY")
        if isinstance(root, socket.gaierror):
            remedy = f"correct the name, or give its address with --resolve {self._host}=IP"
            return self._unreachable("DNS", f"the name {self._host} does not resolve ({said})", remedy)
        if isinstance(root, ssl.SSLCertVerificationError):
            remedy = "check the server's name and its certificate-authority in the kubeconfig"
            return self._unreachable("TLS", f"its certificate is not trusted ({root.verify_message})", remedy)
        if isinstance(root, ssl.SSLError) and not is_dropped(error):
            if any(alert in str(root) for alert in _CLIENT_CERTIFICATE_ALERTS):
                return credentials_error(self.context, f"the server refused the client certificate ({said})")
            return self._unreachable("TLS", f"the handshake broke off ({said})", "check that this port serves HTTPS")
        if isinstance(root, TimeoutError):
            stage = "TLS" if "handshake" in said else "TCP"
            return self._unreachable(stage, "no answer in time", "check the address, your VPN and any firewall")
        return self._unreachable("TCP", said, "check that the API server is running at this address and port")

    def _certificate_authority(self) -> str | None:
        """Returns the kubeconfig's CA as PEM. It is checked here, since the client would report a failed handshake."""
        try:
            if not (content := embedded_or_file(self.context.cluster, "certificate-authority")):
                return None
            pem = content.decode("ascii", errors="ignore")
            ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=pem)
        except (ValueError, ssl.SSLError) as error:
            detail = "the certificate-authority is not PEM" if isinstance(error, ssl.SSLError) else str(error)
            raise self._unreachable("TLS", detail, "correct it in the kubeconfig") from None
        return pem

    def _tls_context(self, configuration: Configuration, certificate_and_key: bytes) -> ssl.SSLContext:
        """Returns a TLS context with the two settings that `Configuration` cannot express.

        It accepts the certificates that kubectl does: urllib3's default refuses an intermediate as the CA before
        Python 3.13, and certificates without key identifiers from 3.13 on. It also keeps the client's key in
        memory, where `Configuration.key_file` needs it on disk for as long as the process runs.
        """
        context = urllib3.util.create_urllib3_context(
            cert_reqs=ssl.CERT_REQUIRED if configuration.verify_ssl else ssl.CERT_NONE,
            verify_flags=ssl.VERIFY_X509_PARTIAL_CHAIN,
        )
        if configuration.verify_ssl and not configuration.ca_cert_data:
            context.load_default_certs()
        if certificate_and_key:
            # The ssl module reads keys only from files, and Windows lets none be opened twice.
            with tempfile.TemporaryDirectory() as folder:
                (file := Path(folder, "client.pem")).write_bytes(certificate_and_key)
                try:
                    context.load_cert_chain(file, password="")
                except ssl.SSLError:
                    detail = "the client certificate and key are not a matching, unencrypted pair"
                    raise credentials_error(self.context, detail) from None
        return context

    def _unreachable(self, stage: Stage, detail: str, remedy: str) -> Unreachable:
        return Unreachable(self.context.name, self.context.server, stage, detail, remedy=remedy)


def is_dropped(error: BaseException) -> bool:
    """Returns whether the server accepted the connection and then closed it."""
    hang_ups = (ConnectionResetError, BrokenPipeError, ssl.SSLEOFError, exceptions.IncompleteRead)
    return any(isinstance(link, hang_ups) for link in _chain(error))


def _choose_proxy(context: KubeContext, *, is_loopback: bool) -> str | None:
    """Returns the proxy that kubectl would use: `proxy-url`, else the environment's, unless the server is exempt."""
    proxy: str = context.cluster.get("proxy-url", "")
    no_proxy = ""
    if not (proxy or is_loopback) and (proxy := _variable(f"{urlsplit(context.server).scheme}_proxy")):
        proxy = proxy if "://" in proxy else f"http://{proxy}"
        no_proxy = _variable("no_proxy").replace("*.", ".")
    if not proxy:
        return None
    # The client applies NO_PROXY. It is asked here, with the server's name, because later it may see only an IP.
    trial = ApiClient(Configuration(host=context.server, proxy="http://proxy.invalid", no_proxy=no_proxy))
    if not isinstance(trial.rest_client.pool_manager, urllib3.ProxyManager):
        return None
    if not is_url(proxy, "http", "https", "socks5", "socks5h"):
        raise ClusterError(
            f"the proxy for cluster '{context.name}' is not an http, https or socks5 URL",
            remedy="correct proxy-url in the kubeconfig, or HTTPS_PROXY",
        )
    return proxy


def _set_proxy(configuration: Configuration, proxy: str, authority: Callable[[], str | None]) -> None:
    parts = urlsplit(proxy)
    if parts.scheme.startswith("socks"):
        if not importlib.util.find_spec("socks"):
            raise ClusterError("a SOCKS proxy needs the PySocks package", remedy="pip install PySocks")
        configuration.proxy = parts._replace(scheme="socks5h").geturl()  # As in kubectl, the proxy resolves names.
        return
    # urllib3 ignores a login in a proxy's URL.
    login = f"{unquote(parts.username)}:{unquote(parts.password or '')}" if parts.username else None
    configuration.proxy = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
    configuration.proxy_headers = urllib3.make_headers(proxy_basic_auth=login)
    if parts.scheme == "https":  # Its certificate may come from a public CA or, as kubectl expects, the cluster's.
        configuration.proxy_ssl_context = ssl.create_default_context()
        if pem := authority():
            configuration.proxy_ssl_context.load_verify_locations(cadata=pem)


def _variable(name: str) -> str:
    return os.environ.get(name.upper()) or os.environ.get(name, "")


def _as_ip(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _is_loopback(host: str) -> bool:
    return ip.is_loopback if (ip := _as_ip(host)) else host == "localhost"


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    """Yields the error and those that it wraps. urllib3 passes them as arguments, and ApiException as its context."""
    while error:
        yield error
        wrapped = (error.__context__,) if isinstance(error, ApiException) else (error.__cause__, *error.args)
        error = next((part for part in wrapped if isinstance(part, BaseException)), None)
