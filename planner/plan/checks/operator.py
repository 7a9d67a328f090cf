"""The vendor's operator, which would undo the plan if it still ran or were started again."""

from collections.abc import Iterator

from planner.cluster.client import Cluster, Query
from planner.cluster.reads import ListCache
from planner.findings import Blocker, Finding, Notice
from planner.kube.objects import Manifest, Ref, dig, entries, name_of
from planner.plan.plan import Plan
from planner.reasons import Reason


def check(plan: Plan, cluster: Cluster | None) -> Iterator[Finding]:
    takeover, resource = plan.release.takeover, plan.diff.resource
    if cluster is None or takeover is None or resource is None or plan.diff.reconciler:
        return
    by_name = [Query("apps/v1", "Deployment", fields=f"metadata.name={name}") for name in takeover.operators]
    above = {supervisor: Query("apps/v1", "Deployment", supervisor.namespace) for supervisor in takeover.supervisors}
    lists = ListCache(cluster)
    lists.prepare([*by_name, *above.values()])
    if any(lists.items(query) is None for query in by_name):
        message = (
            f"cannot list Deployments, so cannot tell whether the vendor's operator still acts on {Ref.of(resource)}"
        )
        if any(comparison.ownership.adopting for comparison in plan.diff.comparisons):
            yield Blocker(Reason.OPERATOR_RUNNING, f"{message}. Accept this once it is stopped", "operator-stopped")
        else:
            yield Notice(Reason.NOT_CHECKED, message)
        return
    supervisors = [
        f"{supervisor.product} ({Ref.of(deployment)})"
        for supervisor, query in above.items()
        for deployment in lists.items(query) or ()
        if supervisor.deployment in name_of(deployment) and _runs(deployment)
    ]
    for deployment in (deployment for query in by_name for deployment in lists.items(query) or ()):
        ref, owners = Ref.of(deployment), entries(deployment, "metadata", "ownerReferences")
        olm = [f"OLM ({owner['kind']} {owner['name']})" for owner in owners if owner["kind"] == "ClusterServiceVersion"]
        if restarters := " and ".join([*supervisors, *olm]):
            yield Blocker(
                Reason.OPERATOR_RUNNING,
                f"the vendor's operator, {ref}, {'runs' if _runs(deployment) else 'is stopped'}, and {restarters} "
                "would restart it to undo this. Stop or remove that first, and keep the custom resource and its CRD",
            )
        elif _runs(deployment):
            yield Blocker(
                Reason.OPERATOR_RUNNING,
                f"the vendor's operator, {ref}, still runs and would undo this. Stop it, and keep the custom "
                f"resource and its CRD: kubectl scale -n {ref.namespace} deployment/{ref.name} --replicas=0",
            )


def _runs(deployment: Manifest) -> bool:
    return bool(dig(deployment, "spec", "replicas", default=1) or dig(deployment, "status", "replicas"))
