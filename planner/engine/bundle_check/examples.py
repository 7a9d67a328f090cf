"""Reads a bundle's examples, and renders one as a cluster would have it: on a first install, or in an upgrade."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from planner.documents.document import Document
from planner.documents.limits import input_error
from planner.errors import Location
from planner.health.verdict import Health
from planner.kube.objects import Manifest, Ref
from planner.render.bundles.bundle import Bundle
from planner.render.bundles.cr_status import vendor_status
from planner.render.bundles.folder import is_inside
from planner.render.bundles.render import Source, sources_of
from planner.render.cluster_settings import OPENSHIFT_CONFIG, SYSTEM_NAMESPACE
from planner.render.facts import Facts, derive_facts
from planner.render.release import RenderedRelease
from planner.render.render import render
from planner.render.request import RenderOptions, RenderRequest, read_request
from planner.render.sources.files import read_paths

PLAIN = frozenset({"v1"})
OPENSHIFT = frozenset({"v1", OPENSHIFT_CONFIG, "security.openshift.io/v1"})
_SYSTEM: dict[Ref, Manifest] = {SYSTEM_NAMESPACE.ref: {"metadata": {"uid": "00000000-0000-0000-0000-000000000000"}}}


@dataclass(frozen=True, slots=True)
class Example:
    resource: Document
    others: Sequence[Document]  # The rest of its folder, such as Secrets and overrides.

    def request(self, bundle: Bundle, version: str | None = None) -> RenderRequest:
        options = RenderOptions(bundle=bundle.folder, default_namespace="default", version=version)
        return read_request([self.resource, *self.others], options)


@dataclass(frozen=True, slots=True)
class Rendering:
    request: RenderRequest
    facts: Facts
    release: RenderedRelease

    def sources(self) -> dict[Ref, Source]:
        """Returns where each of the templates' objects comes from. It renders them again, so ask only to report."""
        assert self.request.bundle_input
        return sources_of(self.request, self.request.bundle_input, self.facts)

    def try_the_rest(self) -> None:
        """Runs the templates that only a target cluster or a status reaches."""
        for target in self.release.targets:
            render(self.request, self.facts, for_cluster=target.id)
        for state in Health:
            vendor_status(
                self.request,
                self.release,
                self.facts,
                state=state,
                message="",
                applied=self.release.version,
                live={},
                previous={},
                now="2000-01-01T00:00:00Z",
            )


def examples_of(bundle: Bundle) -> Iterator[Example]:
    """Yields each custom resource under examples/."""
    root = bundle.folder / "examples"
    files = sorted(path for path in root.rglob("*") if path.suffix in (".json", ".yaml", ".yml"))
    for path in files:
        if not is_inside(bundle.folder, path) or not path.is_file():
            raise input_error(Location(str(path)), "an example must be a plain file in the bundle", "put a copy here")
    found = False
    for folder in dict.fromkeys(path.parent for path in files):
        documents = read_paths([str(path) for path in files if path.parent == folder])
        others = [document for document in documents if not bundle.handles(document.content)]
        for resource in (document for document in documents if bundle.handles(document.content)):
            found = True
            yield Example(resource, others)
    if not found:
        raise input_error(Location(str(root)), f"there is no {bundle.kind} to render", "add one that users can copy")


def name_of_example(bundle: Bundle, example: Example) -> str:
    return Path(example.resource.file).relative_to(bundle.folder).as_posix()


def rendering(
    request: RenderRequest, installed: RenderedRelease | None = None, api_versions: frozenset[str] = PLAIN
) -> Rendering:
    facts = derive_facts(
        request,
        server_version={"gitVersion": "v1.34.0"},
        api_versions=api_versions,
        found=_SYSTEM | {Ref.of(each): each for each in (installed.objects if installed else ())},
        unreadable=frozenset(),
        recorded_version=installed.version if installed else None,
    )
    return Rendering(request, facts, render(request, facts))
