"""From a kubeconfig to a Cluster. Nothing is sent, and no plugin is run, until the first request."""

from collections.abc import Mapping
from types import MappingProxyType

from planner.cluster.client import Cluster
from planner.cluster.kubeconfig import Target, find_target, load, untrusted_target
from planner.cluster.readiness import Readiness
from planner.cluster.retry import Sender
from planner.cluster.route import Route
from planner.cluster.transport import Transport

_NO_NAMES: Mapping[str, str] = MappingProxyType({})


def connect(
    kubeconfig: str | None = None, context: str | None = None, *, resolve: Mapping[str, str] = _NO_NAMES
) -> Cluster:
    """The cluster that kubectl would use. `resolve` maps a host to an IP; TLS is still verified against the name."""
    return _cluster(find_target(kubeconfig, context), resolve)


def connect_untrusted(kubeconfig_text: bytes, name: str, *, resolve: Mapping[str, str] = _NO_NAMES) -> Cluster:
    """For a kubeconfig found in a Secret. Refuses one that would run a command or read a local file."""
    return _cluster(untrusted_target(kubeconfig_text, name), resolve)


def context_names(kubeconfig: str | None = None) -> list[str]:
    return list(load(kubeconfig).contexts)


def _cluster(target: Target, resolve: Mapping[str, str]) -> Cluster:
    transport = Transport(Route.to(target, resolve))
    return Cluster(Sender(transport, Readiness(transport)))
