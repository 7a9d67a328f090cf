"""A release's objects as the tool that applies them receives them."""

from collections.abc import Iterator
from typing import Literal

from planner.errors import PlannerError
from planner.kube.objects import Manifest
from planner.render.gitops.argocd import argocd_objects, argocd_warnings
from planner.render.gitops.flux import flux_stages, flux_warnings
from planner.render.gitops.phases import in_apply_order
from planner.render.release import RenderedRelease

Tool = Literal["argocd", "flux"]
TOOLS: tuple[Tool, ...] = ("argocd", "flux")


def for_tool(release: RenderedRelease, tool: Tool | None) -> list[Manifest]:
    """Returns the objects in apply order, with the tool's annotations. With no tool, they are unchanged."""
    if tool == "argocd":
        objects = argocd_objects(release)
    elif tool == "flux":
        objects = [manifest for stage in flux_stages(release) for manifest in stage.objects]
    else:
        objects = in_apply_order(release)
    if not objects:
        raise PlannerError(
            "there is nothing to render, and empty output could make a GitOps tool delete everything",
            remedy="check that the input has a custom resource or manifests",
        )
    return objects


def tool_warnings(release: RenderedRelease, tool: Tool | None) -> Iterator[str]:
    """Yields a warning for each thing that `planner apply` would handle and this tool does not."""
    if tool is None:
        return
    yield from argocd_warnings(release) if tool == "argocd" else flux_warnings(release)
    for ref in sorted(release.rules.drain):
        yield f"restarting the pods of {ref} breaks their mounts, and only `planner apply` waits for drained nodes"
