"""Renders into a folder that a GitOps tool applies. The folder's earlier output stands in for the live objects."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from planner.engine.generated import earlier_in, render_keeping
from planner.engine.inputs import Inputs, facts_in
from planner.findings import Blocker
from planner.kube.node_rollout import by_daemonset
from planner.plan.settings import Settings
from planner.reasons import Reason
from planner.render.facts import Facts, observe
from planner.render.gitops.annotate import Tool, tool_blockers, tool_warnings
from planner.render.gitops.flux_layout import FluxSettings
from planner.render.gitops.folder import OutputFolder
from planner.render.gitops.marks import marked_version
from planner.render.gitops.needed_facts import check_needed_facts
from planner.render.gitops.out_dir import Draft, check_apart, describe, draft_for
from planner.render.gitops.previous_needs import with_previous_needs
from planner.render.release import RenderedRelease
from planner.render.render import render
from planner.render.request import RenderRequest, by_scoped_ref

# The plan's other warnings are about a run of planner's own, or say only that there is no cluster.
_WARNINGS_FOR_ANY_TOOL = (Reason.CRD_STOPS_SERVING, Reason.PODS_NOT_RESTARTED, Reason.RETAINED)


@dataclass(frozen=True, slots=True, kw_only=True)
class FolderOptions:
    root: Path
    tool: Tool | None
    flux: FluxSettings
    facts_file: Path | None = None
    for_cluster: str | None = None
    accept: tuple[str, ...] = ()
    include_secrets: bool = False
    check: bool = False  # Nothing is written, so a blocker is only a warning.


def render_folder(inputs: Inputs, options: FolderOptions, warn: Callable[[str], None]) -> list[str]:
    """Brings the folder up to date, and returns a line for each file that was not. Raises BlockedError first."""
    paths = [file for file in inputs.paths if file != "-"]
    check_apart(options.root, paths)
    sources, facts = inputs.read_to_print(), facts_in(options.facts_file)
    # A chart is rendered as an install, as in Argo CD, since the folder must also serve a new cluster.
    request = sources.request(inputs.options, facts)
    check_needed_facts(request, facts)
    folder = OutputFolder(options.root, request.name, request.namespace)
    facts, settings = _with_earlier_output(facts, request, folder), Settings(accept=options.accept)
    earlier = earlier_in(request, folder.objects if request.chart else ())
    release = render_keeping(request, earlier, settings, partial(render, facts=facts, for_cluster=options.for_cluster))
    release = replace(release, blockers=(*release.blockers, *tool_blockers(release, options.tool)))
    if options.tool != "argocd" and by_daemonset(release.objects):  # Argo CD is told to prune last.
        release = with_previous_needs(release, folder.objects)
    draft = draft_for(folder, release, options.tool, options.flux, paths)
    blockers, warnings = _review(release, draft, folder, settings)
    blockers += () if options.include_secrets else _plain_secrets(draft, folder)
    for warning in (*release.warnings, *tool_warnings(release, options.tool)):
        warn(warning)
    if blockers and not options.check:
        from planner.engine.approval import BlockedError, refusal  # Imported late, as the plan is.

        raise BlockedError(refusal(blockers), blockers)
    for warning in (*draft.warnings, *warnings, *(f"a render would be refused: {b.message}" for b in blockers)):
        warn(warning)
    if not options.check:
        folder.write(draft.changes)
    return describe(draft.changes, folder, done=not options.check)


def _with_earlier_output(facts: Facts, request: RenderRequest, folder: OutputFolder) -> Facts:
    """Returns the facts with the folder's objects as what is installed. A facts file may be many renders old."""
    if request.bundle_input is None or not folder.objects:
        return facts
    installed = observe(request.bundle_input, by_scoped_ref(folder.objects), frozenset(), None)
    return replace(facts, installed=installed, recorded_version=marked_version(folder.objects))


def _review(
    release: RenderedRelease, draft: Draft, folder: OutputFolder, settings: Settings
) -> tuple[list[Blocker], list[str]]:
    """Returns the blockers that are not accepted, and the warnings. A folder that is up to date has neither."""
    if not (draft.changes.writes or draft.changes.stale):
        return [], []
    if not folder.objects:
        return [blocker for blocker in release.blockers if not settings.accepts(blocker.id)], []
    from planner.engine.folder_plan import folder_plan  # Imported late: planning is slow to import.

    plan = folder_plan(release, draft, folder, settings)
    return list(plan.blockers), [notice.message for notice in plan.warnings if notice.reason in _WARNINGS_FOR_ANY_TOOL]


def _plain_secrets(draft: Draft, folder: OutputFolder) -> Iterator[Blocker]:
    for path in draft.changes.private:
        yield Blocker(
            Reason.PLAIN_SECRET,
            f"{folder.root / path} would hold a Secret's value, unencrypted. Leave the Secret out of the input or "
            "encrypt it with SOPS; for a folder that stays out of Git, pass --include-secrets",
        )
