"""What Argo CD's and Flux's annotations have in common."""

from collections.abc import Mapping

from planner.desired import Release
from planner.model import Manifest, Ref
from planner.render.keeping import holds_data, keep_mark

ARGOCD_HOOK = "argocd.argoproj.io/hook"


def must_be_kept(manifest: Manifest, release: Release) -> bool:
    ref = Ref.of(manifest)
    return holds_data(ref) or ref in release.rules.create_only or keep_mark(manifest) is not None


def marked(manifest: Manifest, marks: Mapping[str, str], field: str = "annotations") -> Manifest:
    """A copy with further annotations or labels."""
    if not marks:
        return manifest
    metadata = manifest["metadata"]
    return {**manifest, "metadata": {**metadata, field: {**(metadata.get(field) or {}), **marks}}}
