"""Objects that Argo CD or Flux applies: how to tell, and what their next sync would leave."""

import json
from contextlib import suppress
from dataclasses import dataclass

from planner.diff import fieldsets
from planner.diff.merge import merge
from planner.diff.ownership import LAST_APPLIED, fields_of, is_applier, managers
from planner.kube.objects import FIELD_MANAGER, Manifest, Ref, annotations_of, labels_of
from planner.render.gitops.argocd import SYNC_WAVE
from planner.render.gitops.marks import RELEASE_LABEL

ARGOCD_MANAGER = "argocd-controller"
FLUX_MANAGER = "kustomize-controller"

_ARGOCD_TRACKING_ID = "argocd.argoproj.io/tracking-id"
_FLUX_PREFIX = "kustomize.toolkit.fluxcd.io/"
_FLUX_SSA = f"{_FLUX_PREFIX}ssa"
_INSTANCE_LABEL = "app.kubernetes.io/instance"
_BOOKKEEPING = ("argocd.argoproj.io/", _FLUX_PREFIX, "applyset.kubernetes.io/", "planner.dev/")


@dataclass(frozen=True, slots=True)
class Reconciler:
    tool: str
    manager: str  # The field manager that it writes as.
    source: str | None  # Its Application, Kustomization or HelmRelease, where the object says.

    def __str__(self) -> str:
        return f"{self.tool} ({self.source})" if self.source else self.tool


def reconciler_of(live: Manifest) -> Reconciler | None:
    labels, writers = labels_of(live), {entry["manager"] for entry in managers(live) if not entry.get("subresource")}
    for group, kind, manager in (
        ("kustomize", "Kustomization", FLUX_MANAGER),
        ("helm", "HelmRelease", "helm-controller"),
    ):
        name, namespace = (labels.get(f"{group}.toolkit.fluxcd.io/{key}") for key in ("name", "namespace"))
        if name or manager in writers:
            return Reconciler("Flux", manager, name and f"{kind} {namespace}/{name}")
    application = _argocd_application(live)
    is_rendered_for_it = RELEASE_LABEL in labels and SYNC_WAVE in annotations_of(live)
    if application or ARGOCD_MANAGER in writers or (is_rendered_for_it and FIELD_MANAGER not in writers):
        application = application or labels.get(_INSTANCE_LABEL)
        writer = next((name for name in (ARGOCD_MANAGER, "kubectl") if name in writers), "kubectl-client-side-apply")
        return Reconciler("Argo CD", writer, application and f"Application {application}")
    return None


def share_bookkeeping(desired: Manifest, live: Manifest, reconciler: Reconciler) -> None:
    """Gives the desired object the live one's tracking and ordering marks, in place of any of its own."""
    if is_left_as_it_is_by(reconciler.manager, desired):
        return
    tracks_by_label = reconciler.tool == "Argo CD" and not _argocd_application(live)
    for section, present in (("labels", labels_of(live)), ("annotations", annotations_of(live))):
        prefixes = (*_BOOKKEEPING, _INSTANCE_LABEL) if tracks_by_label and section == "labels" else _BOOKKEEPING
        own = desired["metadata"].pop(section, {})
        marks = {key: value for key, value in present.items() if key.startswith(prefixes)}
        if reconciler.manager == FLUX_MANAGER and marks.get(_FLUX_SSA, "").lower() == "ifnotpresent":
            del marks[_FLUX_SSA]  # Flux heeds this one only in its source.
        if merged := {key: value for key, value in own.items() if not key.startswith(_BOOKKEEPING)} | marks:
            desired["metadata"][section] = merged


def is_ignored_by(manager: str, live: Manifest) -> bool:
    """Whether the tool is told neither to apply nor to prune the object."""
    return manager == FLUX_MANAGER and (
        _tells_flux(live, "reconcile", "disabled") or _tells_flux(live, "ssa", "ignore")
    )


def is_left_as_it_is_by(manager: str, marked: Manifest) -> bool:
    return is_ignored_by(manager, marked) or (manager == FLUX_MANAGER and _tells_flux(marked, "ssa", "ifnotpresent"))


def edits_undone_by(manager: str, live: Manifest) -> list[Manifest]:
    """Flux takes over what kubectl has written before it applies, and so removes even the fields that were added."""
    if manager != FLUX_MANAGER or _tells_flux(live, "ssa", "merge"):
        return []
    by_hand = ("kubectl", "before-first-apply")
    return [entry for entry in managers(live) if entry["manager"].startswith(by_hand) and not entry.get("subresource")]


def applied_by_tool(live: Manifest, desired: Manifest, manager: str) -> Manifest:
    """The object as the tool's next apply would leave it, short of the server's defaults."""
    own = [entry for entry in managers(live) if entry["manager"] == manager and not entry.get("subresource")]
    own += edits_undone_by(manager, live)
    others = [entry for entry in managers(live) if entry not in own]
    if not any(is_applier(entry, manager) for entry in own):
        # A client-side apply removes what it set last time, whoever else owns it, and nothing else.
        with suppress(KeyError, ValueError):
            everything = fields_of(managers(live))
            applied = fieldsets.restrict(everything, json.loads(annotations_of(live)[LAST_APPLIED]))
            return merge(live, desired, ours=applied, theirs=fieldsets.difference(everything, applied))
    return merge(live, desired, ours=fields_of(own), theirs=fields_of(others))


def _tells_flux(live: Manifest, key: str, value: str) -> bool:
    return any(marks.get(_FLUX_PREFIX + key, "").lower() == value for marks in (labels_of(live), annotations_of(live)))


def _argocd_application(live: Manifest) -> str | None:
    """Controllers copy annotations to what they create, so the id counts only if it names this very object."""
    application, _, rest = annotations_of(live).get(_ARGOCD_TRACKING_ID, "").partition(":")
    ref = Ref.of(live)
    # The id of a cluster-scoped object holds its Application's namespace, which may be any.
    place = f"{ref.namespace}/" if ref.namespace else ""
    is_own = rest.startswith(f"{ref.group}/{ref.kind}:{place}") and rest.endswith(f"/{ref.name}")
    return application if is_own else labels_of(live).get("argocd.argoproj.io/instance")
