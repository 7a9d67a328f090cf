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

from planner.documents.document import Node
from planner.documents.limits import MAX_DEPTH, Allowance, refusal, too_deep
from planner.documents.scalars import Scalar, key_text, resolve
from planner.documents.yaml_events import QUOTE_IT, NextEvent, Source, consume
from planner.errors import InputError, Location

_STANDARD_TAG = "tag:yaml.org,2002:"
_TAG_TYPES: dict[str, tuple[type, ...]] = {"int": (int,), "float": (int, float), "bool": (bool,), "null": (type(None),)}
_CHARACTERS_PER_VALUE = 32


def load_yaml(source: Source, allowance: Allowance) -> tuple[Any, int]:
    """The document's value, which is None if it is empty, and the line where that starts."""

    def read(next_event: NextEvent) -> tuple[Any, int]:
        first = _first_event(next_event)
        if first is None:
            return None, source.first_line
        value = _Builder(source, next_event, allowance).value(first, 0)
        next_event()
        if type(following := next_event()) is not StreamEndEvent:
            raise refusal(source.locate(following), "a second document starts here", "put '---' on a line of its own")
        return value, source.line_of(first)

    return consume(source, read)


def outline_yaml(source: Source) -> Node:
    """For a source that `load_yaml` has accepted."""
    return consume(source, lambda next_event: _Outliner(source, next_event).node(_first_event(next_event)))


def duplicate_key(key: str, location: Location) -> InputError:
    remedy = "keep one of the two"
    if key in ("apiVersion", "kind"):
        remedy += ", or put '---' between two objects"
    return refusal(location, f"duplicate key {key[:80]!r}", remedy)


def _first_event(next_event: NextEvent) -> Any:
    next_event()
    return None if type(next_event()) is StreamEndEvent else next_event()


def _is_merge(event: Any) -> bool:
    return type(event) is ScalarEvent and event.value == "<<" and not event.style


def _key(event: Any) -> str | None:
    return str(event.value) if event.style or event.ctag else key_text(event.value)


class _Builder:
    def __init__(self, source: Source, next_event: NextEvent, allowance: Allowance) -> None:
        self._source = source
        self._next = next_event
        self._allowance = allowance
        self._anchors: dict[str, Any] = {}

    def value(self, event: Any, depth: int) -> Any:
        kind = type(event)
        if kind is ScalarEvent:
            value: Any = self._scalar(event)
        elif kind is AliasEvent:
            if event.anchor not in self._anchors:
                remedy = f"define the anchor earlier in this document; if the '*' is part of a text, {QUOTE_IT}"
                raise refusal(self._source.locate(event), "an alias refers to no finished anchor", remedy)
            return self._copy(self._anchors[event.anchor], depth, self._source.locate(event))
        elif depth >= MAX_DEPTH:
            raise too_deep(self._source.locate(event))
        else:
            value = self._mapping(depth + 1) if kind is MappingStartEvent else self._sequence(depth + 1)
        if event.anchor is not None:
            self._anchors[event.anchor] = value
        return value

    def _scalar(self, event: Any) -> Scalar:
        if event.ctag is None and event.style:
            return str(event.value)
        value = resolve(event.value) if event.ctag is None else self._tagged(event)
        if type(value) is float and not math.isfinite(value):
            raise refusal(self._source.locate(event), "Kubernetes has no infinite or undefined numbers", QUOTE_IT)
        return value

    def _tagged(self, event: Any) -> Scalar:
        tag = str(event.ctag).removeprefix(_STANDARD_TAG)
        if tag in ("str", "timestamp", "!"):
            return str(event.value)
        if tag == "binary":
            try:
                return base64.b64decode("".join(event.value.split()), validate=True).decode(errors="replace")
            except ValueError:
                raise refusal(self._source.locate(event), "a !!binary value is not base64", "encode it") from None
        if type(value := resolve(event.value)) in _TAG_TYPES.get(tag, ()):
            return value
        # kubectl drops an unknown tag, and with it the first word of a text such as `!secret`.
        message = "a value starts with '!', which YAML reads as a tag, and the tag is unknown or does not fit"
        raise refusal(self._source.locate(event), message, f"remove the tag, or {QUOTE_IT}")

    def _sequence(self, depth: int) -> list[Any]:
        items = []
        while type(event := self._next()) is not SequenceEndEvent:
            items.append(self.value(event, depth))
        return items

    def _mapping(self, depth: int) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        typed = set()
        while type(event := self._next()) is not MappingEndEvent:
            if _is_merge(event):
                self._merge(mapping, self.value(self._next(), depth), event)
                continue
            key = self._key(event)
            if key in typed:
                raise duplicate_key(key, self._source.locate(event))
            typed.add(key)
            mapping[key] = self.value(self._next(), depth)
        return mapping

    def _key(self, event: Any) -> str:
        if type(event) is ScalarEvent:
            key = _key(event)
            if event.anchor is not None:
                self._anchors[event.anchor] = self._scalar(event)
        else:
            key = self._anchors.get(event.anchor) if type(event) is AliasEvent else None
        if not isinstance(key, str):
            remedy = "put the key in quotes; if this is a template, render it first"
            raise refusal(self._source.locate(event), "a key is not text", remedy)
        if "\xa0" in key and key[0] == "\xa0" and not getattr(event, "style", None):
            raise refusal(self._source.locate(event), "a no-break space in the indentation", "indent with plain spaces")
        return key

    def _merge(self, mapping: dict[str, Any], merged: Any, event: Any) -> None:
        """As in kubectl, and unlike the YAML specification, a merge overrides the keys above it."""
        for other in reversed(merged) if isinstance(merged, list) else [merged]:
            if not isinstance(other, dict):
                raise refusal(self._source.locate(event), "'<<' can only merge mappings", "give it a mapping's alias")
            mapping.update(other)

    def _copy(self, value: Any, depth: int, location: Location) -> Any:
        """Each alias gets a value of its own, so that a later edit to one leaves the others alone."""
        if not isinstance(value, dict | list):
            self._allowance.take_aliased(1 + len(str(value)) // _CHARACTERS_PER_VALUE, location)
            return value
        if depth >= MAX_DEPTH:
            raise too_deep(location)
        self._allowance.take_aliased(1, location)
        if isinstance(value, list):
            return [self._copy(item, depth + 1, location) for item in value]
        return {self._copy(key, depth, location): self._copy(item, depth + 1, location) for key, item in value.items()}


class _Outliner:
    def __init__(self, source: Source, next_event: NextEvent) -> None:
        self._source = source
        self._next = next_event
        self._anchors: dict[str, Node] = {}

    def node(self, event: Any) -> Node:
        kind, line = type(event), self._source.line_of(event)
        if kind is AliasEvent:
            return self._anchors[event.anchor]._replace(line=line)
        node = Node(line, event.value if kind is ScalarEvent else None, {})
        if kind is MappingStartEvent:
            self._fill_mapping(node)
        elif kind is not ScalarEvent:
            while type(item := self._next()) is not SequenceEndEvent:
                node.children[len(node.children)] = self.node(item)
        if event.anchor is not None:
            self._anchors[event.anchor] = node
        return node

    def _fill_mapping(self, mapping: Node) -> None:
        while type(event := self._next()) is not MappingEndEvent:
            key, value = self.node(event), self.node(self._next())
            if _is_merge(event):
                for other in reversed(value.children.values()) if 0 in value.children else [value]:
                    mapping.children.update(other.children)
            else:
                name = _key(event) if type(event) is ScalarEvent else key.text
                mapping.children[name or ""] = Node(key.line, value.text, value.children)
