"""Tells by its name which override ConfigMap a document is, or was meant to be."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property

from planner.documents.document import Document
from planner.documents.validate import Schema, load_schema, nearest
from planner.errors import Problem
from planner.kube.objects import Ref, annotations_of
from planner.kube.pods import configuration_read
from planner.render.bundles.bundle import Bundle
from planner.render.overrides import SCHEMA, overrides_name

# With the value "false", a ConfigMap that resembles an override is applied as an ordinary object.
OVERRIDES_MARK = "planner.dev/overrides"
_GENERATED_SUFFIX = re.compile(r"-[2456789bcdfghkmt]{10}$")  # The hash that kustomize's configMapGenerator appends.


class OverrideNames:
    """The names of one release's override ConfigMaps, among its documents."""

    def __init__(self, release: str, bundle: Bundle | None, documents: Sequence[Document]) -> None:
        self._own, self._bundle, self._documents = overrides_name(release), bundle, documents
        self._vendor = {entry.name: entry.schema for entry in (bundle.overrides if bundle else ())}
        self._names = (self._own, *self._vendor)

    def name_of(self, document: Document) -> str | None:
        """Returns the name of the override ConfigMap that the document is, or None for any other object."""
        ref = Ref.of(document.content)
        if ref[:2] != ("", "ConfigMap"):
            return None
        if ref.name in self._names:
            return ref.name
        base = _GENERATED_SUFFIX.sub("", ref.name)
        return base if base in self._names and not self._is_ordinary(document) else None

    def misnamed(self, documents: Sequence[Document]) -> Iterator[Problem]:
        """Yields a problem for each ConfigMap that has an override's keys, and nearly its name."""
        for document in documents:
            ref, data = Ref.of(document.content), document.content.get("data")
            if ref[:2] != ("", "ConfigMap") or not isinstance(data, Mapping):
                continue
            base = _GENERATED_SUFFIX.sub("", ref.name)
            meant = next((name for name in self._names if self._is_meant(name, base, data)), None)
            if meant and not self._is_ordinary(document):
                yield Problem(
                    document.locate(("metadata", "name")),
                    f"{ref.name} overrides nothing: this release reads {meant}",
                    f'rename it to {meant}; or, to apply it as it is, annotate it {OVERRIDES_MARK}: "false"',
                )

    def _is_meant(self, name: str, typed: str, keys: Collection[str]) -> bool:
        is_like = name in typed or (name == self._own and typed.endswith("-planner")) or _is_slip(typed, name)
        return is_like and any(_has_key(self._schema(name), str(key)) for key in keys)

    def _schema(self, name: str) -> Schema:
        if self._bundle and name != self._own:
            return self._bundle.read_schema(self._vendor[name])
        return load_schema(SCHEMA)

    def _is_ordinary(self, document: Document) -> bool:
        is_marked = annotations_of(document.content).get(OVERRIDES_MARK) == "false"
        return is_marked or Ref.of(document.content).name in self._read_by_pods

    @cached_property
    def _read_by_pods(self) -> set[str]:
        read = (ref for document in self._documents for ref in configuration_read(document.content))
        return {ref.name for ref in read if ref.kind == "ConfigMap"}


def _is_slip(typed: str, name: str) -> bool:
    """Whether two names are alike in the part where they differ. A long release name in both does not count."""
    parts, wanted = typed.split("-"), name.split("-")
    if len(parts) != len(wanted):
        return nearest(typed, [name]) is not None and parts[-1].endswith(wanted[-1])
    return all(part == other or nearest(part, [other]) for part, other in zip(parts, wanted, strict=True))


def _has_key(schema: Schema, key: str) -> bool:
    return key.lower() in map(str.lower, schema.get("properties", {}))
