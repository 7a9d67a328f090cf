"""The labels and annotations that objects get for both Argo CD and Flux."""

from collections.abc import Iterable, Mapping

from planner.kube.objects import Manifest, Ref, annotations_of
from planner.kube.pods import is_rolling
from planner.kube.retention import keep_mark, why_holds_data
from planner.render.release import RenderedRelease

RELEASE_LABEL = "planner.dev/release"
NAMESPACE_LABEL = "planner.dev/release-namespace"
VERSION_MARK = "planner.dev/version"


def must_be_kept(manifest: Manifest, release: RenderedRelease) -> bool:
    """Returns whether the tool must never prune the object."""
    return bool(why_holds_data(manifest) or keep_mark(manifest)) or Ref.of(manifest) in release.rules.create_only


def with_release_labels(manifest: Manifest, release: RenderedRelease) -> Manifest:
    """Returns the object labelled with its release and, if it is a workload, annotated with the version.

    Argo CD and Flux leave no release record, so `diff` and `status` find the release's objects by these.
    """
    labels = {RELEASE_LABEL: release.name} | ({NAMESPACE_LABEL: release.namespace} if release.namespace else {})
    is_versioned = release.version and is_rolling(Ref.of(manifest))
    return with_metadata(
        with_metadata(manifest, labels, "labels"), {VERSION_MARK: str(release.version)} if is_versioned else {}
    )


def marked_version(objects: Iterable[Manifest]) -> str | None:
    """Returns the version that `with_release_labels` has put on these objects, if it has."""
    return next(filter(None, (annotations_of(manifest).get(VERSION_MARK) for manifest in objects)), None)


def with_metadata(manifest: Manifest, marks: Mapping[str, str], field: str = "annotations") -> Manifest:
    """Returns a copy with further annotations or labels."""
    if not marks:
        return manifest
    metadata = manifest["metadata"]
    return {**manifest, "metadata": {**metadata, field: {**(metadata.get(field) or {}), **marks}}}
