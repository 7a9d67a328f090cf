"""Secrets and ConfigMaps that new pods need, and that nothing provides."""

from collections import defaultdict
from collections.abc import Iterator

from planner.cluster.client import Cluster
from planner.cluster.reads import look_up
from planner.findings import Notice
from planner.kube.objects import Address, Manifest, Ref, dig, entries, name_of
from planner.kube.pods import configuration_read
from planner.kube.scope import is_built_in
from planner.plan.plan import Plan
from planner.reasons import Reason
from planner.wording import listed

_ROOT_CA = "kube-root-ca.crt"  # Kubernetes puts it into every namespace.


def check(plan: Plan, cluster: Cluster | None) -> Iterator[Notice]:
    if cluster is None:
        return
    release = plan.release
    provided = {*map(Ref.of, release.objects), *(prerequisite.address.ref for prerequisite in release.prerequisites)}
    readers = defaultdict(list)
    for comparison in (comparison for comparison in plan.diff.comparisons if comparison.change):
        for ref in sorted(configuration_read(comparison.desired, optional=False) - provided):
            if ref.name != _ROOT_CA and not any(_may_create(other, ref) for other in release.objects):
                readers[ref].append(str(comparison.ref))
    found = look_up(cluster, [Address("v1", ref.kind, ref.namespace, ref.name) for ref in readers])
    for ref in (ref for ref, live in found.items() if live is None):
        yield Notice(
            Reason.CONFIGURATION_MISSING,
            f"{ref} is neither in the cluster nor in the input, and new pods of "
            f"{listed(readers[ref], 3)} cannot start until it exists",
        )


def _may_create(manifest: Manifest, ref: Ref) -> bool:
    """Whether it is a role that lets pods create the object, or a resource that names it, as a Certificate does."""
    if not is_built_in(Ref.of(manifest).group):
        spec = manifest.get("spec")
        return ref.name in (name_of(manifest), dig(spec, "secretName"), dig(spec, "target", "name"))
    return any(
        any(repr(word) in str(rule.get("verbs")) for word in ("create", "*"))
        and any(repr(word) in str(rule.get("resources")) for word in (f"{ref.kind.lower()}s", "*"))
        for rule in entries(manifest, "rules")
    )
