"""Fits each of a release's objects to the cluster, and compares the two."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from planner.cluster.client import Cluster
from planner.cluster.parallel import parallel_map
from planner.cluster.reads import WIDTH
from planner.diff.change import Comparison
from planner.diff.compare import PendingDependencies, compare, compare_anew
from planner.diff.normalize import REPLICAS, drop_controller_owned_fields, keep_baseline
from planner.diff.ownership import OwnershipPolicy
from planner.diff.reconcilers import Reconciler, reconciler_of, share_bookkeeping
from planner.kube.applyset import PART_OF, is_member
from planner.kube.objects import Manifest, Ref, dig, is_same
from planner.kube.pods import configuration_read, is_rolling
from planner.kube.scope import definitions, is_crd
from planner.plan.snapshot import Snapshot
from planner.release.names import set_id
from planner.render.release import RenderedRelease

# More requests at once help across a slow network, and only crowd the server once there are hundreds.
_MANY = 100


@dataclass(frozen=True, slots=True, kw_only=True)
class Setting:
    """What, beside the live objects, decides how the desired ones are sent."""

    release: RenderedRelease
    pending: PendingDependencies
    autoscaled: Collection[Ref] = ()
    restarting: Collection[Ref] = ()  # Workloads that an interrupted run of the same job meant to restart.
    reconciler: Reconciler | None = None
    earlier: Snapshot | None = None  # Its dry runs still hold for objects that have not changed since.


def compare_all(
    cluster: Cluster, objects: Sequence[Manifest], live: Mapping[Ref, Manifest | None], setting: Setting
) -> list[Comparison]:
    objects = [_own_copy(manifest) for manifest in objects]
    reconfigured = {ref for manifest in objects if _differs(manifest, live.get(ref := Ref.of(manifest)))}
    claims = {Ref.of(m): _fit(m, live[Ref.of(m)], reconfigured, setting) for m in objects}
    known = {comparison.ref: comparison for comparison in setting.earlier.comparisons} if setting.earlier else {}

    def run(batch: Sequence[Manifest], pending: PendingDependencies) -> list[Comparison]:
        def one(desired: Manifest) -> Comparison:
            ref = Ref.of(desired)
            if ref in known and _still_holds(known[ref], desired, live[ref]):
                return known[ref]
            return compare(cluster, desired, live[ref], claims[ref], pending)

        return parallel_map(one, batch, width=WIDTH if len(batch) < _MANY else 8)

    # A dry run judges a custom resource by its old CRD, so which CRDs change must be known first.
    kinds = {Ref.of(manifest)[:2] for manifest in objects}
    first = [crd for kind, crd in definitions(objects).items() if kind in kinds]
    done = {comparison.ref: comparison for comparison in run(first, setting.pending)}
    changed = definitions(c.desired for c in done.values() if c.change and is_crd(c.ref))
    rest = [manifest for manifest in objects if Ref.of(manifest) not in done]
    done |= {c.ref: c for c in run(rest, replace(setting.pending, changed_definitions=changed.keys()))}
    return [done[Ref.of(manifest)] for manifest in objects]


def compare_hooks(
    cluster: Cluster, hooks: Sequence[Manifest], live: Mapping[Ref, Manifest | None], pending: PendingDependencies
) -> list[Comparison]:
    def one(hook: Manifest) -> Comparison:
        if (existing := live.get(Ref.of(hook))) is None:
            return compare(cluster, hook, None, OwnershipPolicy(), pending)
        return compare_anew(cluster, hook, existing, pending)

    return parallel_map(one, hooks)


def autoscaled_by(autoscalers: Iterable[Manifest]) -> set[Ref]:
    targets = ((Ref.of(scaler), dig(scaler, "spec", "scaleTargetRef")) for scaler in autoscalers)
    return {
        Ref(str(dig(target, "apiVersion", default="apps/v1")).rpartition("/")[0], *names)
        for scaler, target in targets
        if scaler.kind in ("HorizontalPodAutoscaler", "ScaledObject")
        for names in [(str(dig(target, "kind", default="Deployment")), scaler.namespace, str(dig(target, "name")))]
    }


def _fit(desired: Manifest, live: Manifest | None, reconfigured: set[Ref], setting: Setting) -> OwnershipPolicy:
    release, ref = setting.release, Ref.of(desired)
    if setting.reconciler:
        reconciler = (reconciler_of(live) if live else None) or setting.reconciler
        if live:
            share_bookkeeping(desired, live, reconciler)
        return OwnershipPolicy(manager=reconciler.manager)

    applyset = set_id(release.name, release.namespace)
    desired["metadata"].setdefault("labels", {})[PART_OF] = applyset
    drop_controller_owned_fields(desired, live, is_autoscaled=ref in setting.autoscaled)
    if live is None:
        return OwnershipPolicy()
    if is_rolling(ref):
        is_reconfigured = ref in setting.restarting or bool(configuration_read(desired) & reconfigured)
        keep_baseline(desired, live, is_reconfigured=is_reconfigured)
    return OwnershipPolicy(
        adopting=not is_member(live, applyset),
        managers=release.takeover.managers if release.takeover else (),
        resource=release.resource.ref if release.resource else None,
        left_alone=(REPLICAS,) if ref in setting.autoscaled else (),
    )


def _own_copy(manifest: Manifest) -> Manifest:
    """The release keeps the object as it was given: that is what its revision stores."""
    copied: Manifest = json.loads(json.dumps(manifest))
    return copied


def _differs(desired: Manifest, live: Manifest | None) -> bool:
    if desired["kind"] != "ConfigMap":
        return False
    return any((desired.get(key) or {}) != dig(live, key, default={}) for key in ("data", "binaryData"))


def _still_holds(comparison: Comparison, desired: Manifest, live: Manifest | None) -> bool:
    versions = (dig(manifest, "metadata", "resourceVersion") for manifest in (comparison.live, live))
    return len(set(versions)) == 1 and is_same(comparison.desired, desired)
