"""How much input planner accepts. Each limit is far above real use, and is checked before the work that it bounds."""

import re
from itertools import chain, pairwise

from planner.errors import InputError, Location, Problem

MIB = 1024 * 1024

MAX_INPUT_BYTES = 64 * MIB  # All files together.
MAX_OBJECT_SIZE = 8 * MIB  # In characters. An API server accepts 3 MiB of JSON, and indentation adds to that.
MAX_OBJECTS = 50_000
MAX_ENTRIES = 4_000_000  # Lines and items in brackets. A small text can contain a great many values.
MAX_DEPTH = 100
MAX_ALIASED_VALUES = 500_000  # The values that expanding aliases may add. A long text counts as several.
MAX_TEMPLATE_OUTPUT = 16 * MIB  # In characters.

_SPLIT = "split it into smaller releases, or leave out files that are not manifests"


def input_error(location: Location, message: str, remedy: str) -> InputError:
    """Returns an InputError with one problem."""
    return InputError([Problem(location, message, remedy)])


class InputBudget:
    """Counts what all files of one input have used. Each method raises InputError once its limit is passed."""

    def __init__(self) -> None:
        self.bytes = self.entries = self.objects = self.aliased = 0
        self._is_too_deep = False

    @property
    def exceeded(self) -> bool:
        return (
            self.bytes > MAX_INPUT_BYTES
            or self.entries > MAX_ENTRIES
            or self.objects > MAX_OBJECTS
            or self.aliased > MAX_ALIASED_VALUES
            or self._is_too_deep
        )

    def too_deep(self, location: Location) -> InputError:
        self._is_too_deep = True
        message = f"values are nested more than {MAX_DEPTH} deep"
        return input_error(location, message, "flatten them, or look for a stray '['")

    def count_bytes(self, count: int, file: str) -> None:
        self.bytes += count
        if self.bytes > MAX_INPUT_BYTES:
            raise input_error(Location(file), f"the input is larger than {MAX_INPUT_BYTES // MIB} MiB", _SPLIT)

    def count_text(self, text: str, file: str) -> None:
        """Estimates a text's entries and objects from its punctuation, since parsing it could take a minute."""
        self.entries += sum(map(text.count, ("\n", ",", "[", "{", "- -")))
        if self.entries > MAX_ENTRIES:
            raise input_error(Location(file), f"the input has more than {MAX_ENTRIES:,} lines and items", _SPLIT)
        self.objects += max(1, text.count("\n---") + text.startswith("---"), text.count("\n- apiVersion:"))
        check_object_count(self.objects, file)

    def count_aliased(self, count: int, location: Location) -> None:
        self.aliased += count
        if self.aliased > MAX_ALIASED_VALUES:
            message = f"aliases expand to more than {MAX_ALIASED_VALUES:,} values"
            raise input_error(location, message, "use fewer aliases of values that contain aliases themselves")


def check_object_count(count: int, file: str) -> None:
    if count > MAX_OBJECTS:
        raise input_error(Location(file), f"the input has more than {MAX_OBJECTS:,} objects", _SPLIT)


def check_object_size(text: str, file: str) -> None:
    """Refuses manifests in which one object is far larger than an API server accepts, without parsing them.

    Every object has the key `metadata`, so the distance from one to the next measures an object in YAML, in JSON and
    in a List alike.
    """
    keys = (key.start() for key in re.finditer("metadata", text))
    for start, end in pairwise(chain([0], keys, [len(text)])):
        if end - start > MAX_OBJECT_SIZE:
            location = Location(file, 1 + text.count("\n", 0, start))
            remedy = "make it smaller, since Kubernetes cannot store it, or leave out files that are not manifests"
            raise input_error(location, f"this object is larger than {MAX_OBJECT_SIZE // MIB} MiB", remedy)
