"""Objects that the vendor's custom resource owns, and will still own after a takeover."""

from collections.abc import Iterator

from planner.cluster.client import Cluster, Query
from planner.cluster.reads import try_list
from planner.findings import Notice
from planner.kube.objects import Manifest, Ref, dig, entries
from planner.plan.plan import Plan
from planner.reasons import Reason

_OFTEN_OWNED = (
    *(("v1", kind) for kind in ("ConfigMap", "PersistentVolumeClaim", "Secret", "Service", "ServiceAccount")),
    *(("apps/v1", kind) for kind in ("DaemonSet", "Deployment", "StatefulSet")),
)


def check(plan: Plan, cluster: Cluster | None) -> Iterator[Notice]:
    resource, comparisons = plan.diff.resource, plan.diff.comparisons

    def is_owned(manifest: Manifest | None) -> bool:
        owners = entries(manifest, "metadata", "ownerReferences")
        return any(owner.get("uid") == dig(resource, "metadata", "uid") for owner in owners)

    if cluster is None or resource is None or not any(is_owned(comparison.live) for comparison in comparisons):
        return
    owner = Ref.of(resource)
    kinds = {*_OFTEN_OWNED, *((c.live["apiVersion"], c.ref.kind) for c in comparisons if c.live and c.ref.namespace)}
    queries = [Query(*kind, owner.namespace) for kind in kinds] if owner.namespace else []
    answers = cluster.map(lambda query: try_list(cluster, query, metadata_only=True), queries)
    owned = {Ref.of(manifest) for answer in answers for manifest in answer or () if is_owned(manifest)}
    for ref in sorted(owned - {comparison.ref for comparison in comparisons}):
        yield Notice(
            Reason.PREVIOUS_OWNER,
            f"{ref} is not adopted, and deleting {owner} would still delete it. To keep it, remove its ownerReferences",
        )
