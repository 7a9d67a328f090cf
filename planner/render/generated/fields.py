"""Finds the fields that a chart generates, by comparing two renders of it."""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from planner.documents.document import Document
from planner.kube.objects import Manifest, Ref, is_secret, name_of
from planner.kube.pods import template_path
from planner.kube.retention import runs_once
from planner.kube.scope import declared_scopes, place
from planner.kube.secrets import with_string_data_encoded
from planner.render.generated.value import GeneratedValue


@dataclass(frozen=True, slots=True)
class Named:
    """A list's item, by its `name`. Another release of the chart may have it at another index."""

    name: str


FieldPath = tuple[str | int | Named, ...]


@dataclass(frozen=True, slots=True)
class GeneratedField:
    ref: Ref
    path: FieldPath
    value: GeneratedValue
    is_looked_up: bool = False  # It is generated only without `lookup`, and this render has what that found.

    @property
    def is_checksum(self) -> bool:
        """Whether it annotates a pod template, where a chart puts what is to restart the pods when it changes."""
        template = template_path(self.ref)
        return template is not None and self.path[:-1] == (*template, "metadata", "annotations")

    def is_of(self, ref: Ref) -> bool:
        """Whether the field is this object's. The server may have dropped a namespace that rendering filled in."""
        return ref in (self.ref, self.ref._replace(namespace=""))


def value_at(value: Any, path: FieldPath) -> Any:
    for step in path:
        key = _key(value, step)
        value = None if key is None else value[key]
    return value


def with_value(value: Any, path: FieldPath, new: Any) -> Any:
    """Returns a copy with another value at the path, if there is one there."""
    if not path or (key := _key(value, path[0])) is None:
        return value if path else new
    result = value.copy()
    result[key] = with_value(value[key], path[1:], new)
    return result


def with_steady_values(objects: Sequence[Manifest], fields: Sequence[GeneratedField]) -> tuple[Manifest, ...]:
    """Returns the objects as they are in every render, for comparing one run's input with another's."""
    result = []
    for manifest in objects:
        ref = Ref.of(manifest)
        for field in [field for field in fields if field.is_of(ref)]:
            manifest = with_value(manifest, field.path, field.value.steady)
        result.append(manifest)
    return tuple(result)


def find_generated(
    first: Sequence[Document], second: Sequence[Document], release: str, namespace: str
) -> tuple[list[Document], list[GeneratedField]]:
    """Returns the first render, with a lasting name in the place of each generated one, and its generated fields."""
    # A Secret's generated values are looked for in the live one, which has them in `data`.
    first, second = ([replace(it, content=with_string_data_encoded(it.content)) for it in r] for r in (first, second))
    pairs = _paired(first, second)
    renames = list(_lasting_names(pairs, f"{namespace}/{release}"))
    declared, documents = declared_scopes(each.content for each in first), []
    fields: list[GeneratedField] = []
    for document, twin in pairs:
        content = _renamed(document.content, {own: name for own, _, name in renames})
        ref = Ref.of(place(content, namespace, declared))
        fields += _fields(ref, content, _renamed(twin, {other: name for _, other, name in renames}))
        documents.append(replace(document, content=content))
    return documents, fields


def _key(parent: Any, step: str | int | Named) -> Any:
    if isinstance(step, Named):
        names = [_name(item) for item in parent] if isinstance(parent, list) else []
        return names.index(step.name) if step.name in names else None
    has_it = step in parent if isinstance(parent, dict) else isinstance(parent, list) and step in range(len(parent))
    return step if has_it else None


def _name(item: Any) -> str | None:
    return item["name"] if isinstance(item, dict) and isinstance(item.get("name"), str) else None


def _paired(first: Sequence[Document], second: Sequence[Document]) -> list[tuple[Document, Manifest]]:
    """Pairs objects by their identity and, where a name is generated, by their template and kind."""
    known, twins = {Ref.of(each.content) for each in first}, {Ref.of(each.content): each.content for each in second}
    others = defaultdict(list)
    for document in (each for each in second if Ref.of(each.content) not in known):
        others[document.file, document.content["kind"]].append(document.content)

    def twin(document: Document) -> Manifest:
        alike = others[document.file, document.content["kind"]]
        return twins.get(Ref.of(document.content)) or (alike.pop(0) if alike else document.content)

    return [(document, twin(document)) for document in first]


def _lasting_names(pairs: Sequence[tuple[Document, Manifest]], release: str) -> Iterator[tuple[str, str, str]]:
    """Yields each generated name as both renders have it, and a name of the same form that every run arrives at.

    A chart gives a Job a random name to have it run again. So a Job's name changes whenever the Job does.
    """
    seen: Counter[str] = Counter()
    for document, twin in pairs:
        ref, own, other = Ref.of(document.content), name_of(document.content), name_of(twin)
        if own == other:
            continue
        value = GeneratedValue.of(own, other)
        steady = with_steady_values([document.content], list(_fields(ref, document.content, twin)))
        identity = json.dumps([release, ref.kind, value.stable, steady if runs_once(ref) else None], sort_keys=True)
        seen[identity] += 1
        digest = hashlib.shake_128(f"{identity}{seen[identity]}".encode())
        parts = [("x" + digest.hexdigest(len(part)))[: len(part)] for part in value.parts]
        yield own, other, value.with_parts(parts)


def _renamed(value: Any, names: Mapping[str, str]) -> Any:
    if not names:
        return value
    if isinstance(value, dict):
        return {key: _renamed(item, names) for key, item in value.items()}
    if isinstance(value, list):
        return [_renamed(item, names) for item in value]
    for old, new in names.items() if isinstance(value, str) else ():
        value = value.replace(old, new)
    return value


def _fields(ref: Ref, first: Any, second: Any, path: FieldPath = ()) -> Iterator[GeneratedField]:
    """A map or a list of another shape or order is left out, since keeping it whole could hide a real change."""
    if first == second:
        return
    if isinstance(first, dict) and isinstance(second, dict):
        for key in (key for key in first if key in second):
            yield from _fields(ref, first[key], second[key], (*path, key))
    elif isinstance(first, list) and isinstance(second, list):
        if len(first) != len(second) or sorted(map(repr, first)) == sorted(map(repr, second)):
            return
        names = Counter(map(_name, first))
        for index, (one, other) in enumerate(zip(first, second, strict=True)):
            name = _name(one)
            step = Named(name) if name and name == _name(other) and names[name] == 1 else index
            yield from _fields(ref, one, other, (*path, step))
    elif type(first) is type(second):
        is_secret_data = is_secret(ref) and path[0] == "data"
        yield GeneratedField(ref, path, GeneratedValue.of(first, second, is_secret_data=is_secret_data))
