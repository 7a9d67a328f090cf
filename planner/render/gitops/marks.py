"""What Argo CD's and Flux's annotations have in common."""

from collections.abc import Mapping

from planner.kube.objects import Manifest, Ref
from planner.kube.pods import is_rolling
from planner.kube.retention import keep_mark, stores_data
from planner.render.release import RenderedRelease

ARGOCD_HOOK = "argocd.argoproj.io/hook"
RELEASE_LABEL = "planner.dev/release"
NAMESPACE_LABEL = "planner.dev/release-namespace"
VERSION_MARK = "planner.dev/version"


def must_be_kept(manifest: Manifest, release: RenderedRelease) -> bool:
    ref = Ref.of(manifest)
    return stores_data(ref) or ref in release.rules.create_only or keep_mark(manifest) is not None


def signed(manifest: Manifest, release: RenderedRelease) -> Manifest:
    """With no record in the cluster, these are how `diff` and `status` find the release's objects."""
    labels = {RELEASE_LABEL: release.name} | ({NAMESPACE_LABEL: release.namespace} if release.namespace else {})
    is_versioned = release.version and is_rolling(Ref.of(manifest))
    return marked(marked(manifest, labels, "labels"), {VERSION_MARK: str(release.version)} if is_versioned else {})


def marked(manifest: Manifest, marks: Mapping[str, str], field: str = "annotations") -> Manifest:
    """A copy with further annotations or labels."""
    if not marks:
        return manifest
    metadata = manifest["metadata"]
    return {**manifest, "metadata": {**metadata, field: {**(metadata.get(field) or {}), **marks}}}
