"""Objects that a slip in a kind or a hook's name would turn into something else, with no sign of it."""

from collections.abc import Iterator, Sequence

from planner.documents.document import Document
from planner.documents.validate import nearest
from planner.errors import Problem
from planner.kube.hooks import ARGOCD_EVENTS, ARGOCD_HOOK, hook_of, words
from planner.kube.objects import Ref, annotations_of
from planner.kube.scope import definitions
from planner.render.bundles.bundle import Bundle


def misspelt_custom_kinds(documents: Sequence[Document], bundles: Sequence[Bundle]) -> Iterator[Problem]:
    """Yields a problem for each kind that differs only in case from one that a bundle or a given CRD defines."""
    defined = {*definitions(document.content for document in documents)}
    defined |= {(bundle.api_version.partition("/")[0], bundle.kind) for bundle in bundles}
    by_lower_case = {(group, kind.lower()): kind for group, kind in sorted(defined)}
    for document in documents:
        ref = Ref.of(document.content)
        if ref[:2] not in defined and (meant := by_lower_case.get((ref.group, ref.kind.lower()))):
            yield Problem(document.locate(("kind",)), f"there is no kind {ref.kind}", f"change it to {meant}")


def unknown_hooks(documents: Sequence[Document]) -> Iterator[Problem]:
    """Yields a problem for each hook type that Argo CD does not have. Such an object would never be applied."""
    for document in documents:
        hook = hook_of(document.content)
        for name in words(annotations_of(document.content)[ARGOCD_HOOK]) if hook and hook.is_argocd else ():
            if name not in ARGOCD_EVENTS:
                meant = nearest(name, ARGOCD_EVENTS) or f"one of {', '.join(ARGOCD_EVENTS)}"
                where = document.locate(("metadata", "annotations", ARGOCD_HOOK))
                yield Problem(where, f"Argo CD has no hook {name!r}", f"change it to {meant}")
