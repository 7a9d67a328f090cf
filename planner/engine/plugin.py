"""Renders for Argo CD or kustomize. They hide the warnings of a run that succeeds, so a blocker fails it."""

from collections.abc import Callable

from planner.kube.objects import Manifest
from planner.plan.settings import Settings
from planner.render.gitops.annotate import for_tool, tool_warnings
from planner.render.gitops.call import Call, render_call


def objects_for(call: Call, warn: Callable[[str], None]) -> list[Manifest]:
    """Returns the objects that the caller is to apply. Raises BlockedError for a blocker that it has not accepted."""
    release, settings = render_call(call), Settings(accept=call.accept)
    if blockers := [blocker for blocker in release.blockers if not settings.accepts(blocker.id)]:
        from planner.engine.approval import BlockedError, refusal  # Imported late: planning is slow to import.

        raise BlockedError(refusal(blockers, waiver="accept:"), blockers)
    for warning in (*release.warnings, *tool_warnings(release, call.tool)):
        warn(warning)
    return for_tool(release, call.tool)
