"""Plans the change from an output folder's earlier objects to its new ones, for the tool that applies the folder."""

from collections.abc import Iterator
from dataclasses import replace

from planner.engine.offline import plan_against
from planner.findings import Blocker
from planner.kube.objects import Manifest, labels_of
from planner.kube.pods import is_daemonset
from planner.kube.retention import keep_mark, why_holds_data
from planner.kube.strategy import is_on_delete
from planner.plan.plan import Plan
from planner.plan.rollouts import asks_for_draining, changes_template
from planner.plan.settings import Settings
from planner.reasons import Reason
from planner.render.gitops.folder import OutputFolder
from planner.render.gitops.marks import RELEASE_LABEL, marked_version
from planner.render.gitops.out_dir import Draft
from planner.render.release import RenderedRelease
from planner.render.request import by_scoped_ref


def folder_plan(release: RenderedRelease, draft: Draft, folder: OutputFolder, settings: Settings) -> Plan:
    """Returns the plan that `apply` would make, with the blockers that only another tool needs."""
    version = marked_version(folder.objects)
    old = RenderedRelease(
        name=release.name,
        namespace=release.namespace,
        objects=tuple(map(_unsigned, folder.objects)),
        # The folder does not name its bundle, but only a bundle's workloads have a version.
        bundle=release.bundle or (version and f"version {version}"),
        version=version,
        rules=release.rules,
    )
    plan = plan_against(replace(release, objects=tuple(map(_unsigned, draft.objects))), old, str(folder.root), settings)
    return plan.with_findings([*_unmarked_removals(plan, old), *_broken_mounts(plan)])


def _unsigned(manifest: Manifest) -> Manifest:
    """Returns the object without the label from which a plan would conclude that it is another tool's to change."""
    labels = {key: value for key, value in labels_of(manifest).items() if key != RELEASE_LABEL}
    return {**manifest, "metadata": {**manifest["metadata"], "labels": labels}}


def _unmarked_removals(plan: Plan, old: RenderedRelease) -> Iterator[Blocker]:
    """Yields a blocker for each object that `apply` would keep, and that the tool would prune for want of a mark."""
    staying, retained = by_scoped_ref(plan.release.objects), set(plan.retained)
    for ref, manifest in by_scoped_ref(old.objects).items():
        if ref not in staying and not keep_mark(manifest) and (ref in retained or why_holds_data(manifest)):
            yield Blocker(
                Reason.IN_USE,
                f"{ref} leaves the folder, so the tool that applies it may delete what `planner apply` would keep. "
                "To keep it, first render and sync it with the tool's annotation against pruning",
                f"delete:{ref.id}",
                ref,
            )


def _broken_mounts(plan: Plan) -> Iterator[Blocker]:
    """Yields a blocker for each plugin that `apply` would drain nodes for, and that its controller would just roll."""
    for comparison in plan.diff.changing:
        ref, desired = comparison.ref, comparison.desired
        is_rolled = is_daemonset(ref) and changes_template(comparison) and not is_on_delete(desired)
        if is_rolled and asks_for_draining(desired, plan.release.rules):
            message = (
                f"restarting the pods of {ref} breaks their mounts, and only `planner apply` drains each node first. "
                "Give it the strategy OnDelete, and replace its pods on drained nodes"
            )
            yield Blocker(Reason.BREAKS_MOUNTS, message, f"breaks-mounts:{ref.id}", ref)
