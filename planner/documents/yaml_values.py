"""Builds JSON-like values, or their outline, from the events of one YAML document."""

import base64
import math
from typing import Any

from ruamel.yaml.events import (
    AliasEvent,
    MappingEndEvent,
    MappingStartEvent,
    ScalarEvent,
    SequenceEndEvent,
    StreamEndEvent,
)

from planner.documents.document import Outline
from planner.documents.limits import MAX_DEPTH, InputBudget, input_error
from planner.documents.scalars import Scalar, key_text, resolve
from planner.documents.yaml_events import QUOTE_IT, DocumentText, NextEvent, read_events
from planner.errors import InputError, Location, Problem

_STANDARD_TAG = "tag:yaml.org,2002:"
_TAG_TYPES: dict[str, tuple[type, ...]] = {"int": (int,), "float": (int, float), "bool": (bool,), "null": (type(None),)}
_CHARACTERS_PER_VALUE = 32


def load_yaml(source: DocumentText, budget: InputBudget, repeats: list[Problem] | None = None) -> tuple[Any, int]:
    """Returns the document's value, or None if it is empty, and the line where the value starts.

    A key that a mapping has twice is an error. With `repeats`, the last one wins, and a value so lost is noted there.
    """

    def read(next_event: NextEvent) -> tuple[Any, int]:
        first = _first_event(next_event)
        if first is None:
            return None, source.first_line
        value = _Builder(source, next_event, budget, repeats).value(first, 0)
        next_event()  # The end of the document.
        if type(following := next_event()) is not StreamEndEvent:
            raise input_error(
                source.locate(following), "a second document starts here", "put '---' on a line of its own"
            )
        return value, source.line_of(first)

    return read_events(source, read)


def outline_yaml(source: DocumentText) -> Outline:
    """Returns the line and spelling of every value in a document that has been loaded without an error."""
    return read_events(source, lambda next_event: _Outliner(source, next_event).node(_first_event(next_event)))


def _duplicate_key(key: str, location: Location) -> Problem:
    remedy = "keep one of the two"
    if key in ("apiVersion", "kind"):
        remedy += ", or put '---' between two objects"
    return Problem(location, f"duplicate key {key[:80]!r}", remedy)


def _first_event(next_event: NextEvent) -> Any:
    """Skips the starts of the stream and the document. Returns None if there is no document."""
    next_event()
    return None if type(next_event()) is StreamEndEvent else next_event()


def _is_merge(event: Any) -> bool:
    return type(event) is ScalarEvent and event.value == "<<" and not event.style


def _key(event: Any) -> str | None:
    return str(event.value) if event.style or event.tag else key_text(event.value)


class _Builder:
    """Builds one document's value as kubectl would, within the limits on nesting and aliases."""

    def __init__(
        self, source: DocumentText, next_event: NextEvent, budget: InputBudget, repeats: list[Problem] | None
    ) -> None:
        self._source = source
        self._next = next_event
        self._budget = budget
        self._repeats = repeats
        self._anchors: dict[str, Any] = {}

    def value(self, event: Any, depth: int) -> Any:
        kind = type(event)
        if kind is ScalarEvent:
            value: Any = self._scalar(event)
        elif kind is AliasEvent:
            if event.anchor not in self._anchors:
                remedy = f"define the anchor earlier in this document; if the '*' is part of a text, {QUOTE_IT}"
                raise input_error(self._source.locate(event), "an alias refers to no finished anchor", remedy)
            return self._copy(self._anchors[event.anchor], depth, self._source.locate(event))
        elif depth >= MAX_DEPTH:
            raise self._budget.too_deep(self._source.locate(event))
        else:
            value = self._mapping(depth + 1) if kind is MappingStartEvent else self._sequence(depth + 1)
        if event.anchor is not None:
            self._anchors[event.anchor] = value
        return value

    def _scalar(self, event: Any) -> Scalar:
        if event.tag is not None:
            value = self._tagged(event)
        elif event.style:  # In quotes, or a block.
            return str(event.value)
        else:
            value = resolve(event.value)
        if type(value) is float and not math.isfinite(value):
            raise input_error(self._source.locate(event), "Kubernetes has no infinite or undefined numbers", QUOTE_IT)
        return value

    def _tagged(self, event: Any) -> Scalar:
        tag = str(event.tag).removeprefix(_STANDARD_TAG)
        if tag in ("str", "timestamp", "!"):
            return str(event.value)
        if tag == "binary":
            try:
                return base64.b64decode("".join(event.value.split()), validate=True).decode(errors="replace")
            except ValueError:
                raise input_error(self._source.locate(event), "a !!binary value is not base64", "encode it") from None
        if type(value := resolve(event.value)) in _TAG_TYPES.get(tag, ()):
            return value
        # kubectl ignores an unknown tag, and so silently reads a password such as `!secret` as empty.
        message = "a value starts with '!', which YAML reads as a tag, and the tag is unknown or does not fit"
        raise input_error(self._source.locate(event), message, f"remove the tag, or {QUOTE_IT}")

    def _sequence(self, depth: int) -> list[Any]:
        items = []
        while type(event := self._next()) is not SequenceEndEvent:
            items.append(self.value(event, depth))
        return items

    def _mapping(self, depth: int) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        own_keys = set()
        while type(event := self._next()) is not MappingEndEvent:
            if _is_merge(event):
                self._merge(mapping, self.value(self._next(), depth), event)
                continue
            key = self._key(event)
            if key in own_keys:
                mapping[key] = self._again(key, event, mapping[key], depth)
                continue
            own_keys.add(key)
            mapping[key] = self.value(self._next(), depth)
        return mapping

    def _again(self, key: str, event: Any, earlier: Any, depth: int) -> Any:
        """Returns the value of a key that its mapping has already."""
        problem = _duplicate_key(key, self._source.locate(event))
        if self._repeats is None:
            raise InputError([problem])
        if (value := self.value(self._next(), depth)) != earlier:
            self._repeats.append(problem)
        return value

    def _key(self, event: Any) -> str:
        if type(event) is ScalarEvent:
            key = _key(event)
            if event.anchor is not None:
                self._anchors[event.anchor] = self._scalar(event)
        else:
            key = self._anchors.get(event.anchor) if type(event) is AliasEvent else None
        if not isinstance(key, str):
            remedy = "put the key in quotes; if this is a template, render it first"
            raise input_error(self._source.locate(event), "a key is not text", remedy)
        if "\xa0" in key and key[0] == "\xa0" and not getattr(event, "style", None):
            raise input_error(
                self._source.locate(event), "a no-break space in the indentation", "indent with plain spaces"
            )
        return key

    def _merge(self, mapping: dict[str, Any], merged: Any, event: Any) -> None:
        """Applies a `<<` key. As in kubectl, and unlike the YAML specification, it overrides the keys above it."""
        for other in reversed(merged) if isinstance(merged, list) else [merged]:
            if not isinstance(other, dict):
                raise input_error(
                    self._source.locate(event), "'<<' can only merge mappings", "give it a mapping's alias"
                )
            mapping.update(other)

    def _copy(self, value: Any, depth: int, location: Location) -> Any:
        """Returns a deep copy of an anchor's value, so that a later edit through one alias leaves the others alone."""
        if not isinstance(value, dict | list):
            self._budget.count_aliased(1 + len(str(value)) // _CHARACTERS_PER_VALUE, location)
            return value
        if depth >= MAX_DEPTH:
            raise self._budget.too_deep(location)
        self._budget.count_aliased(1, location)
        if isinstance(value, list):
            return [self._copy(item, depth + 1, location) for item in value]
        return {self._copy(key, depth, location): self._copy(item, depth + 1, location) for key, item in value.items()}


class _Outliner:
    """Builds one document's outline, with the same keys as `_Builder` gives its value."""

    def __init__(self, source: DocumentText, next_event: NextEvent) -> None:
        self._source = source
        self._next = next_event
        self._anchors: dict[str, Outline] = {}

    def node(self, event: Any) -> Outline:
        kind, line = type(event), self._source.line_of(event)
        if kind is AliasEvent:
            return self._anchors[event.anchor]._replace(line=line)
        node = Outline(line, event.value if kind is ScalarEvent else None, {})
        if kind is MappingStartEvent:
            self._fill_mapping(node)
        elif kind is not ScalarEvent:
            while type(item := self._next()) is not SequenceEndEvent:
                node.children[len(node.children)] = self.node(item)
        if event.anchor is not None:
            self._anchors[event.anchor] = node
        return node

    def _fill_mapping(self, mapping: Outline) -> None:
        while type(event := self._next()) is not MappingEndEvent:
            key, value = self.node(event), self.node(self._next())
            if _is_merge(event):
                for other in reversed(value.children.values()) if 0 in value.children else [value]:
                    mapping.children.update(other.children)
            else:
                name = _key(event) if type(event) is ScalarEvent else key.text
                mapping.children[name or ""] = Outline(key.line, value.text, value.children)
