"""Parses and validates a bundle's `bundle.yaml`, its `component.yaml` files, and the schemas that they name."""

from collections.abc import Collection, Iterator, Mapping
from itertools import pairwise
from pathlib import Path

from planner.documents.document import Document, KeyPath
from planner.documents.limits import input_error
from planner.documents.parse import parse
from planner.documents.validate import load_schema, nearest, validate
from planner.errors import Location, Problem
from planner.render.bundles.components import COMPONENT_FILE, Slot, component_folders
from planner.render.bundles.versions import is_version, rank
from planner.render.overrides import SCHEMA
from planner.render.schema import leaves

BUNDLE_FILE = "bundle.yaml"


def parse_description(folder: Path, files: Mapping[str, str], name: str = BUNDLE_FILE) -> Document:
    file = str(folder / name)
    documents = parse(files[name], file)
    if len(documents) != 1:
        raise input_error(Location(file), f"it has {len(documents)} documents", "write exactly one")
    return documents[0]


def validate_description(
    bundle: Document, folder: Path, files: Mapping[str, str], built_in_schemas: Collection[str]
) -> list[Problem]:
    """Returns the problems of a bundle. It may name one of `built_in_schemas`, as a copy of a bundle does."""
    schema = load_schema("bundle.json")
    if problems := validate(bundle, schema):
        return problems
    names = [name for name in files if name.endswith(f"/{COMPONENT_FILE}") and "components" in bundle.content]
    components = {name.rpartition("/")[0]: parse_description(folder, files, name) for name in names}
    for component in components.values():
        problems += validate(component, {"$defs": schema["$defs"], "$ref": "#/$defs/component"})
    if problems:
        return problems
    for home, document in {"": bundle, **components}.items():
        problems += _file_problems(document, home, folder, files, () if home else built_in_schemas)
        problems += _version_problems(document, bundle)
    return [*problems, *_key_problems(bundle), *_component_problems(bundle, components, component_folders(names))]


def _file_problems(
    document: Document, home: str, folder: Path, files: Mapping[str, str], built_in_schemas: Collection[str]
) -> Iterator[Problem]:
    content = document.content
    schemas: list[KeyPath] = [("schema",)] * ("schema" in content) if home else [("resource", "schema")]
    schemas += [("overrides", index, "schema") for index in range(len(content.get("overrides", ())))]
    for path in (*schemas, *(("templates", index) for index in range(len(content.get("templates", ()))))):
        name = f"{home}/{document.at(path)}" if home else document.at(path)
        if path in schemas and name in files:
            yield from _schema_problems(files[name], str(folder / name))
        elif name not in files and not (path in schemas and name in built_in_schemas):
            yield Problem(document.locate(path), f"the bundle has no file {name}", "name a file inside its folder")


def _version_problems(document: Document, bundle: Document) -> Iterator[Problem]:
    rows = document.content.get("versions", ())
    for index, (older, newer) in enumerate(pairwise(rows), start=1):
        if older.get("track") == newer.get("track") and rank(older["version"]) >= rank(newer["version"]):
            message = f"{newer['version']} is not newer than {older['version']}"
            yield Problem(document.locate(("versions", index)), message, "list each version once, oldest first")
    releases = bundle.content.get("releases", {})
    features = {*bundle.content.get("features", ()), *document.content.get("features", ())}
    for path, name in leaves({key: document.content.get(key, {}) for key in ("versions", "releases")}):
        if path[2:3] == ("features",):
            yield from _undeclared(document, path, "feature", str(name), features)
        elif path[2:] == ("release",):
            yield from _undeclared(document, path, "release", str(name), releases)


def _undeclared(document: Document, path: KeyPath, noun: str, name: str, known: Collection[str]) -> Iterator[Problem]:
    if name not in known:
        remedy = f"did you mean {meant}?" if (meant := nearest(name, known)) else f"add it to the bundle's {noun}s"
        yield Problem(document.locate(path), f"there is no {noun} {name}", remedy)


def _key_problems(bundle: Document) -> Iterator[Problem]:
    for key in bundle.content.get("overrideKeys", {}).keys() & load_schema(SCHEMA)["properties"].keys():
        yield Problem(bundle.locate(("overrideKeys", key)), f"{key} is one of planner's own keys", "rename it")


def _component_problems(
    bundle: Document, components: Mapping[str, Document], by_name: Mapping[str, str]
) -> Iterator[Problem]:
    slots = [Slot(**entry) for entry in bundle.content.get("components", ())]
    for index, slot in enumerate(slots):
        if not any(map(slot.holds, components)):
            problem = f"there is no {slot.folder}/{'NAME/' * bool(slot.name)}{COMPONENT_FILE}"
            yield Problem(bundle.locate(("components", index)), problem, "add it, or correct the folder")
    required = {name for component in components.values() for name in component.content.get("requires", ())}
    for folder, component in components.items():
        name = folder.rpartition("/")[2]
        if by_name[name] != folder:
            yield Problem(component.location, "another component's folder has this name", "rename one of the two")
        elif name not in required and not any(slot.holds(folder) for slot in slots):
            yield Problem(component.location, "no resource can ask for this", f"add its folder to {BUNDLE_FILE}")
        for path, other in leaves({key: component.content.get(key, []) for key in ("extends", "requires")}):
            yield from _undeclared(component, path, "component", str(other), by_name)
    if not any("versions" in document.content for document in (bundle, *components.values())):
        yield Problem(bundle.location, "the bundle has no versions", "list them here, or in a component")


def _schema_problems(text: str, file: str) -> Iterator[Problem]:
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
