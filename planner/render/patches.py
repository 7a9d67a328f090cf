"""The `patches` of planner's override ConfigMap."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from planner.documents.document import Document
from planner.documents.limits import input_error
from planner.documents.objects import validate_object
from planner.documents.parse import parse_yaml
from planner.documents.validate import load_schema, nearest, validate
from planner.errors import InputError, Location, Problem
from planner.kube.objects import Manifest, Ref, dig
from planner.render.layers import patched
from planner.render.merge import DIRECTIVE, MergeError, merge

_MOST_COPIES = 8  # JSON Patch `copy` operations in one patch. Each can double the object's size.


@dataclass(frozen=True, slots=True)
class Patch:
    target: Manifest
    change: Manifest | list[Manifest]
    location: Location

    def matches(self, manifest: Manifest) -> bool:
        return _is_target(self.target, manifest)


@dataclass(frozen=True, slots=True)
class Ignore:
    """An entry of the override `ignore`. Its fields are paths, as a diff writes them."""

    target: Manifest
    fields: tuple[str, ...]
    location: Location


def _is_target(target: Manifest, manifest: Manifest) -> bool:
    ref = Ref.of(manifest)
    return (
        ref.kind == target["kind"]
        and fnmatchcase(ref.name, target.get("name", "*"))
        and ref.namespace in ("", target.get("namespace", ref.namespace))
        and manifest["apiVersion"] == target.get("apiVersion", manifest["apiVersion"])
    )


def ignored_fields(
    objects: Sequence[Manifest], entries: Sequence[Ignore], *, must_match: bool
) -> dict[Ref, tuple[str, ...]]:
    found: dict[Ref, tuple[str, ...]] = {}
    for entry in entries:
        refs = [Ref.of(manifest) for manifest in objects if _is_target(entry.target, manifest)]
        if must_match and not refs:
            subject = " ".join(filter(None, (entry.target["kind"], entry.target.get("name"))))
            raise input_error(entry.location, f"ignore names {subject}, which the release lacks", "correct the target")
        found |= {ref: (*found.get(ref, ()), *entry.fields) for ref in refs}
    return found


def read_patches(document: Document) -> list[Patch]:
    """Returns the patches in a list that has been validated against its schema."""
    patches = []
    entries: Any = document.content
    for index, entry in enumerate(entries):
        location, change = document.locate((index,)), entry["patch"]
        patches.append(
            Patch(entry["target"], _parsed(change, location) if isinstance(change, str) else change, location)
        )
    return patches


def _parsed(text: str, location: Location) -> Any:
    """Parses a patch that is written as a string, as in a kustomization."""
    schema = dig(load_schema("planner.overrides.json"), "properties", "patches", "contentSchema", "items", "properties")
    try:
        documents = parse_yaml(text, location.file)
    except InputError as error:
        raise InputError(Problem(location, each.message, each.remedy) for each in error.problems) from None
    if len(documents) != 1 or validate(documents[0], {**schema["patch"], "type": ["object", "array"]}):
        raise input_error(location, "this text is not a patch", "write one mapping, or one list of op, path and value")
    return documents[0].content


def apply_patches(objects: Sequence[Manifest], patches: Sequence[Patch], *, must_match: bool) -> list[Manifest]:
    """Returns the patched objects, less any that a patch deletes. Raises one error for all patches that do not fit."""
    current = list(objects)
    problems: list[Problem] = []
    for patch in patches:
        if must_match and not any(map(patch.matches, current)):
            problems.append(_unmatched(patch, current))
        try:
            results = [_patched(manifest, patch) if patch.matches(manifest) else manifest for manifest in current]
        except InputError as error:
            problems += error.problems
        else:
            current = [manifest for manifest in results if manifest is not None]
    if problems:
        raise InputError(problems)
    return current


def patch_resource(resource: Document, patches: Sequence[Patch]) -> Document:
    """Returns the custom resource after the patches that are aimed at its kind, ready to be validated and rendered."""
    for patch in patches:
        if not (results := apply_patches([resource.content], [patch], must_match=True)):
            remedy = "remove the patch; `planner uninstall` removes a release"
            raise input_error(patch.location, f"a patch cannot delete {Ref.of(resource.content)}", remedy)
        resource = patched(resource, results[0], patch.location)
    return resource


def revealing_patches(patches: Sequence[Patch], secrets: Sequence[Manifest]) -> Iterator[Problem]:
    """Yields a problem for each patch that reads one of these Secrets, whose values the patch's author may not know.

    It could move a value to where a diff shows it, or test a guess at it.
    """
    for patch in patches:
        reads = isinstance(patch.change, list) and any(each["op"] in ("copy", "move", "test") for each in patch.change)
        for secret in filter(patch.matches, secrets if reads else ()):
            message = f"a patch may not copy, move or test in {Ref.of(secret)}, whose values are not in the input"
            yield Problem(patch.location, message, "use add, replace or remove")


def _unmatched(patch: Patch, objects: Sequence[Manifest]) -> Problem:
    wanted = f"{patch.target['kind']}/{patch.target.get('name', '*')}"
    meant = nearest(wanted, {Ref.of(manifest).id for manifest in objects})
    remedy = f"did you mean {meant}?" if meant else "name an object that `planner render` prints, or remove the patch"
    if meant == wanted:
        remedy = "check the target's namespace and apiVersion"
    return Problem(patch.location, f"the patch for {wanted} matches no object of the release", remedy)


def _patched(manifest: Manifest, patch: Patch) -> Manifest | None:
    ref = Ref.of(manifest)
    if isinstance(patch.change, list):
        result = _json_patched(manifest, patch.change, patch.location)
    elif patch.change.get(DIRECTIVE) == "delete":
        return None
    else:
        try:
            result = merge(manifest, patch.change)
        except MergeError as error:
            raise input_error(patch.location, f"for {ref}, {error}", "compare it with `planner render`") from None
    if broken := validate_object(Document(result, patch.location.file)):
        raise input_error(patch.location, f"after this patch to {ref}, {broken[0].message}", broken[0].remedy)
    if Ref.of(result) != ref:
        raise input_error(
            patch.location, f"this patch would turn {ref} into another object", "leave its kind and names"
        )
    return _without_null_metadata(result)


def _without_null_metadata(manifest: Manifest) -> Manifest:
    """Returns the object without the labels and annotations that a JSON Patch has set to null, as an apply would."""
    texts = {
        field: {key: text for key, text in given.items() if text is not None}
        for field in ("labels", "annotations")
        if (given := manifest["metadata"].get(field))
    }
    return {**manifest, "metadata": manifest["metadata"] | texts}


def _json_patched(manifest: Manifest, operations: list[Manifest], location: Location) -> Manifest:
    from jsonpatch import JsonPatchException, apply_patch
    from jsonpointer import JsonPointerException

    if sum(operation["op"] == "copy" for operation in operations) > _MOST_COPIES:
        raise input_error(location, f"a patch may copy {_MOST_COPIES} times", "use add")
    result = deepcopy(manifest)
    for operation in operations:
        try:
            result = apply_patch(result, [deepcopy(operation)], in_place=True)
        except (JsonPatchException, JsonPointerException, TypeError, ValueError):
            # The library's own message prints the object, which may be a Secret.
            message = f"'{operation['op']} {operation['path']}' does not fit {Ref.of(manifest)}"
            raise input_error(location, message, "compare its path and value with `planner render`") from None
    return result
