"""Parses and validates a bundle's `bundle.yaml`, and the schemas that it names."""

from collections.abc import Collection, Iterator, Mapping
from itertools import pairwise
from pathlib import Path

from planner.documents.document import Document, KeyPath
from planner.documents.limits import input_error
from planner.documents.parse import parse
from planner.documents.validate import load_schema, validate
from planner.errors import Location, Problem
from planner.render.bundles.versions import is_version, rank
from planner.render.schema import leaves

BUNDLE_FILE = "bundle.yaml"


def parse_description(folder: Path, files: Mapping[str, str]) -> Document:
    file = str(folder / BUNDLE_FILE)
    documents = parse(files[BUNDLE_FILE], file)
    if len(documents) != 1:
        raise input_error(Location(file), f"it has {len(documents)} documents", "write exactly one")
    return documents[0]


def validate_description(
    document: Document, folder: Path, files: Mapping[str, str], built_in_schemas: Collection[str]
) -> list[Problem]:
    """Returns the problems of `bundle.yaml`. It may name one of `built_in_schemas`, as a copy of a bundle does."""
    return validate(document, load_schema("bundle.json")) or [
        *_file_problems(document, folder, files, built_in_schemas),
        *_version_problems(document),
    ]


def _file_problems(
    document: Document, folder: Path, files: Mapping[str, str], built_in_schemas: Collection[str]
) -> Iterator[Problem]:
    content = document.content
    schemas: list[KeyPath] = [("resource", "schema")]
    schemas += [("overrides", index, "schema") for index in range(len(content.get("overrides", ())))]
    for path in (*schemas, *(("templates", index) for index in range(len(content["templates"])))):
        name = document.at(path)
        if path in schemas and name in files:
            yield from _schema_problems(files[name], str(folder / name))
        elif name not in files and not (path in schemas and name in built_in_schemas):
            yield Problem(document.locate(path), f"the bundle has no file {name}", "name a file inside its folder")


def _version_problems(document: Document) -> Iterator[Problem]:
    for index, (older, newer) in enumerate(pairwise(document.content["versions"]), start=1):
        if older.get("track") == newer.get("track") and rank(older["version"]) >= rank(newer["version"]):
            message = f"{newer['version']} is not newer than {older['version']}"
            yield Problem(document.locate(("versions", index)), message, "list each version once, oldest first")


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
