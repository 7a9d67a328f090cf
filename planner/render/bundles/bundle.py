"""Reads a bundle into memory. Nothing later touches its folder."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import TypeVar

from planner.documents.document import Document, KeyPath
from planner.documents.limits import MIB, refusal
from planner.documents.package_data import package_folder
from planner.documents.parse import parse
from planner.documents.validate import Schema, load_schema, validate
from planner.errors import InputError, Location, Problem
from planner.kube.objects import Manifest
from planner.render.bundles.versions import Version, is_version, rank
from planner.render.merge import MergeError, merge
from planner.render.release import Supervisor, Takeover
from planner.render.schema import leaves

T = TypeVar("T")

BUNDLE_FILE = "bundle.yaml"
MAX_BUNDLE_BYTES = 8 * MIB
MAX_BUNDLE_FILES = 1000


@dataclass(frozen=True, slots=True, kw_only=True)
class OverrideMap:
    """A ConfigMap of the vendor's that is read as settings."""

    name: str
    schema: str
    lenient: bool = False
    namespaces: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Bundle:
    name: str
    description: str
    folder: Path
    built_in: bool
    api_version: str
    kind: str
    schema: str
    namespace: str
    version_fields: tuple[str, ...]
    versions: tuple[Version, ...]
    may_skip: bool
    overrides: tuple[OverrideMap, ...]
    templates: tuple[str, ...]
    driver_containers: tuple[str, ...]
    takeover: Takeover | None
    files: Mapping[str, str]  # Templates and schemas, by their path in the folder.

    def claims(self, manifest: Manifest) -> bool:
        group = self.api_version.partition("/")[0]
        return manifest["kind"] == self.kind and str(manifest["apiVersion"]).startswith(f"{group}/")

    def read_schema(self, name: str) -> Schema:
        return parse(self.files[name], self.path(name))[0].content if name in self.files else load_schema(name)

    def path(self, name: str) -> str:
        """How an error names one of its files."""
        return str(Path(self.name if self.built_in else self.folder) / name) if name in self.files else name

    def run(self, function: Callable[..., T], *arguments: object) -> T:
        """Calls something that executes this bundle's templates or schemas."""
        if self.built_in:
            return function(*arguments)
        from planner.render.bundles.worker import confined

        return confined(str(self.folder), function, *arguments)


@cache
def built_in_bundles() -> tuple[Bundle, ...]:
    """Tests hold these to the format, so that no run pays for checking them."""
    folders = sorted(path.parent for path in package_folder("templates").glob(f"*/{BUNDLE_FILE}"))
    return tuple(_bundle(folder, _read_files(folder), built_in=True) for folder in folders)


def available_bundles(own: Path | None) -> tuple[Bundle, ...]:
    """The user's own comes first, and so wins a kind that both claim."""
    return (load_bundle(own), *built_in_bundles()) if own else built_in_bundles()


def load_bundle(folder: Path) -> Bundle:
    try:
        files = _read_files(folder)
    except OSError as error:
        raise refusal(Location(str(error.filename)), f"cannot read it: {error.strerror}", "check the path") from None
    if BUNDLE_FILE not in files:
        remedy = "name a bundle's folder; `planner bundles init DIR` makes one"
        raise refusal(Location(str(folder)), f"there is no {BUNDLE_FILE} here", remedy)
    from planner.render.bundles.worker import confined

    return confined(str(folder), _checked_bundle, folder, files)


def is_inside(folder: Path, path: Path) -> bool:
    return path.resolve().is_relative_to(folder.resolve())


def _read_files(folder: Path) -> dict[str, str]:
    files: dict[str, str] = {}
    room = MAX_BUNDLE_BYTES
    for path in _candidates(folder):
        where = Location(str(path))
        if not path.is_file() or (path.is_symlink() and not is_inside(folder, path)):
            raise refusal(where, "a bundle may read only plain files in its own folder", "put a copy in its place")
        room -= path.stat().st_size
        if room < 0 or len(files) >= MAX_BUNDLE_FILES:
            message = f"a bundle may have {MAX_BUNDLE_FILES} files and {MAX_BUNDLE_BYTES // MIB} MiB"
            raise refusal(where, message, "give large manifests with -f instead")
        try:
            files[path.relative_to(folder).as_posix()] = path.read_text(encoding="utf-8-sig")
        except UnicodeError:
            raise refusal(where, "this is not UTF-8 text", "save it as UTF-8") from None
    return files


def _candidates(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.name == "examples":
            continue
        if path.suffix in (".j2", ".json", ".yaml", ".yml"):
            yield path
        elif path.is_dir() and not path.is_symlink():
            yield from _candidates(path)


def _description(folder: Path, files: Mapping[str, str]) -> Document:
    file = str(folder / BUNDLE_FILE)
    documents = parse(files[BUNDLE_FILE], file)
    if len(documents) != 1:
        raise refusal(Location(file), f"it holds {len(documents)} documents", "write exactly one")
    return documents[0]


def _checked_bundle(folder: Path, files: Mapping[str, str]) -> Bundle:
    document = _description(folder, files)
    if problems := validate(document, load_schema("bundle.json")) or list(_faults(document, folder, files)):
        raise InputError(problems)
    try:
        return _bundle(folder, files, built_in=False)
    except MergeError as error:
        raise refusal(document.locate(("versions",)), f"in a version's data, {error}", "change the data") from None


def _faults(document: Document, folder: Path, files: Mapping[str, str]) -> Iterator[Problem]:
    content = document.content
    schemas: list[KeyPath] = [("resource", "schema")]
    schemas += [("overrides", index, "schema") for index in range(len(content.get("overrides", ())))]
    for path in (*schemas, *(("templates", index) for index in range(len(content["templates"])))):
        name = document.at(path)
        if name not in files:
            if path in schemas and name in (
                shipped_schema.name for shipped_schema in package_folder("schemas").iterdir()
            ):
                continue  # So that a copy of a built-in bundle works.
            yield Problem(document.locate(path), f"the bundle has no file {name}", "name a file inside its folder")
        elif path in schemas:
            yield from _schema_faults(files[name], str(folder / name))
    for index, (older, newer) in enumerate(pairwise(content["versions"]), start=1):
        if older.get("track") == newer.get("track") and rank(older["version"]) >= rank(newer["version"]):
            message = f"{newer['version']} is not newer than {older['version']}"
            yield Problem(document.locate(("versions", index)), message, "list each version once, oldest first")


def _schema_faults(text: str, file: str) -> Iterator[Problem]:
    from jsonschema import Draft202012Validator, SchemaError

    document = next(iter(parse(text, file)), Document({}, file))
    if not document.content or not isinstance(document.content, dict):
        yield Problem(document.location, "this is not a JSON Schema", "write a mapping, such as 'type: object'")
        return
    try:
        Draft202012Validator.check_schema(document.content)
    except SchemaError as error:
        yield Problem(document.locate(tuple(error.path)), f"invalid schema: {error.message}", "follow draft 2020-12")
    for path, value in leaves(document.content):
        text = str(value)
        if path[-1] in ("$ref", "$dynamicRef") and not _is_defined(document, text):
            message = f"{text!r} is not defined in this file, and a bundle can read no other"
            yield Problem(document.locate(path), message, "put the schema under $defs, and refer to #/$defs/NAME")
        if path[-1] in ("x-since", "x-before") and not (isinstance(value, str) and is_version(text)):
            yield Problem(document.locate(path), f"{path[-1]} is not a version", 'write one in quotes, such as "2.10"')


def _is_defined(schema: Document, reference: str) -> bool:
    return reference.startswith("#/$defs/") and schema.at(reference.split("/")[1:]) is not None


def _bundle(folder: Path, files: Mapping[str, str], *, built_in: bool) -> Bundle:
    content = _description(folder, files).content
    resource = content["resource"]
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
        versions=tuple(_versions(content["versions"])),
        may_skip=content.get("skippedVersions") == "allow",
        overrides=tuple(
            replace(OverrideMap(**entry), namespaces=tuple(entry.get("namespaces", ())))
            for entry in content.get("overrides", ())
        ),
        templates=tuple(content["templates"]),
        driver_containers=tuple(content.get("driverContainers", ())),
        takeover=_takeover(content["takeover"]) if "takeover" in content else None,
        files=files,
    )


def _versions(entries: list[Manifest]) -> Iterator[Version]:
    data: Manifest = {}
    for entry in entries:
        data = merge(data, entry.get("data", {}))
        yield Version(
            name=entry["version"],
            data=data,
            upgrade_from=entry.get("upgradeFrom"),
            downgrade_to=entry.get("downgradeTo"),
            one_way=entry.get("oneWay", False),
            track=entry.get("track", ""),
        )


def _takeover(entry: Manifest) -> Takeover:
    return Takeover(
        operators=tuple(entry["operators"]),
        finalizer=entry["finalizer"],
        managers=tuple(entry.get("managers", ())),
        supervisors=tuple(Supervisor(**supervisor) for supervisor in entry.get("supervisors", ())),
    )
