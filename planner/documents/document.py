"""One YAML or JSON document, which can say where each of its values was written."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from planner.errors import Location
from planner.kube.objects import Manifest

KeyPath = Sequence[str | int]


class Node(NamedTuple):
    """A value as it was typed. In a mapping, its line is that of its key."""

    line: int
    text: str | None  # Only a scalar has one.
    children: "dict[str | int, Node]"


@dataclass(frozen=True, slots=True)
class Document:
    content: Manifest  # From `parse` it may also be a list or a scalar.
    file: str
    line: int | None = None
    # Parses the text again. Positions cost time and memory, and good input rarely needs them.
    outline: Callable[[], Node] | None = field(default=None, repr=False, compare=False)

    @property
    def location(self) -> Location:
        return self.locate(()) if self.line is None else Location(self.file, self.line)

    def locate(self, path: KeyPath) -> Location:
        """The line of the value at the path or, if there is none, of the nearest value that would hold it."""
        if self.outline is None:
            return Location(self.file, self.line)
        return Location(self.file, _descend(self.outline(), path).line)

    def written(self, path: KeyPath) -> str | None:
        """A scalar's text before it was given a type: `2.10`, not 2.1. None if the path leads to no scalar."""
        value = self.at(path, missing=[])
        if isinstance(value, dict | list):
            return None
        if isinstance(value, str):
            return value
        if self.outline is None:
            return json.dumps(value)
        return _descend(self.outline(), path).text

    def at(self, path: KeyPath, *, missing: Any = None) -> Any:
        value: Any = self.content
        for step in path:
            if not isinstance(value, dict | list) or step not in (
                value if isinstance(value, dict) else range(len(value))
            ):
                return missing
            value = value[step]  # type: ignore[index]
        return value

    def part(self, path: KeyPath) -> "Document":
        """The value at the path as a document of its own, with the lines that it has in this one."""
        outline = self.outline
        return Document(self.at(path), self.file, outline=(lambda: _descend(outline(), path)) if outline else None)


def _descend(node: Node, path: KeyPath) -> Node:
    for step in path:
        if step not in node.children:
            break
        node = node.children[step]
    return node


def path_text(path: KeyPath) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path).removeprefix(".")
