"""The work behind `planner bundles init` and `planner bundles check`."""

import re
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from planner.documents.document import Document
from planner.documents.limits import input_error
from planner.documents.package_data import package_folder
from planner.documents.write import to_yaml
from planner.errors import InputError, Location, PlannerError, Problem
from planner.health.verdict import Health
from planner.render.bundles.bundle import Bundle, load_bundle
from planner.render.bundles.cr_status import vendor_status
from planner.render.bundles.description import BUNDLE_FILE
from planner.render.bundles.folder import is_inside
from planner.render.bundles.templates import check_syntax
from planner.render.cluster_settings import OPENSHIFT_CONFIG, SYSTEM_NAMESPACE
from planner.render.facts import derive_facts
from planner.render.render import render
from planner.render.request import RenderOptions, RenderRequest, read_request
from planner.render.sources.files import read_paths

# The API versions of an OpenShift cluster and of a plain one.
_CLUSTERS = (frozenset({"v1", OPENSHIFT_CONFIG, "security.openshift.io/v1"}), frozenset({"v1"}))


@dataclass(frozen=True, slots=True)
class BundleCheck:
    """The result of checking a bundle that has no errors."""

    bundle: str
    objects: dict[str, int]  # By version: the most objects that an example gave.
    untried: dict[str, str]  # By version: why no example could be rendered.


def start_bundle(folder: Path) -> list[Path]:
    """Copies the starter bundle into a new folder, and returns the files that it wrote."""
    try:
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise PlannerError(f"{folder} exists, and is not an empty folder", remedy="name a new one")
        starter = package_folder("templates") / "starters" / "csi-driver"
        written = []
        for source in sorted(path for path in starter.rglob("*") if path.is_file()):
            written.append(folder / source.relative_to(starter))
            written[-1].parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, written[-1])
        name = re.sub("[^a-z0-9]+", "-", folder.resolve().name.lower())[:63].strip("-")
        description = folder / BUNDLE_FILE
        text = description.read_text("utf-8").replace("name: my-driver\n", to_yaml({"name": name or "my-driver"}))
        description.write_text(text, "utf-8")
    except OSError as error:
        raise PlannerError(f"cannot write {error.filename}: {error.strerror}", remedy="name another folder") from None
    return written


def check_bundle(folder: Path) -> BundleCheck:
    """Compiles every template, then renders each example at every version that it suits."""
    bundle = load_bundle(folder)
    bundle.run(check_syntax, bundle)
    objects: dict[str, int] = {}
    untried: dict[str, str] = {}
    problems: dict[Problem, None] = {}
    for documents in _examples(bundle):
        options = RenderOptions(bundle=folder, default_namespace="default")
        examples = {document.file for document in documents} | {"--version"}
        for version in (None, *(version.name for version in bundle.versions)):
            try:
                name, count = _render_first_install(read_request(documents, replace(options, version=version)))
                objects[name] = max(count, objects.get(name, 0))
            except InputError as error:
                # An example may be invalid for another version. An error in a template counts at any version.
                if version and all(problem.location.file in examples for problem in error.problems):
                    untried.setdefault(version, error.problems[0].message)
                else:
                    problems |= dict.fromkeys(error.problems)
    if problems:
        raise InputError(problems)
    return BundleCheck(
        bundle.name,
        {version.name: objects[version.name] for version in bundle.versions if version.name in objects},
        {name: reason for name, reason in untried.items() if name not in objects},
    )


def _examples(bundle: Bundle) -> Iterator[Sequence[Document]]:
    """Yields each custom resource under examples/, with the other documents of its folder."""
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
            yield [resource, *others]
    if not found:
        raise input_error(Location(str(root)), f"there is no {bundle.kind} to render", "add one that users can copy")


def _render_first_install(request: RenderRequest) -> tuple[str, int]:
    """Runs every template of a first install on both kinds of cluster. Returns the version and the object count."""
    for api_versions in _CLUSTERS:
        facts = derive_facts(
            request,
            server_version={"gitVersion": "v1.34.0"},
            api_versions=api_versions,
            found={SYSTEM_NAMESPACE.ref: {"metadata": {"uid": "00000000-0000-0000-0000-000000000000"}}},
            unreadable=frozenset(),
            recorded_version=None,
        )
        release = render(request, facts)
    for target in release.targets:
        render(request, facts, for_cluster=target.id)
    for state in Health:
        vendor_status(
            request,
            release,
            facts,
            state=state,
            message="",
            applied=release.version,
            live={},
            previous={},
            now="2000-01-01T00:00:00Z",
        )
    return str(release.version), len(release.objects)
