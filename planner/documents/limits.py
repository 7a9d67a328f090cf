"""How much input planner takes. Each limit is far above real use, and is checked before the work that it bounds."""

from planner.errors import InputError, Location, Problem

MIB = 1024 * 1024

MAX_INPUT_BYTES = 64 * MIB  # All files together.
MAX_OBJECTS = 50_000
MAX_ENTRIES = 4_000_000  # Lines and bracketed items: a small text can spell a great many values.
MAX_DEPTH = 100
MAX_ALIASED_VALUES = 500_000  # What aliases may add. A long text counts as several values.
MAX_TEMPLATE_OUTPUT = 16 * MIB  # Characters.

_SPLIT = "split it into smaller releases, or leave out files that are not manifests"


class LimitError(InputError):
    """Nesting or aliases past their limit."""


def refusal(location: Location, message: str, remedy: str) -> InputError:
    return InputError([Problem(location, message, remedy)])


def too_deep(location: Location) -> InputError:
    message = f"values are nested more than {MAX_DEPTH} deep"
    return LimitError([Problem(location, message, "flatten them, or look for a stray '['")])


class Allowance:
    """What one reading has used so far, over all of its files."""

    def __init__(self) -> None:
        self.bytes = self.entries = self.objects = self.aliased = 0

    @property
    def exceeded(self) -> bool:
        return (
            self.bytes > MAX_INPUT_BYTES
            or self.entries > MAX_ENTRIES
            or self.objects > MAX_OBJECTS
            or self.aliased > MAX_ALIASED_VALUES
        )

    def take_bytes(self, count: int, file: str) -> None:
        self.bytes += count
        if self.bytes > MAX_INPUT_BYTES:
            raise refusal(Location(file), f"the input is larger than {MAX_INPUT_BYTES // MIB} MiB", _SPLIT)

    def take_text(self, text: bytes, file: str) -> None:
        """Sizes up a text without parsing it, which could take a minute."""
        self.entries += sum(map(text.count, (b"\n", b",", b"[", b"{", b"- -")))
        if self.entries > MAX_ENTRIES:
            raise refusal(Location(file), f"the input has more than {MAX_ENTRIES:,} lines and items", _SPLIT)
        self.objects += max(1, text.count(b"\n---"), text.count(b"\n- apiVersion:"))
        check_object_count(self.objects, file)

    def take_aliased(self, count: int, location: Location) -> None:
        self.aliased += count
        if self.aliased > MAX_ALIASED_VALUES:
            message = f"aliases expand to more than {MAX_ALIASED_VALUES:,} values"
            raise LimitError([Problem(location, message, "use fewer aliases of values that hold aliases themselves")])


def check_object_count(count: int, file: str) -> None:
    if count > MAX_OBJECTS:
        raise refusal(Location(file), f"the input has more than {MAX_OBJECTS:,} objects", _SPLIT)
