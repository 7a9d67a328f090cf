"""The moves of a sequence, as plain data. A move's `repr` is Python, so that it can be pasted into a test."""

from dataclasses import dataclass, fields

from tests.lifecycle.inputs import Input

_move = dataclass(frozen=True, repr=False)


class Move:
    def __repr__(self):
        given = (f"{f.name}={getattr(self, f.name)!r}" for f in fields(self) if getattr(self, f.name) != f.default)
        return f"{type(self).__name__}({', '.join(given)})"


@dataclass(frozen=True, repr=False, kw_only=True)
class Command(Move):
    halt: bool = False  # --on-failure halt
    pause: bool = False  # --pause-after-canary
    accept: tuple[str, ...] = ()
    kill_after: int | None = None  # This many writes. A run that makes fewer ends as usual.
    again: bool = False  # Once it has been killed, the same command runs again.


@_move
class Apply(Command):
    input: Input


@_move
class Restart(Command):
    pass


@_move
class Rollback(Command):
    to: int | None = None


@_move
class Uninstall(Command):
    pass


@_move
class Taint(Move):
    node: int
    is_on: bool = True


@_move
class NodeDown(Move):
    node: int
    is_on: bool = True


@_move
class Mend(Move):
    """The crashing image starts to work, as when what it depends on comes back."""

    image: str


@_move
class InstallByOthers(Move):
    """Another field manager creates those objects of the input that are named, or all, unless they exist."""

    input: Input
    keys: tuple[str, ...] = ()


@_move
class Hotfix(Move):
    """Someone edits a workload's image, or the value of a ConfigMap or Secret."""

    key: str
    value: str


@_move
class DeleteObject(Move):
    key: str


@_move
class LoseRecord(Move):
    pass


@_move
class LoseRevision(Move):
    back: int = 0  # Counted from the newest Secret.


@_move
class RestoreBackup(Move):
    """Everything in the namespace is created again with a new UID. It does nothing while a change is unfinished."""

    keeps_managed_fields: bool = True
