"""A bundle in memory, and the functions that load one. Rendering never reads the bundle's folder again."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TypeVar

from planner.documents.limits import input_error
from planner.documents.package_data import package_folder
from planner.documents.parse import parse
from planner.documents.validate import Schema, load_schema
from planner.errors import InputError, Location
from planner.kube.objects import Manifest
from planner.render.bundles.components import COMPONENT_FILE, Component, Slot, component_folders, component_from
from planner.render.bundles.description import BUNDLE_FILE, parse_description, validate_description
from planner.render.bundles.folder import read_files
from planner.render.bundles.rows import independent_rows, layered_rows
from planner.render.bundles.versions import Version, rank
from planner.render.merge import MergeError
from planner.render.release import Supervisor, Takeover

T = TypeVar("T")


@dataclass(frozen=True, slots=True, kw_only=True)
class OverrideMap:
    """An override ConfigMap that the vendor's operator reads. planner reads it too, and does not apply it."""

    name: str
    schema: str
    lenient: bool = False
    namespaces: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Bundle:
    """What turns one kind of custom resource into manifests. docs/reference/bundle-format.md has the fields."""

    name: str
    description: str
    folder: Path
    built_in: bool
    api_version: str
    kind: str
    schema: str
    namespace: str
    version_fields: tuple[str, ...]
    versions: tuple[Version, ...]  # Empty if the components have them.
    slots: tuple[Slot, ...]
    pins: tuple[str, ...]  # Fields of the resource that suit one version only, such as an image.
    override_keys: Schema  # The keys that it adds to planner's override ConfigMap, each with its schema.
    may_skip: bool  # Whether an upgrade may start below a version's upgradeFrom.
    overrides: tuple[OverrideMap, ...]
    templates: tuple[str, ...]
    driver_containers: tuple[str, ...]
    takeover: Takeover | None
    files: Mapping[str, str]  # Templates, schemas and scripts, by their path in the folder.
    content: Manifest  # All of bundle.yaml.

    def handles(self, manifest: Manifest) -> bool:
        """Returns whether the object has the group and kind of this bundle's custom resource."""
        group = self.api_version.partition("/")[0]
        return manifest["kind"] == self.kind and str(manifest["apiVersion"]).startswith(f"{group}/")

    def names_in(self, slot: Slot) -> list[str]:
        """Returns the names of the components that the slot can hold."""
        return [name for name, folder in component_folders(self.files).items() if slot.holds(folder)]

    def component(self, name: str) -> Component:
        """Reads one component. A run reads only those that it renders, so more of them make it no slower."""
        folder = component_folders(self.files)[name]
        content = parse_description(self.folder, self.files, f"{folder}/{COMPONENT_FILE}").content
        return component_from(folder, content, self.content)

    def components(self) -> list[Component]:
        return [self.component(name) for slot in self.slots for name in self.names_in(slot)]

    def release_versions(self) -> list[Version]:
        """Returns the versions that a release can have: the bundle's own, or those of its first kind of component."""
        if self.versions:
            return list(self.versions)
        rows = (version for name in self.names_in(self.slots[0]) for version in self.component(name).versions)
        return sorted({version.name: version for version in rows}.values(), key=lambda version: rank(version.name))

    def read_schema(self, name: str) -> Schema:
        return parse(self.files[name], self.path(name))[0].content if name in self.files else load_schema(name)

    def path(self, name: str) -> str:
        """Returns the name that error messages give one of the bundle's files."""
        return str(Path(self.name if self.built_in else self.folder) / name) if name in self.files else name

    def run(self, function: Callable[..., T], *arguments: object) -> T:
        """Calls a function that runs this bundle's templates or schemas: in the worker, unless it is built in."""
        if self.built_in:
            return function(*arguments)
        from planner.render.bundles.worker import run_in_worker

        return run_in_worker(str(self.folder), function, *arguments)


@cache
def built_in_bundles() -> tuple[Bundle, ...]:
    """Returns the bundles that come with planner. The tests validate them, so no run spends time on that."""
    folders = sorted(path.parent for path in package_folder("templates").glob(f"*/{BUNDLE_FILE}"))
    return tuple(_bundle(folder, read_files(folder), built_in=True) for folder in folders)


def available_bundles(own: Path | None) -> tuple[Bundle, ...]:
    """Returns the user's own bundle, if any, then the built-in ones. The first that handles a kind is used."""
    return (load_bundle(own), *built_in_bundles()) if own else built_in_bundles()


def load_bundle(folder: Path) -> Bundle:
    """Reads and validates a user's own bundle."""
    try:
        files = read_files(folder)
    except OSError as error:
        raise input_error(
            Location(str(error.filename)), f"cannot read it: {error.strerror}", "check the path"
        ) from None
    if BUNDLE_FILE not in files:
        remedy = "name a bundle's folder; `planner bundles init DIR` makes one"
        raise input_error(Location(str(folder)), f"there is no {BUNDLE_FILE} here", remedy)
    from planner.render.bundles.worker import run_in_worker

    return run_in_worker(str(folder), _checked_bundle, folder, files)


def _checked_bundle(folder: Path, files: Mapping[str, str]) -> Bundle:
    document = parse_description(folder, files)
    built_in_schemas = {path.name for path in package_folder("schemas").iterdir()}
    if problems := validate_description(document, folder, files, built_in_schemas):
        raise InputError(problems)
    try:
        return _bundle(folder, files, built_in=False)
    except MergeError as error:
        raise input_error(document.locate(("versions",)), f"in a version's data, {error}", "change the data") from None


def _bundle(folder: Path, files: Mapping[str, str], *, built_in: bool) -> Bundle:
    content = parse_description(folder, files).content
    resource, rows = content["resource"], content.get("versions", ())
    return Bundle(
        name=content["name"],
        description=content.get("description", ""),
        folder=folder,
        built_in=built_in,
        api_version=resource["apiVersion"],
        kind=resource["kind"],
        schema=resource["schema"],
        namespace=resource.get("namespace", ""),
        version_fields=tuple(resource.get("versionFields", ())),
        versions=tuple(independent_rows(rows, content, {}) if "components" in content else layered_rows(rows)),
        slots=tuple(Slot(**entry) for entry in content.get("components", ())),
        pins=tuple(content.get("pins", ())),
        override_keys=content.get("overrideKeys", {}),
        may_skip=content.get("skippedVersions") == "allow",
        overrides=tuple(
            replace(OverrideMap(**entry), namespaces=tuple(entry.get("namespaces", ())))
            for entry in content.get("overrides", ())
        ),
        templates=tuple(content.get("templates", ())),
        driver_containers=tuple(content.get("driverContainers", ())),
        takeover=_takeover(content["takeover"]) if "takeover" in content else None,
        files=files,
        content=content,
    )


def _takeover(entry: Manifest) -> Takeover:
    return Takeover(
        operators=tuple(entry["operators"]),
        finalizer=entry["finalizer"],
        managers=tuple(entry.get("managers", ())),
        supervisors=tuple(Supervisor(**supervisor) for supervisor in entry.get("supervisors", ())),
    )
