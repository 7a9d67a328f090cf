"""Reads the facts that a file can carry to where there is no cluster."""

from contextlib import suppress

from planner.cluster.client import Cluster
from planner.cluster.errors import Forbidden
from planner.cluster.reads import look_up
from planner.release.store import read_record
from planner.render.bundles.custom_resource import is_secret_lookup
from planner.render.facts import FACT_SOURCES, Facts
from planner.render.request import RenderRequest
from planner.survey.goals import facts_from


def read_cluster_facts(cluster: Cluster, request: RenderRequest | None) -> Facts:
    wanted = (*FACT_SOURCES, *(request.lookups if request else ()))
    lookups = tuple(address for address in dict.fromkeys(wanted) if not is_secret_lookup(address))
    record = None
    with suppress(Forbidden):  # The live workloads tell the version too.
        record = read_record(cluster, request.name, request.namespace) if request else None
    return facts_from(cluster, request, lookups, look_up(cluster, lookups), record)
