"""The phases that Flux applies, and the annotations that guide it."""

from collections.abc import Iterator
from dataclasses import replace

from planner.findings import Blocker
from planner.kube.hooks import HELM_HOOK, hook_of, runs_on_install, runs_on_upgrade
from planner.kube.objects import Manifest, Ref, annotations_of
from planner.kube.order import Stage
from planner.kube.retention import runs_once
from planner.reasons import Reason
from planner.render.gitops.marks import must_be_kept, with_metadata, with_release_labels
from planner.render.gitops.phases import applied_in_tiers, waitable_stages, with_hooks
from planner.render.gitops.plain import without_ttl
from planner.render.release import RenderedRelease

_PREFIX = "kustomize.toolkit.fluxcd.io/"
_KEEP = {f"{_PREFIX}prune": "disabled"}
_CREATE_ONLY = {f"{_PREFIX}ssa": "IfNotPresent", **_KEEP}


def flux_stages(release: RenderedRelease) -> list[Stage]:
    """Returns the annotated objects in phases.

    Flux has no hooks and would apply one like any object, so those that an install must not run are left out.
    """
    objects = [manifest for manifest in release.objects if not _is_left_out(manifest)]
    ordinary = waitable_stages(applied_in_tiers(objects), release)
    return [
        replace(stage, objects=tuple(_annotated(manifest, release) for manifest in stage.objects))
        for stage in with_hooks(ordinary, objects)
    ]


def flux_warnings(release: RenderedRelease) -> Iterator[str]:
    for ref in map(Ref.of, filter(_is_left_out, release.objects)):
        yield f"{ref} is left out: it is a hook for a moment that Flux does not have"
    for manifest in release.objects:
        hook = hook_of(manifest)
        if hook and hook.events & {"pre-install", "pre-upgrade", "post-install"} == {"pre-upgrade", "post-install"}:
            yield f"{Ref.of(manifest)} is a post-install hook, so Flux runs it after the workloads on an upgrade too"


def lost_upgrade_hooks(release: RenderedRelease) -> Iterator[Blocker]:
    """Yields a blocker for each Job or Pod, such as a migration, that an upgrade needs and an install must not run."""
    for manifest in filter(_is_left_out, release.objects):
        ref, hook = Ref.of(manifest), hook_of(manifest)
        if hook and runs_once(ref) and runs_on_upgrade(hook):
            event = "pre-install" if "pre-upgrade" in hook.events else "post-install"
            message = (
                f"{ref} is a hook for upgrades only, and Flux cannot tell an upgrade from an install, so it would "
                f"never run. If a first install may run it too, add {event} to its {HELM_HOOK} and to that of the "
                "hooks it needs: they then get their own phase. If not, delete it with a patch, and run it yourself"
            )
            yield Blocker(Reason.HOOK_LEFT_OUT, release.located(ref, message), f"skip-hook:{ref.id}", ref)


def _is_left_out(manifest: Manifest) -> bool:
    hook = hook_of(manifest)
    return hook is not None and not runs_on_install(hook)


def _annotated(manifest: Manifest, release: RenderedRelease) -> Manifest:
    ref, hook = Ref.of(manifest), hook_of(manifest)
    marks = dict(_KEEP) if must_be_kept(manifest, release) else {}
    if ref in release.rules.create_only:
        marks |= _CREATE_ONLY
    if hook and runs_once(ref):
        # A Job or Pod is immutable. With `force`, Flux replaces one that has changed, which runs an upgrade hook again.
        marks |= {f"{_PREFIX}force": "enabled"} if runs_on_upgrade(hook) else _CREATE_ONLY
        manifest = without_ttl(manifest)
    given = annotations_of(manifest)
    return with_metadata(
        with_release_labels(manifest, release), {key: value for key, value in marks.items() if key not in given}
    )
