"""Turns a kubeconfig's user into a token or a client certificate, and fetches them again when they expire.

The `kubernetes` package's loader is not used for this, because it:

- sends tokens over plain HTTP;
- ignores `as`, and so acts with more rights than the user asked for;
- never reads a `tokenFile` again, and refreshes nothing after a 401;
- goes on anonymously when a plugin fails, and does not refresh a plugin's certificate;
- runs plugins unlike kubectl: in another folder, with no time-out, ignoring `interactiveMode`, and with access to
  manifests that are piped to planner.
"""

import base64
import json
import math
import os
import subprocess
import threading
import time
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any
from urllib.parse import quote

from planner.cluster.errors import credentials_error
from planner.cluster.kubeconfig import Entry, KubeContext, embedded_or_file
from planner.cluster.kuberc import check_plugin_allowed
from planner.kube.objects import dig

_TOKEN_FILE_TTL = 60.0  # The kubelet rotates a pod's token well before it expires.
_UNATTENDED_PLUGIN_TIMEOUT = 120.0
_MIN_FETCH_INTERVAL = 1.0  # Seconds. Each failed login may prompt the user, or count towards a lockout.


@dataclass(frozen=True, slots=True)
class Credential:
    authorization: str = field(default="", repr=False)
    certificate_and_key: bytes = field(default=b"", repr=False)  # PEM
    expires: float = math.inf


class Credentials:
    """A context's current credential. It is thread-safe: when many requests get a 401 at once, a plugin runs once."""

    def __init__(self, context: KubeContext) -> None:
        self._context = context
        self._lock = threading.Lock()
        self._current: Credential | None = None
        self._failure = ""
        self._failed_at = self._invalidated_at = -math.inf

    def current(self) -> Credential:
        with self._lock:
            if self._current and self._current.expires > time.time():
                return self._current
            if time.monotonic() - self._failed_at > _MIN_FETCH_INTERVAL:
                try:
                    self._current = _fetch(self._context)
                    return self._current
                except ValueError as error:
                    self._failure, self._failed_at = str(error), time.monotonic()
            raise credentials_error(self._context, self._failure)

    def invalidate(self, credential: Credential) -> None:
        """Makes the next request fetch new credentials, because the server answered 401 to these."""
        with self._lock:
            if self._current is credential and time.monotonic() - self._invalidated_at > _MIN_FETCH_INTERVAL:
                self._current, self._invalidated_at = None, time.monotonic()


def impersonation_headers(user: Entry) -> list[tuple[str, str]]:
    """Returns the Impersonate-* headers for the user's `as`, `as-uid`, `as-groups` and `as-user-extra`."""
    headers = [(name, user[key]) for key, name in (("as", "User"), ("as-uid", "Uid")) if key in user]
    headers += [("Group", group) for group in user.get("as-groups", [])]
    for key, values in user.get("as-user-extra", {}).items():
        name = f"Extra-{quote(str(key), safe='', errors='replace')}"
        headers += [(name, value) for value in (values if isinstance(values, list) else [values])]
    # Python writes headers as Latin-1, and the server reads them as UTF-8.
    return [(f"Impersonate-{name}", str(value).encode(errors="replace").decode("latin-1")) for name, value in headers]


def _fetch(context: KubeContext) -> Credential:
    user = context.user
    if not context.server.startswith("https:"):  # As in kubectl, credentials are never sent without TLS.
        return Credential()
    certificate = embedded_or_file(user, "client-certificate")
    # As in kubectl, a key with no certificate is passed over, and so is a missing tokenFile where there is a token.
    pair = _pair(certificate, embedded_or_file(user, "client-key") if certificate else None)
    if "tokenFile" in user and ("token" not in user or Path(user["tokenFile"]).exists()):
        token = embedded_or_file(user, "tokenFile") or b""
        return Credential(_bearer(token.decode(errors="replace")), pair, time.time() + _TOKEN_FILE_TTL)
    if "token" in user:
        return Credential(_bearer(user["token"]), pair)
    if "username" in user:
        login = f"{user['username']}:{user.get('password', '')}"
        return Credential(f"Basic {base64.b64encode(login.encode()).decode()}", pair)
    if "auth-provider" in user:
        # The token is not refreshed: that uses up the refresh token, and we never write a new one to the kubeconfig.
        if not (stored := dig(user, "auth-provider", "config", "id-token")):
            raise ValueError("its auth-provider holds no OIDC id-token; run kubectl once, or move to an exec plugin")
        return Credential(_bearer(str(stored)), pair)
    if "exec" in user and not pair:
        return _from_plugin(context)
    return Credential("", pair)


def _bearer(token: str) -> str:
    token = token.strip()
    if not (token and token.isascii() and token.isprintable()):
        raise ValueError("the token is empty, or holds a line break or another character that no token has")
    return f"Bearer {token}"


def _pair(certificate: bytes | None, key: bytes | None) -> bytes:
    if certificate and key:
        return certificate + b"\n" + key
    if certificate or key:
        raise ValueError("a client certificate and its key must be given together")
    return b""


def _from_plugin(context: KubeContext) -> Credential:
    plugin = context.user["exec"]
    if not (plugin.get("command") and plugin.get("apiVersion")):
        raise ValueError("the user's 'exec' needs a command and an apiVersion")
    who = f"the credential plugin {plugin['command']}"
    check_plugin_allowed(str(plugin["command"]))
    output = _run_plugin(context, who)
    try:
        answer = json.loads(output)
        version, status = answer["apiVersion"], answer["status"]
        token, expiry = (status.get("token") or "").strip(), status.get("expirationTimestamp")
        certificate, key = ((status.get(name) or "").encode() for name in ("clientCertificateData", "clientKeyData"))
        expires = datetime.fromisoformat(expiry.upper()).timestamp() if expiry else math.inf
    except (AttributeError, KeyError, TypeError, ValueError):
        raise ValueError(f"{who} did not print an ExecCredential") from None
    if version != plugin["apiVersion"]:
        raise ValueError(f"{who} speaks {version}, but the kubeconfig says {plugin['apiVersion']}")
    if not (token or certificate):
        raise ValueError(f"{who} gave neither a token nor a client certificate")
    # If our clock is ahead, a new credential looks expired. The minimum keeps the plugin from running per request.
    return Credential(_bearer(token) if token else "", _pair(certificate, key), max(expires, time.time() + 10))


def _run_plugin(context: KubeContext, who: str) -> bytes:
    """Runs the credential plugin as kubectl does, and returns what it prints. `who` names it in errors."""
    plugin = context.user["exec"]
    mode = plugin.get("interactiveMode", "IfAvailable")
    interactive = mode != "Never" and os.isatty(0)
    if mode == "Always" and not interactive:
        raise ValueError(f"{who} needs a terminal (interactiveMode: Always), and standard input is not one")
    spec: dict[str, Any] = {"interactive": interactive}
    try:
        if plugin.get("provideClusterInfo"):
            spec["cluster"] = _cluster_info(context)
        info = json.dumps({"apiVersion": plugin["apiVersion"], "kind": "ExecCredential", "spec": spec}, default=str)
        variables = {str(item["name"]): str(item["value"]) for item in plugin.get("env") or []}
        done = subprocess.run(
            [str(word) for word in (plugin["command"], *(plugin.get("args") or []))],
            env={**os.environ, **variables, "KUBERNETES_EXEC_INFO": info},
            stdin=None if interactive else subprocess.DEVNULL,
            stdout=subprocess.PIPE,  # Its standard error is ours, since it may print a code for the user to enter.
            timeout=None if interactive else _UNATTENDED_PLUGIN_TIMEOUT,
        )
    except (KeyError, TypeError):
        raise ValueError(f"the args, env or extensions of {who} are not laid out as kubectl expects") from None
    except subprocess.TimeoutExpired:
        raise ValueError(f"{who} did not finish in {_UNATTENDED_PLUGIN_TIMEOUT:.0f} s") from None
    except OSError as error:
        raise ValueError(f"cannot run {who}: {error.strerror}. {plugin.get('installHint') or ''}".strip()) from None
    if done.returncode:
        raise ValueError(f"{who} exited with {done.returncode}")
    return done.stdout


def _cluster_info(context: KubeContext) -> Entry:
    passed_on = ("server", "tls-server-name", "insecure-skip-tls-verify", "proxy-url", "disable-compression")
    info = {key: context.cluster[key] for key in passed_on if key in context.cluster}
    if authority := embedded_or_file(context.cluster, "certificate-authority"):
        info["certificate-authority-data"] = base64.b64encode(authority).decode()
    for extension in context.cluster.get("extensions", []):
        if extension["name"] == "client.authentication.k8s.io/exec":
            info["config"] = extension["extension"]
    return info
