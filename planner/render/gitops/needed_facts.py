"""Input that renders wrongly unless something is known of the cluster."""

from planner.errors import PlannerError
from planner.reasons import Reason
from planner.render.facts import Facts
from planner.render.request import RenderRequest


def check_needed_facts(request: RenderRequest, facts: Facts) -> None:
    """Raises if output that a tool will apply would lack the cluster's proxy, only because nobody has looked it up."""
    was_looked_up = facts.cluster_id or facts.proxy
    may_be_openshift = facts.openshift or not facts.kubernetes_version
    if request.overrides.cluster_proxy and may_be_openshift and not was_looked_up:
        raise PlannerError(
            "the override clusterProxy needs the cluster's facts, and the pods would get no proxy without them",
            remedy="give the file that `planner facts` writes, or remove clusterProxy",
            reason=Reason.INVALID_INPUT,
        )
