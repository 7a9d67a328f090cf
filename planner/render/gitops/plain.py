"""A release's objects for a tool that planner knows nothing of, and that applies all it is given at once."""

from collections.abc import Iterable, Iterator

from planner.findings import Notice
from planner.kube.hooks import hook_of, runs_on_install, runs_on_upgrade
from planner.kube.objects import Manifest, Ref
from planner.kube.retention import runs_once
from planner.reasons import Reason
from planner.render.gitops.layout import file_name
from planner.render.gitops.phases import in_apply_order
from planner.render.release import RenderedRelease
from planner.wording import listed

_MUTABLE_IN_A_JOB = ("activeDeadlineSeconds", "backoffLimit", "parallelism", "suspend", "ttlSecondsAfterFinished")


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


def over_earlier_hooks(
    objects: Iterable[Manifest], earlier: Iterable[Manifest], release: RenderedRelease
) -> tuple[list[Manifest], list[Notice]]:
    """Returns the objects to write over a folder's earlier ones, and a warning for each Job or Pod hook that changes.

    Those are immutable, and to replace one is to run it again. So one that no upgrade runs keeps its earlier spec.
    """
    had = {Ref.of(manifest): manifest for manifest in earlier}
    written, notices = [], []
    for manifest in objects:
        ref, hook = Ref.of(manifest), hook_of(manifest)
        if not (hook and runs_once(ref) and ref in had and _fixed_part(had[ref]) != _fixed_part(manifest)):
            written.append(manifest)
        elif runs_on_upgrade(hook):
            written.append(manifest)
            where = f" -n {ref.namespace}" if ref.namespace else ""
            message = (
                f"{ref} is a hook that has changed, and cannot be updated in place. Delete it before the folder is "
                f"applied, and it runs again: kubectl delete {ref.kind.lower()} {ref.name}{where} --ignore-not-found"
            )
            notices.append(Notice(Reason.REPLACEMENT, message))
        else:
            written.append(without_ttl({**manifest, "spec": had[ref].get("spec")}))
            message = (
                f"{ref} keeps its earlier spec: only an install runs this hook, and replacing it would run it again. "
                f"If no cluster has it yet, delete {file_name(ref, release)} from the folder and render again"
            )
            notices.append(Notice(Reason.INPUT, message))
    return written, notices


def _fixed_part(manifest: Manifest) -> object:
    spec = manifest.get("spec")
    return {key: spec[key] for key in spec if key not in _MUTABLE_IN_A_JOB} if isinstance(spec, dict) else spec


def without_ttl(hook: Manifest) -> Manifest:
    """Returns a hook with no time to live. Once that had deleted a Job, the next apply would run the Job again."""
    if not isinstance(spec := hook.get("spec"), dict):
        return hook
    return {**hook, "spec": {key: spec[key] for key in spec if key != "ttlSecondsAfterFinished"}}
