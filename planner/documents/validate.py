"""Checks a document against a JSON Schema, and says what is wrong in plain words. No message quotes a value."""

import difflib
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

from planner.documents.document import Document, KeyPath, path_text
from planner.documents.package_data import package_folder
from planner.documents.parse import parse
from planner.errors import Problem

if TYPE_CHECKING:
    from jsonschema import ValidationError

Schema = Mapping[str, Any]

_TYPES = {
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "object": "a mapping",
    "array": "a list",
    "null": "empty",
}
_REQUIREMENTS = {
    "minimum": "be at least {}",
    "maximum": "be at most {}",
    "exclusiveMinimum": "be more than {}",
    "exclusiveMaximum": "be less than {}",
    "multipleOf": "be a multiple of {}",
    "minLength": "have a length of at least {}",
    "maxLength": "have a length of at most {}",
    "minItems": "list at least {}",
    "maxItems": "list at most {}",
    "minProperties": "set at least {} of its keys",
    "maxProperties": "set at most {} of its keys",
    "uniqueItems": "list nothing twice",
    "pattern": "match the pattern {}",
}
_MOST_CHOICES_LISTED = 12


@cache
def load_schema(name: str) -> dict[str, Any]:
    """Returns planner's own schema `schemas/<name>`. Callers share the value, so they must not change it."""
    path = package_folder("schemas") / name
    data = path.read_bytes()
    return dict(json.loads(data) if path.suffix == ".json" else parse(data, str(path))[0].content)


def nearest(word: str, choices: Iterable[str]) -> str | None:
    """Returns the choice that the word is most likely a typo of, or None if none is close."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    matches = difflib.get_close_matches(word[:200].lower(), by_lower_case, n=1, cutoff=0.7)
    return by_lower_case[matches[0]] if matches else None


def validate(document: Document, schema: Schema, *, path: KeyPath = ()) -> list[Problem]:
    """Returns every way in which the value at `path` breaks the schema, sorted by line.

    A subschema's `x-remedy` replaces the remedy that planner would give.
    """
    found = violations(document.at(path), schema, tuple(path))
    problems = {Problem(document.locate(where), message, remedy): None for where, message, remedy in found}
    return sorted(problems, key=lambda problem: (problem.location.line or 0, problem.message))


def violations(value: Any, schema: Schema, path: KeyPath = ()) -> Iterator[tuple[KeyPath, str, str]]:
    """Yields the place, the message and the remedy of each. `path` is where the value is in its document."""
    from jsonschema.validators import Draft202012Validator, validator_for
    from referencing import Registry

    # With a registry of our own, a `$ref` to a URL is never fetched.
    validator = validator_for(schema, default=Draft202012Validator)(schema, registry=Registry())
    for error in validator.iter_errors(value):
        yield from _explain(error, path)


def _explain(error: "ValidationError", base: KeyPath) -> Iterator[tuple[KeyPath, str, str]]:
    path = (*base, *error.absolute_path)
    schema = error.schema if isinstance(error.schema, dict) else {}
    own_remedy = schema.get("x-remedy")
    if error.validator == "additionalProperties":
        yield from _unknown_keys(error.instance, schema, path)
    elif error.validator == "required":
        yield from _missing_keys(error.instance, schema, path)
    elif not own_remedy and (causes := _errors_of_closest_branch(error)):
        for cause in causes:
            yield from _explain(cause, base)
    else:
        requirement, remedy = _requirement(error)
        if "propertyNames" in error.absolute_schema_path and isinstance(error.instance, str):
            path = (*path, error.instance)
            yield path, f"the key {path_text(path)} must {requirement}", own_remedy or remedy
        else:
            yield path, f"{path_text(path) or 'the document'} must {requirement}", own_remedy or remedy


def _undeclared_keys(mapping: Any, schema: Schema) -> list[str]:
    known, patterns = schema.get("properties", {}), schema.get("patternProperties", {})
    return [key for key in mapping if key not in known and not any(re.search(pattern, key) for pattern in patterns)]


def _unknown_keys(mapping: Any, schema: Schema, path: KeyPath) -> Iterator[tuple[KeyPath, str, str]]:
    known = schema.get("properties", {})
    for key in _undeclared_keys(mapping, schema):
        if meant := nearest(key, known):
            remedy = f"remove it: {meant!r} is already set" if meant in mapping else f"rename it to {meant!r}"
        elif 0 < len(known) <= _MOST_CHOICES_LISTED:
            remedy = schema.get("x-remedy", f"remove it; the keys here are {', '.join(known)}")
        else:
            remedy = schema.get("x-remedy", "remove it, or check its indentation")
        yield (*path, key), f"unknown key {key!r}" + (f" in {path_text(path)}" if path else ""), remedy


def _missing_keys(mapping: Any, schema: Schema, path: KeyPath) -> Iterator[tuple[KeyPath, str, str]]:
    known = schema.get("properties", {})
    closed = schema.get("additionalProperties") is False
    # A misspelt key is already reported as unknown, so it is not also reported as missing.
    misspelt = {nearest(key, known) for key in _undeclared_keys(mapping, schema)} if closed else set()
    for key in schema["required"]:
        if key not in mapping and key not in misspelt:
            remedy = known[key].get("x-remedy") if isinstance(known.get(key), dict) else None
            yield path, f"{path_text((*path, key))} is missing", remedy or schema.get("x-remedy") or f"add {key!r}"


def _errors_of_closest_branch(error: "ValidationError") -> "list[ValidationError]":
    """Returns the errors of the anyOf or oneOf alternative that the value comes closest to."""
    branches: dict[object, list[ValidationError]] = {}
    for cause in error.context or ():
        branches.setdefault(cause.relative_schema_path[0] if cause.relative_schema_path else None, []).append(cause)
    of_right_type = [causes for causes in branches.values() if not any(map(_is_of_wrong_type, causes))]
    return min(of_right_type, key=len, default=[])


def _is_of_wrong_type(error: "ValidationError") -> bool:
    return error.validator == "type" and not error.relative_path


def _requirement(error: "ValidationError") -> tuple[str, str]:
    """Returns the words that follow "must" in the message, and the remedy."""
    keyword, wanted = str(error.validator), error.validator_value
    if keyword == "type" or error.context:
        causes = [error] if keyword == "type" else filter(_is_of_wrong_type, error.context or ())
        types = list(dict.fromkeys(name for cause in causes for name in _as_list(cause.validator_value)))
        return "be " + " or ".join(_TYPES[name] for name in types), _type_remedy(error.instance, types)
    if keyword in ("enum", "const"):
        return _choice(error.instance, _as_list(wanted) if keyword == "enum" else [wanted])
    if keyword in _REQUIREMENTS:
        return _REQUIREMENTS[keyword].format(wanted), "change it to fit"
    if keyword in ("not", "None"):
        return "not be set like this", "remove it"
    return f"meet the schema's rule {keyword!r}", "compare it with the schema"


def _choice(value: object, choices: list[Any]) -> tuple[str, str]:
    spelt = [choice if isinstance(choice, str) and choice else json.dumps(choice) for choice in choices]
    requirement = f"be {spelt[0]}" if len(spelt) == 1 else f"be one of {', '.join(spelt)}"
    if isinstance(value, int | float) and all(isinstance(choice, str) for choice in choices):
        return requirement, "use one of these, and quote it"
    meant = nearest(value, spelt) if isinstance(value, str) else None
    return requirement, f"change it to {meant!r}" if meant else "use one of these"


def _type_remedy(value: object, types: list[str]) -> str:
    if value is None:
        return "give it a value, or remove it"
    if "string" in types and isinstance(value, int | float):
        return "quote it"
    if isinstance(value, str) and (
        ("boolean" in types and value in ("true", "false")) or ({"integer", "number"} & {*types} and value.isdecimal())
    ):
        return "remove the quotes"
    if "array" in types:
        return "start each item with '- '"
    if "object" in types:
        return "write it as indented 'key: value' lines"
    return f"write {_TYPES[types[0]]}"


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
