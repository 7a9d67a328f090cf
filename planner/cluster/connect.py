"""Makes a Cluster from a kubeconfig. Nothing is sent, and no credential plugin is run, until the first request."""

from collections.abc import Mapping
from dataclasses import replace
from types import MappingProxyType

from planner.cluster.client import Cluster
from planner.cluster.dialer import Dialer
from planner.cluster.kubeconfig import KubeContext, find_context, load, untrusted_context
from planner.cluster.readiness import Readiness
from planner.cluster.retry import Sender
from planner.cluster.transport import Transport

_NO_NAMES: Mapping[str, str] = MappingProxyType({})


def connect(
    kubeconfig: str | None = None, context: str | None = None, *, resolve: Mapping[str, str] = _NO_NAMES
) -> Cluster:
    """Returns the cluster that kubectl would use.

    `resolve` maps a host name to the IP to dial. The server's certificate is still verified against the name.
    """
    return _cluster(find_context(kubeconfig, context), resolve)


def connect_untrusted(kubeconfig_text: bytes, name: str, *, resolve: Mapping[str, str] = _NO_NAMES) -> Cluster:
    """Returns the cluster of a kubeconfig from a Secret, unless that could run a command or read a local file."""
    return _cluster(replace(untrusted_context(kubeconfig_text, name), flags=(f"--context={name}",)), resolve)


def context_names(kubeconfig: str | None = None) -> list[str]:
    return list(load(kubeconfig).contexts)


def _cluster(context: KubeContext, resolve: Mapping[str, str]) -> Cluster:
    transport = Transport(Dialer(context, resolve))
    return Cluster(Sender(transport, Readiness(transport)))
