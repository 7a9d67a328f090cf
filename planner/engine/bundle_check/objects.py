"""Finds rendered objects that an API server would refuse, or that an upgrade would have to delete and create again."""

from collections.abc import Iterator

from planner.cluster.models import misfits
from planner.diff.estimate import with_shared_defaults
from planner.diff.immutable import immutable_changes
from planner.diff.refusals import refusals
from planner.documents.write import to_json
from planner.engine.bundle_check.examples import Rendering
from planner.errors import Location, Problem
from planner.kube.hooks import hook_of
from planner.kube.objects import Manifest, Ref, dig
from planner.kube.pods import containers, is_rolling
from planner.kube.versions import NEWEST
from planner.render.bundles.description import BUNDLE_FILE
from planner.render.release import RenderedRelease
from planner.wording import listed


class ObjectChecker:
    """Most objects are the same in many versions, so it looks at each only once, and reports each fault once."""

    def __init__(self) -> None:
        self._seen: set[str] = set()
        self._reported: set[tuple[Ref, str]] = set()

    def invalid(self, rendered: Rendering) -> Iterator[Problem]:
        for manifest in rendered.release.objects:
            if (text := to_json(manifest)) not in self._seen:
                self._seen.add(text)
                ref = Ref.of(manifest)
                for fault in list(misfits(manifest)) or (
                    *refusals(None, manifest, None, {}),
                    *_in_a_workload(manifest),
                ):
                    if self._is_new(ref, fault):
                        message = f"at {rendered.release.version}, {ref} is invalid: {fault}"
                        yield Problem(_origin(rendered, ref), message, "correct the template")

    def replaced(self, installed: RenderedRelease, rendered: Rendering) -> Iterator[Problem]:
        before = {Ref.of(each): each for each in installed.objects if not hook_of(each)}
        for manifest in rendered.release.objects:
            ref = Ref.of(manifest)
            if before.get(ref, manifest) == manifest or ref in rendered.release.rules.create_only:
                continue
            paths = listed(list(immutable_changes(*with_shared_defaults(before[ref], manifest), NEWEST)))
            source = rendered.sources().get(ref) if paths else None
            if paths and not (source and source.marks.get("mayBeReplaced")) and self._is_new(ref, paths):
                yield Problem(
                    _origin(rendered, ref),
                    f"the upgrade from {installed.version} to {rendered.release.version} changes {paths} of {ref}, "
                    "which is immutable, so the object would be deleted and created again",
                    "keep the field as it was; if this is meant, give the object `planner: {mayBeReplaced: true}`",
                )

    def _is_new(self, ref: Ref, fault: str) -> bool:
        is_new = (ref, fault) not in self._reported
        self._reported.add((ref, fault))
        return is_new


def _origin(rendered: Rendering, ref: Ref) -> Location:
    if source := rendered.sources().get(ref):
        return source.origin
    assert rendered.request.bundle_input
    given = (each.location for each in rendered.request.documents if Ref.of(each.content) == ref)
    return next(given, Location(rendered.request.bundle_input.bundle.path(BUNDLE_FILE)))


def _in_a_workload(manifest: Manifest) -> Iterator[str]:
    """Yields the slips that are easy to make in a template, and that no model knows of."""
    if not is_rolling(Ref.of(manifest)):
        return
    spec = manifest.get("spec", {})
    labels = dig(spec, "template", "metadata", "labels", default={})
    if not dig(spec, "selector", "matchLabels", default={}).items() <= labels.items():
        yield "its selector does not match its pods' labels"
    volumes = {each["name"] for each in dig(spec, "template", "spec", "volumes", default=())}
    volumes |= {dig(each, "metadata", "name") for each in spec.get("volumeClaimTemplates", ())}
    for container in containers(manifest):
        if not container.get("image"):
            yield f"the container {container['name']} has no image"
        for mount in container.get("volumeMounts", ()):
            if mount["name"] not in volumes:
                yield f"the container {container['name']} mounts {mount['name']}, which is not among the volumes"
