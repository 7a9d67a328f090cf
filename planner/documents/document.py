"""One YAML or JSON document, which can say where each of its values was written."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from planner.errors import Location
from planner.kube.objects import Manifest

KeyPath = Sequence[str | int]


class Outline(NamedTuple):
    """The line and spelling of a value, and of every value inside it. A mapping's entry has the line of its key."""

    line: int
    text: str | None  # A scalar as it was typed. None for a mapping or a list.
    children: "dict[str | int, Outline]"


class LazyOutline:
    """Makes an outline when it is first called. `functools.cache` would take a kilobyte for each of many documents."""

    __slots__ = ("_made", "_make")

    def __init__(self, make: Callable[[], Outline]) -> None:
        self._make = make
        self._made: Outline | None = None

    def __call__(self) -> Outline:
        self._made = self._made or self._make()
        return self._made


@dataclass(frozen=True, slots=True)
class Document:
    """A parsed value, with the file and line that it came from."""

    content: Manifest  # From `parse` it may also be a list or a scalar.
    file: str
    line: int | None = None
    # Parses the text again to find lines. That costs time and memory, and valid input rarely needs it.
    outline: Callable[[], Outline] | None = field(default=None, repr=False, compare=False)

    @property
    def location(self) -> Location:
        return self.locate(()) if self.line is None else Location(self.file, self.line)

    def locate(self, path: KeyPath) -> Location:
        """Returns the location of the value at the path or, if that is absent, of its nearest parent."""
        if self.outline is None:
            return Location(self.file, self.line)
        return Location(self.file, _descend(self.outline(), path).line)

    def written(self, path: KeyPath) -> str | None:
        """Returns the scalar at the path as it was typed: `2.10`, not 2.1. None if there is no scalar there."""
        value = self.at(path, missing=[])
        if isinstance(value, dict | list):
            return None
        if isinstance(value, str):
            return value
        text = _descend(self.outline(), path).text if self.outline else None
        return json.dumps(value) if text is None else text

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
        """Returns the value at the path as a document of its own, which keeps its line numbers."""
        outline = self.outline
        return Document(self.at(path), self.file, outline=(lambda: _descend(outline(), path)) if outline else None)


def _descend(node: Outline, path: KeyPath) -> Outline:
    for step in path:
        if step not in node.children:
            break
        node = node.children[step]
    return node


def path_text(path: KeyPath) -> str:
    """Returns the path as messages show it: `spec.containers[0].name`."""
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path).removeprefix(".")


def dotted_path(text: str) -> KeyPath:
    """Returns the path that a bundle writes as `spec.containers.0.name`."""
    return tuple(int(step) if step.isdecimal() else step for step in text.split(".") if step)
