"""Reads what rendering needs to know about a cluster."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from planner.cluster.client import Cluster
from planner.cluster.errors import GroupUnavailable
from planner.cluster.reads import look_up
from planner.diff.release_diff import LiveObjects
from planner.engine.load import RecordForbiddenError, load
from planner.kube.objects import Address
from planner.render.bundles.custom_resource import is_secret_lookup
from planner.render.cluster_settings import FACT_SOURCES
from planner.render.facts import Facts, derive_facts
from planner.render.request import RenderRequest


def facts_from(
    cluster: Cluster, request: RenderRequest | None, lookups: Sequence[Address], found: LiveObjects, version: str | None
) -> Facts:
    """`found` is the answer to `lookups`, and `version` is the one in the release's record."""
    return derive_facts(
        request,
        server_version=cluster.version(),
        api_versions=cluster.api_versions(),
        found={ref: manifest for ref, manifest in found.items() if manifest},
        unreadable=frozenset(address.ref for address in lookups if address.ref not in found),
        recorded_version=version,
    )


def read_cluster_facts(cluster: Cluster, request: RenderRequest | None) -> Facts:
    """Returns the facts that a file may carry to where there is no cluster, so none from a Secret."""
    wanted = (*FACT_SOURCES, *(request.lookups if request else ()))
    lookups = [address for address in dict.fromkeys(wanted) if not is_secret_lookup(address)]
    version = None
    with suppress(RecordForbiddenError):  # The live workloads tell the version too.
        version = load(cluster, request.name, request.namespace).state.record.version if request else None
    return replace(facts_from(cluster, request, lookups, look_up(cluster, lookups), version), kinds=_kinds(cluster))


def read_capabilities(cluster: Cluster) -> Facts:
    """Returns the facts that a chart sees. The version keeps its suffix, by which charts tell GKE from EKS."""
    version = cluster.version().get("gitVersion")
    return Facts(kubernetes_version=version, api_versions=cluster.api_versions(), kinds=_kinds(cluster))


def _kinds(cluster: Cluster) -> frozenset[str]:
    by_group = defaultdict(list)
    for resource in cluster.resources():
        by_group[resource.group].append(resource.kind)
    served = set()
    for api_version in cluster.api_versions():
        with suppress(GroupUnavailable):
            kinds = by_group[api_version.rpartition("/")[0]]
            served |= {f"{api_version}/{kind}" for kind in kinds if cluster.resource(api_version, kind)}
    return frozenset(served)
