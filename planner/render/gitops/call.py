"""A request to render from Argo CD or kustomize, in one form for both."""

from dataclasses import dataclass, replace

from planner.documents.document import Document
from planner.render.bundles.bundle import available_bundles
from planner.render.facts import Facts
from planner.render.gitops.annotate import Tool
from planner.render.gitops.needed_facts import check_needed_facts
from planner.render.release import RenderedRelease
from planner.render.render import render
from planner.render.request import RenderOptions, read_request


@dataclass(frozen=True, slots=True, kw_only=True)
class Call:
    documents: list[Document]
    options: RenderOptions
    caller: str | None  # The Application's or function's name. It names the release if nothing else does.
    facts: Facts
    for_cluster: str | None
    tool: Tool | None
    accept: tuple[str, ...]  # The ids of blockers to waive.


def render_call(call: Call) -> RenderedRelease:
    """Renders the release that the call asks for."""
    options = call.options
    bundles = available_bundles(options.bundle)
    if not options.release and not any(bundle.handles(given.content) for bundle in bundles for given in call.documents):
        options = replace(options, release=call.caller)
    request = read_request(call.documents, options)
    check_needed_facts(request, call.facts)
    return render(request, call.facts, for_cluster=call.for_cluster)
