"""A release's objects for a tool that planner knows nothing of, and that applies all it is given at once."""

from collections.abc import Iterator

from planner.kube.hooks import hook_of, runs_on_install
from planner.kube.objects import Manifest, Ref
from planner.render.gitops.phases import in_apply_order
from planner.render.release import RenderedRelease
from planner.wording import listed


def plain_objects(release: RenderedRelease) -> list[Manifest]:
    """Returns the objects in apply order, with no hook but those that an install runs."""
    return [
        without_ttl(manifest) if hook else manifest
        for manifest in in_apply_order(release)
        if not (hook := hook_of(manifest)) or runs_on_install(hook)
    ]


def plain_warnings(release: RenderedRelease) -> Iterator[str]:
    hooks = {Ref.of(manifest): hook for manifest in release.objects if (hook := hook_of(manifest))}
    for ref in (ref for ref, hook in hooks.items() if not runs_on_install(hook)):
        yield f"{ref} is left out: it is a hook that an install must not run. --for argocd keeps hooks"
    if kept := [str(ref) for ref, hook in hooks.items() if runs_on_install(hook)]:
        yield f"kubectl and Flux apply these hooks along with the other objects: {listed(kept)}"
    for ref in sorted(release.rules.create_only):
        yield f"{ref} is yours to fill in, and each apply of this output resets it. --for argocd or flux spares it"


def without_ttl(hook: Manifest) -> Manifest:
    """Returns a hook with no time to live. Once that had deleted a Job, the next apply would run the Job again."""
    if not isinstance(spec := hook.get("spec"), dict):
        return hook
    return {**hook, "spec": {key: spec[key] for key in spec if key != "ttlSecondsAfterFinished"}}
