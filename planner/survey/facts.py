"""Reads the facts that a file can carry to where there is no cluster."""

from contextlib import suppress

from planner.cluster.client import Cluster
from planner.cluster.errors import Forbidden
from planner.release.store import read_record
from planner.render.claim import is_secret
from planner.render.facts import FACT_SOURCES, Facts
from planner.render.request import Request
from planner.survey.goals import facts_from
from planner.survey.reads import look_up


def read_cluster_facts(cluster: Cluster, request: Request | None) -> Facts:
    wanted = (*FACT_SOURCES, *(request.lookups if request else ()))
    lookups = tuple(address for address in dict.fromkeys(wanted) if not is_secret(address))
    record = None
    with suppress(Forbidden):  # The live workloads tell the version too.
        record = read_record(cluster, request.name, request.namespace) if request else None
    return facts_from(cluster, request, lookups, look_up(cluster, lookups), record)
