"""Finds a release's objects where Argo CD or Flux applies them, and planner has no record."""

from collections import Counter
from collections.abc import Iterable, Sequence

from planner.cluster.client import Cluster
from planner.cluster.errors import ApiError
from planner.cluster.parallel import side_by_side
from planner.diff.reconcilers import Reconciler, reconciler_of
from planner.gitops.marks import NAMESPACE_LABEL, RELEASE_LABEL
from planner.health.daemonset import listed
from planner.model import Manifest, Ref, dig, labels_of
from planner.render.hooks import hook_of
from planner.survey.reads import WIDTH, Query, try_list

# Controllers copy labels to these, and nobody keeps them in Git.
_DERIVED = {"ControllerRevision", "Endpoints", "EndpointSlice", "Event", "NodeMetrics", "Pod", "PodMetrics"}
_FLUX_LABEL = "kustomize.toolkit.fluxcd.io/name"
_INSTANCE_LABEL = "app.kubernetes.io/instance"


def usual_reconciler(live: Iterable[Manifest | None]) -> Reconciler | None:
    """The tool that applies most of the objects that exist. A namespace is often someone else's."""
    tools = Counter(reconciler_of(manifest) for manifest in live if manifest and manifest["kind"] != "Namespace")
    unmanaged = tools.pop(None, 0)
    return tools.most_common(1)[0][0] if tools and tools.total() >= unmanaged else None


def find_by_label(cluster: Cluster, labels: str, namespace: str = "") -> tuple[list[Manifest], list[str]]:
    """Objects of every kind that a tool applies and that match, and the kinds that could not be listed."""

    def find(query: Query) -> list[Manifest] | None:
        try:
            found = try_list(cluster, query)
            return try_list(cluster, query._replace(namespace=namespace)) if found is None and namespace else found
        except ApiError:
            return None

    resources = [r for r in cluster.resources() if "list" in r.verbs and "patch" in r.verbs and r.kind not in _DERIVED]
    answers = side_by_side(find, [Query(r.api_version, r.kind, labels=labels) for r in resources], width=WIDTH)
    found = [m for answer in answers for m in answer or () if not dig(m, "metadata", "ownerReferences")]
    hidden = [resource.kind for resource, answer in zip(resources, answers, strict=True) if answer is None]
    return [manifest for manifest in found if reconciler_of(manifest) and not hook_of(manifest)], hidden


def find_release(cluster: Cluster, name: str, namespace: str | None) -> list[Manifest]:
    """By the labels of `render --for`; failing that, by a Kustomization or Application of the release's name."""
    for label in (RELEASE_LABEL, _FLUX_LABEL, _INSTANCE_LABEL):
        found, _ = find_by_label(cluster, f"{label}={name}", namespace or cluster.default_namespace)
        if found := [m for m in found if not namespace or labels_of(m).get(NAMESPACE_LABEL, namespace) == namespace]:
            return found
    return []


def removed_from_git(
    cluster: Cluster, name: str, namespace: str, wanted: set[Ref], live: Sequence[Manifest]
) -> tuple[list[Manifest], list[str]]:
    """What the tool will prune, and warnings about what cannot be told."""
    signed = [manifest for manifest in live if labels_of(manifest).get(RELEASE_LABEL) == name]
    sources = {reconciler for manifest in live if (reconciler := reconciler_of(manifest)) and reconciler.source}
    if signed:
        home = labels_of(signed[0]).get(NAMESPACE_LABEL)
        labels = f"{RELEASE_LABEL}={name}," + (f"{NAMESPACE_LABEL}={home}" if home else f"!{NAMESPACE_LABEL}")
    elif not (labels := _tracking_selector(live)):
        return [], [
            "removed objects cannot be found: nothing marks this release's. Commit `planner render --for` output"
        ]

    found, hidden = find_by_label(cluster, labels, namespace)
    warnings = [f"removed objects of {listed(hidden)} cannot be found: they may not be listed"] if hidden else []
    others = [manifest for manifest in found if Ref.of(manifest) not in wanted]
    if signed:
        return others, warnings
    others = [manifest for manifest in others if reconciler_of(manifest) in sources]
    # A Kustomization or Application under another name may well hold other things too.
    if not others or all(str(source.source).replace("/", " ").split()[-1].startswith(name) for source in sources):
        return others, warnings
    names = listed([str(Ref.of(manifest)) for manifest in others])
    owners = ", ".join(sorted(map(str, sources)))
    return [], [*warnings, f"{owners} also applies {names}; it prunes those if this input is all that it is given"]


def _tracking_selector(live: Sequence[Manifest]) -> str:
    for label in (_FLUX_LABEL, "argocd.argoproj.io/instance", _INSTANCE_LABEL):
        if values := {labels_of(manifest)[label] for manifest in live if label in labels_of(manifest)}:
            return f"{label} in ({','.join(sorted(values))})"
    return ""
