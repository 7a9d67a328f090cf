"""Finds a release's objects where Argo CD or Flux applies them, and planner has no record."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial

from planner.cluster.client import Cluster, Query
from planner.cluster.discovery import Resource
from planner.cluster.errors import ApiError
from planner.cluster.parallel import parallel_map
from planner.cluster.reads import WIDTH, look_up, try_list
from planner.diff.reconcilers import Reconciler, reconciler_of
from planner.kube.hooks import hook_of
from planner.kube.objects import Address, Manifest, Ref, annotations_of, dig, labels_of
from planner.render.gitops.marks import ARGOCD_HOOK, NAMESPACE_LABEL, RELEASE_LABEL
from planner.wording import listed

# Controllers copy labels to these, and nobody keeps them in Git.
_DERIVED = {"ControllerRevision", "Endpoints", "EndpointSlice", "Event", "NodeMetrics", "Pod", "PodMetrics"}
_FLUX_LABEL = "kustomize.toolkit.fluxcd.io/name"
_INSTANCE_LABEL = "app.kubernetes.io/instance"


def usual_reconciler(live: Iterable[Manifest | None]) -> Reconciler | None:
    """The tool that applies most of the objects that exist. A namespace is often someone else's."""
    tools = Counter(reconciler_of(manifest) for manifest in live if manifest and manifest["kind"] != "Namespace")
    unmanaged = tools.pop(None, 0)
    return tools.most_common(1)[0][0] if tools and tools.total() >= unmanaged else None


def find_release(cluster: Cluster, name: str, namespace: str | None) -> list[Manifest]:
    """By the labels of `render --for`; failing that, by a Kustomization or Application of the release's name."""
    home = namespace or cluster.default_namespace

    def is_here(manifest: Manifest) -> bool:
        return not namespace or _may_belong_in(namespace, manifest)

    for label in (RELEASE_LABEL, _FLUX_LABEL):
        if found := _find(cluster, f"{label}={name}", {home}, is_here)[0]:
            return found
    return _find(cluster, "", {home}, lambda manifest: _source_name(manifest) == name and is_here(manifest))[0]


def signed_objects(cluster: Cluster, name: str, namespace: str) -> list[Manifest]:
    """What a tool has applied of this release's `render --for` output."""
    return _find(cluster, f"{RELEASE_LABEL}={name}", {namespace}, partial(_may_belong_in, namespace))[0]


def removed_from_git(
    cluster: Cluster, name: str, namespace: str, wanted: set[Ref], live: Sequence[Manifest]
) -> tuple[list[Manifest], list[str]]:
    """What the tool will prune, and warnings about what cannot be told."""
    homes = {ref.namespace for ref in wanted if ref.namespace} | {namespace}
    signed = next((manifest for manifest in live if labels_of(manifest).get(RELEASE_LABEL) == name), None)
    applied = [manifest for manifest in live if manifest["kind"] != "Namespace" and reconciler_of(manifest)]
    sources = set(map(reconciler_of, applied))

    def is_removed(manifest: Manifest) -> bool:
        return Ref.of(manifest) not in wanted and (signed is not None or reconciler_of(manifest) in sources)

    found, hidden = _find(cluster, _signature(signed) if signed else _flux_selector(applied), homes, is_removed)
    warnings = [f"removed objects of {listed(hidden)} cannot be found: they may not be listed"] if hidden else []
    # A Kustomization or Application under another name may well hold other things too.
    doubtful = [] if signed else [m for m in found if not re.match(rf"{re.escape(name)}(-|$)", _source_name(m))]
    if doubtful:
        owners = ", ".join(sorted({str(reconciler_of(manifest)) for manifest in doubtful}))
        warnings.append(
            f"{owners} also applies {listed([str(Ref.of(manifest)) for manifest in doubtful])}. Whether this change "
            "removes those cannot be told; the output of `planner render --for` marks a release's objects"
        )
    return [manifest for manifest in found if manifest not in doubtful], warnings


def _find(
    cluster: Cluster, labels: str, homes: Collection[str], matches: Callable[[Manifest], bool]
) -> tuple[list[Manifest], list[str]]:
    """Objects of every kind that a tool applies and that match, and the kinds that could not be listed.

    With labels it searches the whole cluster, if it may. With none, only the home namespaces' metadata.
    """

    def in_kind(resource: Resource) -> list[Manifest] | None:
        query = Query(resource.api_version, resource.kind, labels=labels)
        try:
            found = try_list(cluster, query, metadata_only=True) if labels or not resource.namespaced else None
            if found is not None or not resource.namespaced:
                return found
            answers = [try_list(cluster, query._replace(namespace=home), metadata_only=True) for home in homes]
        except ApiError:
            return None
        return None if None in answers else [manifest for answer in answers for manifest in answer or ()]

    resources = [r for r in cluster.resources() if "list" in r.verbs and "patch" in r.verbs and r.kind not in _DERIVED]
    answers = parallel_map(in_kind, resources, width=WIDTH)
    stubs = [stub for answer in answers for stub in answer or () if _is_applied(stub) and matches(stub)]
    whole = look_up(cluster, map(Address.of, stubs))
    hidden = [resource.kind for resource, answer in zip(resources, answers, strict=True) if answer is None]
    return [manifest for stub in stubs if (manifest := whole.get(Ref.of(stub), stub))], hidden


def _may_belong_in(namespace: str, manifest: Manifest) -> bool:
    return labels_of(manifest).get(NAMESPACE_LABEL, namespace) == namespace


def _is_applied(manifest: Manifest) -> bool:
    is_hook = hook_of(manifest) or ARGOCD_HOOK in annotations_of(manifest)
    return bool(reconciler_of(manifest)) and not is_hook and not dig(manifest, "metadata", "ownerReferences")


def _source_name(manifest: Manifest) -> str:
    reconciler = reconciler_of(manifest)
    source = (reconciler and reconciler.source) or labels_of(manifest).get(_INSTANCE_LABEL, "")
    return re.split("[ /_]", source)[-1]  # Each of these ends a kind or a namespace.


def _signature(manifest: Manifest) -> str:
    labels = labels_of(manifest)
    home = f"{NAMESPACE_LABEL}={labels[NAMESPACE_LABEL]}" if NAMESPACE_LABEL in labels else f"!{NAMESPACE_LABEL}"
    return f"{RELEASE_LABEL}={labels[RELEASE_LABEL]},{home}"


def _flux_selector(live: Sequence[Manifest]) -> str:
    """Argo CD may track by an annotation, which no selector can ask for."""
    names = {labels_of(manifest).get(_FLUX_LABEL, "") for manifest in live}
    return "" if "" in names or not names else f"{_FLUX_LABEL} in ({','.join(sorted(names))})"
