"""The further reads that preflight checks need, each made only when the changes call for it."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from planner.cluster.client import Cluster, Query
from planner.cluster.errors import ApiError
from planner.cluster.parallel import parallel_map
from planner.cluster.reads import look_up, try_list
from planner.cluster.related import shipped_drivers
from planner.diff.change import Comparison
from planner.errors import PlannerError
from planner.health.csi import driver_of
from planner.kube.applyset import PART_OF
from planner.kube.objects import Address, Manifest, Ref, dig, entries, labels_of, name_of, namespace_ref
from planner.kube.pods import configuration_read, is_daemonset, pod_template
from planner.kube.scope import is_built_in, is_crd
from planner.plan.checks.pod_security import level_after, violations
from planner.plan.snapshot import Operator
from planner.release.names import set_id
from planner.release.store import list_releases
from planner.render.release import RenderedRelease, Takeover

_OFTEN_OWNED = (
    *(("v1", kind) for kind in ("ConfigMap", "PersistentVolumeClaim", "Secret", "Service", "ServiceAccount")),
    *(("apps/v1", kind) for kind in ("DaemonSet", "Deployment", "StatefulSet")),
)


def crd_instances(cluster: Cluster, comparisons: Sequence[Comparison]) -> dict[Ref, list[Manifest]]:
    def instances(crd: Manifest) -> list[Manifest] | None:
        served = [version for version in entries(crd, "spec", "versions") if version.get("served")]
        if not served:
            return []
        version = max(served, key=lambda version: bool(version.get("storage")))["name"]
        try:
            return try_list(cluster, Query(f"{crd['spec']['group']}/{version}", crd["spec"]["names"]["kind"]))
        except ApiError:  # Its conversion webhook may be down.
            return None

    crds = [c.live for c in comparisons if is_crd(c.ref) and c.live and c.change]
    found = zip(crds, parallel_map(instances, crds), strict=True)
    return {Ref.of(crd): items for crd, items in found if items is not None}


def pod_verdicts(
    cluster: Cluster, comparisons: Sequence[Comparison], looked_up: Mapping[Ref, Manifest | None]
) -> dict[Ref, str | None]:
    """Dry-runs a pod, since only the server knows the cluster's default level and its exemptions."""
    planned = {comparison.ref: comparison for comparison in comparisons}
    alike: dict[tuple[str, ...], list[Comparison]] = {}
    for comparison in comparisons:
        if comparison.change is None or comparison.rejection or pod_template(comparison.desired) is None:
            continue
        home = namespace_ref(comparison.ref.namespace)
        level = level_after(None, looked_up.get(home))
        is_new = home in looked_up and looked_up[home] is None
        if not is_new and level != "privileged" and level == level_after(planned.get(home), looked_up.get(home)):
            # Whether a user namespace excuses root depends on the server's version.
            host_users = str(dig(pod_template(comparison.desired), "spec", "hostUsers"))
            traits = (home.name, host_users, *violations(comparison.desired, "restricted"))
            alike.setdefault(traits, []).append(comparison)

    def ask(group: list[Comparison]) -> dict[Ref, str | None]:
        try:
            cluster.create(_probe(group[0].desired), dry_run=True)
        except ApiError as error:
            _, refused, reason = error.message.partition("violates PodSecurity")
            return {comparison.ref: refused + reason for comparison in group} if refused else {}
        return dict.fromkeys(comparison.ref for comparison in group)

    return {ref: verdict for answer in parallel_map(ask, alike.values()) for ref, verdict in answer.items()}


def _probe(workload: Manifest) -> Manifest:
    """Without what the same plan may have yet to create, which earlier admission steps would miss."""
    template = pod_template(workload) or {}
    skipped = ("serviceAccount", "serviceAccountName", "priorityClassName")
    metadata = {"generateName": "planner-dry-run-", "namespace": Ref.of(workload).namespace}
    spec = {key: value for key, value in dig(template, "spec", default={}).items() if key not in skipped}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata | {"labels": labels_of(template)}, "spec": spec}


def volumes_in_use(
    cluster: Cluster, leftovers: Sequence[Manifest], staying: Sequence[Manifest]
) -> dict[str, list[str] | None]:
    """For each driver that would lose its CSIDriver or its last node plugin: the volumes that need it."""
    if not any(ref.kind in ("CSIDriver", "DaemonSet") for ref in map(Ref.of, leftovers)):
        return {}
    volumes = try_list(cluster, Query("v1", "PersistentVolume"))
    known = {driver for volume in volumes or () if (driver := dig(volume, "spec", "csi", "driver"))}
    shipped = shipped_drivers(map(Ref.of, (*leftovers, *staying)))

    def served_by(objects: Sequence[Manifest]) -> set[str]:
        plugins = (manifest for manifest in objects if is_daemonset(Ref.of(manifest)))
        return {driver for plugin in plugins if (driver := driver_of(plugin, known=known, shipped=shipped))}

    going = {*shipped_drivers(map(Ref.of, leftovers)), *(served_by(leftovers) - served_by(staying))}
    if volumes is None:
        return dict.fromkeys(sorted(going))
    return {
        driver: [name_of(v) for v in volumes if dig(v, "spec", "csi", "driver") == driver] for driver in sorted(going)
    }


def unprovided_configuration(
    cluster: Cluster, release: RenderedRelease, comparisons: Sequence[Comparison]
) -> dict[Ref, list[Ref]]:
    """Each absent Secret or ConfigMap that changing workloads need, unless the release itself may make it."""
    provided = {*map(Ref.of, release.objects), *(prerequisite.address.ref for prerequisite in release.prerequisites)}
    readers = defaultdict(list)
    for comparison in (comparison for comparison in comparisons if comparison.change):
        for ref in sorted(configuration_read(comparison.desired, optional=False) - provided):
            # Kubernetes puts its own CA into every namespace.
            if ref.name != "kube-root-ca.crt" and not any(_may_make(other, ref) for other in release.objects):
                readers[ref].append(comparison.ref)
    found = look_up(cluster, [Address("v1", ref.kind, ref.namespace, ref.name) for ref in readers])
    return {ref: readers[ref] for ref, manifest in found.items() if manifest is None}


def _may_make(manifest: Manifest, ref: Ref) -> bool:
    """A role that lets the release's pods create it, or a resource, such as a Certificate, that names it."""
    if not is_built_in(Ref.of(manifest).group):
        spec = manifest.get("spec")
        return ref.name in (name_of(manifest), dig(spec, "secretName"), dig(spec, "target", "name"))
    return any(
        any(repr(word) in str(rule.get("verbs")) for word in ("create", "*"))
        and any(repr(word) in str(rule.get("resources")) for word in (f"{ref.kind.lower()}s", "*"))
        for rule in entries(manifest, "rules")
    )


def other_releases(cluster: Cluster, comparisons: Collection[Comparison]) -> dict[str, str]:
    if not any(comparison.ownership.adopting and PART_OF in labels_of(comparison.live) for comparison in comparisons):
        return {}
    return {set_id(name, namespace): f"{namespace}/{name}" for name, namespace in list_releases(cluster)}


def vendor_operator(cluster: Cluster, takeover: Takeover | None, resource: Manifest | None) -> Operator:
    if takeover is None or resource is None:
        return Operator(resource=resource)
    by_name = [Query("apps/v1", "Deployment", fields=f"metadata.name={name}") for name in takeover.operators]
    above = [Query("apps/v1", "Deployment", supervisor.namespace) for supervisor in takeover.supervisors]
    answers = parallel_map(lambda query: try_list(cluster, query), [*by_name, *above])
    named = answers[: len(by_name)]
    supervisors = [
        (supervisor.product, deployment)
        for supervisor, deployments in zip(takeover.supervisors, answers[len(by_name) :], strict=True)
        for deployment in deployments or ()
        if supervisor.deployment in name_of(deployment)
    ]
    deployments = None if None in named else [deployment for answer in named for deployment in answer or ()]
    return Operator(resource=resource, deployments=deployments, supervisors=supervisors)


def left_with_resource(cluster: Cluster, resource: Manifest | None, comparisons: Sequence[Comparison]) -> list[str]:
    """During a takeover: what the vendor's resource owns, and will still own afterwards."""

    def is_owned(manifest: Manifest | None) -> bool:
        owners = entries(manifest, "metadata", "ownerReferences")
        return any(owner.get("uid") == dig(resource, "metadata", "uid") for owner in owners)

    if resource is None or not any(is_owned(comparison.live) for comparison in comparisons):
        return []
    owner, taken = Ref.of(resource), {comparison.ref for comparison in comparisons}
    kinds = {*_OFTEN_OWNED, *((c.live["apiVersion"], c.ref.kind) for c in comparisons if c.live and c.ref.namespace)}
    queries = [Query(*kind, owner.namespace) for kind in kinds] if owner.namespace else []
    answers = parallel_map(lambda query: try_list(cluster, query, metadata_only=True), queries)
    left = {Ref.of(manifest) for answer in answers for manifest in answer or () if is_owned(manifest)} - taken
    return [
        f"{ref} is not adopted, and deleting {owner} would still delete it. To keep it, remove its ownerReferences"
        for ref in sorted(left)
    ]


def chosen_nodes(cluster: Cluster, selector: str | None) -> frozenset[str] | None:
    if selector is None:
        return None
    remedy = "give a label selector, such as kubernetes.io/hostname=NAME or topology.kubernetes.io/zone=ZONE"
    try:
        nodes = cluster.list("v1", "Node", labels=selector, metadata_only=True)
    except ApiError as error:
        raise PlannerError(f"--nodes {selector}: {error.message}", remedy=remedy) from None
    if not nodes:
        raise PlannerError(f"--nodes {selector} matches no node", remedy=remedy)
    return frozenset(map(name_of, nodes))


def stuck_volumes(cluster: Cluster, drivers: Collection[str]) -> list[str]:
    if not drivers:
        return []
    from planner.doctor.diagnose import diagnose
    from planner.doctor.finding import Cause
    from planner.doctor.reader import read_volumes

    findings = diagnose(read_volumes(cluster, drivers))
    live = [finding for finding in findings if finding.live and finding.cause is not Cause.CONTAINER]
    return [f"{finding.summary} (`planner doctor` gives the next step)" for finding in live]
