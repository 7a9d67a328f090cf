"""Finds the objects of a release that Argo CD or Flux applies, for which planner has no inventory."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial

from planner.cluster.client import Cluster, Query
from planner.cluster.discovery import Resource
from planner.cluster.errors import ApiError
from planner.cluster.reads import WIDTH, look_up, try_list
from planner.diff.reconcilers import Reconciler, reconciler_of
from planner.kube.hooks import hook_of
from planner.kube.objects import Address, Manifest, Ref, dig, labels_of
from planner.render.gitops.marks import NAMESPACE_LABEL, RELEASE_LABEL
from planner.wording import listed

# Controllers create objects of these kinds and copy labels to them, so they would match without being in Git.
_GENERATED_KINDS = {"ControllerRevision", "Endpoints", "EndpointSlice", "Event", "NodeMetrics", "Pod", "PodMetrics"}
_FLUX_LABEL = "kustomize.toolkit.fluxcd.io/name"
_INSTANCE_LABEL = "app.kubernetes.io/instance"


def usual_reconciler(live: Iterable[Manifest | None]) -> Reconciler | None:
    """Returns the commonest reconciler of the live objects, or None if most of them have none.

    Namespaces do not count, because they are often created by someone else.
    """
    tools = Counter(reconciler_of(manifest) for manifest in live if manifest and manifest["kind"] != "Namespace")
    unmanaged = tools.pop(None, 0)
    return tools.most_common(1)[0][0] if tools and tools.total() >= unmanaged else None


def find_release(cluster: Cluster, name: str, namespace: str | None) -> list[Manifest]:
    """Returns the live objects of a release that a reconciler applies.

    It looks for the labels that `render --for` adds, and then for a Kustomization or Application of the release's name.
    """
    expected = namespace or cluster.default_namespace

    def is_here(manifest: Manifest) -> bool:
        return not namespace or _may_belong_in(namespace, manifest)

    for label in (RELEASE_LABEL, _FLUX_LABEL):
        if found := _find(cluster, f"{label}={name}", {expected}, is_here)[0]:
            return found
    return _find(cluster, "", {expected}, lambda manifest: _source_name(manifest) == name and is_here(manifest))[0]


def signed_objects(cluster: Cluster, name: str, namespace: str) -> list[Manifest]:
    """Returns the live objects that a reconciler applies and that have this release's `render --for` labels."""
    return _find(cluster, f"{RELEASE_LABEL}={name}", {namespace}, partial(_may_belong_in, namespace))[0]


def removed_from_git(
    cluster: Cluster, name: str, namespace: str, wanted: set[Ref], live: Sequence[Manifest]
) -> tuple[list[Manifest], list[str]]:
    """Returns the live objects that the reconciler will prune, and warnings about those that cannot be judged."""
    namespaces = {ref.namespace for ref in wanted if ref.namespace} | {namespace}
    labelled = next((manifest for manifest in live if labels_of(manifest).get(RELEASE_LABEL) == name), None)
    applied = [manifest for manifest in live if manifest["kind"] != "Namespace" and reconciler_of(manifest)]
    sources = set(map(reconciler_of, applied))

    def is_removed(manifest: Manifest) -> bool:
        return Ref.of(manifest) not in wanted and (labelled is not None or reconciler_of(manifest) in sources)

    found, unlisted = _find(
        cluster, _release_selector(labelled) if labelled else _flux_selector(applied), namespaces, is_removed
    )
    warnings = [f"removed objects of {listed(unlisted)} cannot be found: they may not be listed"] if unlisted else []
    # Without the release's labels, go by the name of the Kustomization or Application. One that is not named after the
    # release may apply other software too.
    uncertain = [] if labelled else [m for m in found if not re.match(rf"{re.escape(name)}(-|$)", _source_name(m))]
    if uncertain:
        owners = ", ".join(sorted({str(reconciler_of(manifest)) for manifest in uncertain}))
        warnings.append(
            f"{owners} also applies {listed([str(Ref.of(manifest)) for manifest in uncertain])}. Whether this change "
            "removes those cannot be told; the output of `planner render --for` marks a release's objects"
        )
    return [manifest for manifest in found if manifest not in uncertain], warnings


def _find(
    cluster: Cluster, labels: str, namespaces: Collection[str], matches: Callable[[Manifest], bool]
) -> tuple[list[Manifest], list[str]]:
    """Returns the matching objects, of any kind, that a reconciler applies, and the kinds that could not be listed.

    With a label selector it searches the whole cluster, if RBAC allows. Otherwise it lists namespaced kinds only in
    `namespaces`.
    """

    def in_kind(resource: Resource) -> list[Manifest] | None:
        query = Query(resource.api_version, resource.kind, labels=labels)
        try:
            found = try_list(cluster, query, metadata_only=True) if labels or not resource.namespaced else None
            if found is not None or not resource.namespaced:
                return found
            answers = [try_list(cluster, query._replace(namespace=each), metadata_only=True) for each in namespaces]
        except ApiError:
            return None
        return None if None in answers else [manifest for answer in answers for manifest in answer or ()]

    resources = [
        r for r in cluster.resources() if "list" in r.verbs and "patch" in r.verbs and r.kind not in _GENERATED_KINDS
    ]
    answers = cluster.map(in_kind, resources, width=WIDTH)
    stubs = [stub for answer in answers for stub in answer or () if _is_applied(stub) and matches(stub)]
    whole = look_up(cluster, map(Address.of, stubs))
    unlisted = [resource.kind for resource, answer in zip(resources, answers, strict=True) if answer is None]
    return [manifest for stub in stubs if (manifest := whole.get(Ref.of(stub), stub))], unlisted


def _may_belong_in(namespace: str, manifest: Manifest) -> bool:
    return labels_of(manifest).get(NAMESPACE_LABEL, namespace) == namespace


def _is_applied(manifest: Manifest) -> bool:
    """Whether a reconciler applies the object, as opposed to running it as a hook or a controller creating it."""
    return bool(reconciler_of(manifest)) and not hook_of(manifest) and not dig(manifest, "metadata", "ownerReferences")


def _source_name(manifest: Manifest) -> str:
    """Returns the bare name of the object's Application, Kustomization or HelmRelease."""
    reconciler = reconciler_of(manifest)
    source = (reconciler and reconciler.source) or labels_of(manifest).get(_INSTANCE_LABEL, "")
    return re.split("[ /_]", source)[-1]  # This drops a leading kind or namespace.


def _release_selector(manifest: Manifest) -> str:
    """Returns the label selector for the objects that have the same `render --for` labels as this one."""
    labels = labels_of(manifest)
    namespace = f"{NAMESPACE_LABEL}={labels[NAMESPACE_LABEL]}" if NAMESPACE_LABEL in labels else f"!{NAMESPACE_LABEL}"
    return f"{RELEASE_LABEL}={labels[RELEASE_LABEL]},{namespace}"


def _flux_selector(live: Sequence[Manifest]) -> str:
    """Returns the label selector for the objects' Flux Kustomizations, or "" unless they all have one.

    Argo CD has no such selector, because it may track objects by an annotation.
    """
    names = {labels_of(manifest).get(_FLUX_LABEL, "") for manifest in live}
    return "" if "" in names or not names else f"{_FLUX_LABEL} in ({','.join(sorted(names))})"
