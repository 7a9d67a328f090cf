"""Finds the server and the user that kubectl would use.

The `kubernetes` package's loader is not used, because it merges files differently from kubectl: it takes the last
`current-context`, and resolves a user's paths against the cluster's file. credentials.py lists its other faults.
"""

import base64
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from kubernetes.client import Configuration
from kubernetes.config import ConfigException, load_incluster_config

from planner.cluster.errors import ClusterError
from planner.documents.parse import parse
from planner.errors import InputError

Entry = dict[str, Any]

_FILE_KEYS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")
_TLS_KEYS = ("certificate-authority", "client-certificate", "insecure-skip-tls-verify")
_TEXT_KEYS = {*_FILE_KEYS, *(f"{key}-data" for key in _FILE_KEYS), "server", "tls-server-name", "proxy-url"}
_TEXT_KEYS |= {"cluster", "user", "namespace", "token", "username", "password", "as", "as-uid"}
_COMMAND_KEYS = ("exec", "auth-provider")
_GIVE_A_KUBECONFIG = "pass --kubeconfig, or set KUBECONFIG"
_TYPE_NAMES = {str: "text", dict: "a mapping", list: "a list", bool: "true or false"}
_NOT_TEXT: dict[str, type] = {
    "exec": dict,
    "auth-provider": dict,
    "as-user-extra": dict,
    "as-groups": list,
    "extensions": list,
    "insecure-skip-tls-verify": bool,
    "disable-compression": bool,
}


@dataclass(frozen=True, slots=True)
class KubeContext:
    """A kubeconfig context with its cluster and user entries looked up, and every path in them made absolute."""

    name: str
    server: str
    namespace: str
    cluster: Entry = field(repr=False)
    user: Entry = field(repr=False)
    flags: tuple[str, ...] = ()  # The options by which another command reaches it.


@dataclass(frozen=True, slots=True)
class Kubeconfig:
    source: str
    current: str
    contexts: dict[str, Entry]
    clusters: dict[str, Entry] = field(repr=False)
    users: dict[str, Entry] = field(repr=False)

    def select(self, context: str | None) -> KubeContext:
        name = context or self.current
        if name not in self.contexts:
            problem = f"has no context '{name}'" if name else "sets no current context"
            choices = f"pass --context with one of: {', '.join(sorted(self.contexts))}"
            raise ClusterError(f"{self.source} {problem}", remedy=choices if self.contexts else _GIVE_A_KUBECONFIG)
        chosen = self.contexts[name]
        cluster = self._cluster_of(name)
        user = self.users.get(chosen.get("user", ""), {})  # kubectl too goes on without one that is not defined.
        return KubeContext(name, self._server(cluster, user, name), chosen.get("namespace", "default"), cluster, user)

    def _cluster_of(self, context: str) -> Entry:
        wanted = self.contexts[context].get("cluster", "")
        if wanted not in self.clusters:
            raise ClusterError(
                f"{self.source}: context '{context}' names the cluster '{wanted}', which is not defined",
                remedy="add it under 'clusters', or choose another context",
            )
        return self.clusters[wanted]

    def _server(self, cluster: Entry, user: Entry, context: str) -> str:
        server: str = cluster.get("server", "").rstrip("/")
        # With no scheme, kubectl uses TLS only if something is set for it.
        is_tls = any(key.startswith(_TLS_KEYS) and value for key, value in (cluster | user).items())
        server = server if "://" in server else f"{'https' if is_tls else 'http'}://{server}"
        if not is_url(server, "http", "https") or "@" in server:
            raise ClusterError(
                f"{self.source}: the server of context '{context}' is not a URL that planner can use",
                remedy="write it as https://HOST:PORT",
            )
        return server


def is_url(text: str, *schemes: str) -> bool:
    try:
        parts = urlsplit(text)
        return parts.scheme in schemes and bool(parts.hostname) and parts.port != 0 and " " not in text
    except ValueError:
        return False


def find_context(kubeconfig: str | None, context: str | None) -> KubeContext:
    config = load(kubeconfig)
    if not (kubeconfig or context or config.current) and (in_cluster := _in_cluster()):
        return in_cluster
    given = {"--kubeconfig": kubeconfig, "--context": context}
    return replace(config.select(context), flags=tuple(f"{flag}={value}" for flag, value in given.items() if value))


def load(kubeconfig: str | None) -> Kubeconfig:
    """Returns the kubeconfig files merged as kubectl does: the first to set a name or the current context wins."""
    if kubeconfig:
        paths = [Path(kubeconfig).expanduser()]
        source = f"kubeconfig {kubeconfig}"
    else:
        listed = os.environ.get("KUBECONFIG") or "~/.kube/config"
        named = (Path(path).expanduser() for path in listed.split(os.pathsep) if path)
        paths = [path for path in named if path.exists()]
        source = f"kubeconfig {listed}" if paths else f"kubeconfig {listed} does not exist, so it"
    merged = Kubeconfig(source, "", {}, {}, {})
    for path in paths:
        config = _read(path)
        merged = Kubeconfig(
            source,
            merged.current or config.current,
            merged.contexts | {name: entry for name, entry in config.contexts.items() if name not in merged.contexts},
            config.clusters | merged.clusters,
            config.users | merged.users,
        )
    return merged


def untrusted_context(text: bytes, name: str) -> KubeContext:
    """Returns the context of a kubeconfig that someone else wrote, which may not name any command or local file."""
    config = _parse(text, f"the kubeconfig for cluster '{name}'")
    for entry in (*config.clusters.values(), *config.users.values()):
        for key in (*_COMMAND_KEYS, *_FILE_KEYS):
            if key in entry:
                danger = "run a command" if key in _COMMAND_KEYS else "read a local file"
                raise ClusterError(
                    f"{config.source} is refused: its '{key}' could {danger}",
                    remedy="embed a token or certificate data in it, or use a context of your own kubeconfig",
                )
    only = next(iter(config.contexts)) if len(config.contexts) == 1 else name
    found = config.select(config.current or only)
    return KubeContext(name, found.server, found.namespace, found.cluster, found.user)


def embedded_or_file(entry: Mapping[str, Any], key: str) -> bytes | None:
    """Returns the content of `KEY-data`, else of the file that `KEY` names. Raises ValueError if it is unreadable."""
    if data := entry.get(f"{key}-data"):
        try:
            return base64.b64decode("".join(data.split()), validate=True)
        except ValueError:
            raise ValueError(f"{key}-data is not base64") from None
    if key not in entry:
        return None
    try:
        return Path(entry[key]).read_bytes()
    except OSError as error:
        raise ValueError(f"cannot read {key} {entry[key]}: {error.strerror}") from None


def _read(path: Path) -> Kubeconfig:
    try:
        config = _parse(path.read_bytes(), str(path))
    except OSError as error:
        raise ClusterError(f"cannot read kubeconfig {path}: {error.strerror}", remedy=_GIVE_A_KUBECONFIG) from None
    # As in kubectl, a path is relative to the file in which it is written.
    folder = path.absolute().parent
    for entry in (*config.clusters.values(), *config.users.values()):
        entry.update({key: str(folder / entry[key]) for key in _FILE_KEYS if key in entry})
        if os.sep in (command := str(entry.get("exec", {}).get("command", ""))):
            entry["exec"] = entry["exec"] | {"command": str(folder / command)}
    return config


def _parse(text: bytes, source: str) -> Kubeconfig:
    remedy = "compare it with the output of `kubectl config view`"
    try:
        documents = parse(text, source)
    except InputError as error:
        fault = error.problems[0]
        cause = fault.message.removeprefix("invalid YAML: ")
        raise ClusterError(f"{fault.location}: not valid YAML ({cause})", remedy=fault.remedy) from None
    document = documents[0].content if documents else {}  # kubectl accepts an empty file.
    try:
        contexts, clusters, users = (
            {str(item["name"]): _checked(item.get(noun) or {}) for item in document.get(f"{noun}s") or []}
            for noun in ("context", "cluster", "user")
        )
    except (AttributeError, KeyError, TypeError):
        raise ClusterError(f"{source}: not laid out as a kubeconfig", remedy=remedy) from None
    except ValueError as error:
        raise ClusterError(f"{source}: {error}", remedy=remedy) from None
    return Kubeconfig(source, str(document.get("current-context") or ""), contexts, clusters, users)


def _checked(entry: Entry) -> Entry:
    """Returns the entry without its empty values and unknown keys. Raises ValueError for a value of the wrong type."""
    checked = {}
    for key, value in entry.items():
        if value is None or value == "" or not (key in _TEXT_KEYS or key in _NOT_TEXT):
            continue
        wanted = _NOT_TEXT.get(key, str)
        checked[key] = str(value) if wanted is str and not isinstance(value, dict | list) else value
        if not isinstance(checked[key], wanted):
            raise ValueError(f"'{key}' must be {_TYPE_NAMES[wanted]}")
    return checked


def _in_cluster() -> KubeContext | None:
    """Returns the context of the pod's service account, or None outside a pod."""
    configuration = Configuration()
    try:
        load_incluster_config(configuration, try_refresh_token=False)
    except ConfigException:
        return None
    except OSError as error:
        problem = f"cannot read the service account's {error.filename}: {error.strerror}"
        raise ClusterError(problem, remedy=f"let the pod's user read it, or {_GIVE_A_KUBECONFIG}") from None
    folder = Path(configuration.ssl_ca_cert).parent
    namespace_file = folder / "namespace"
    namespace = os.environ.get("POD_NAMESPACE") or (namespace_file.is_file() and namespace_file.read_text().strip())
    cluster = {"certificate-authority": configuration.ssl_ca_cert}
    # As a tokenFile, the token is also read again after a 401.
    user = {"tokenFile": str(folder / "token")}
    return KubeContext("in-cluster", configuration.host, namespace or "default", cluster, user)
