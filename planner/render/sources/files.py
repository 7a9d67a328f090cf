"""Reads the Kubernetes objects that the user gives."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from planner.documents.document import Document
from planner.documents.limits import MAX_INPUT_BYTES, InputBudget, refusal
from planner.documents.manifests import manifest_text, read_objects
from planner.documents.objects import validate_object, without_server_fields
from planner.errors import InputError, Location, Problem
from planner.kube.objects import Manifest
from planner.render.sources.folders import manifest_files

STDIN = "<stdin>"


def read_paths(paths: Sequence[str]) -> list[Document]:
    """Returns the objects in files, folders and `-` (standard input). Raises one InputError for all of them."""
    budget = InputBudget()
    problems: list[Problem] = []
    files: list[str] = []
    for path in paths:
        with _collecting(problems, path):
            files += map(str, manifest_files(Path(path))) if path not in ("", "-") and Path(path).is_dir() else [path]
    # The size of every file is checked before any is parsed, so that too much input is refused at once.
    texts = []
    for file in files:
        name = STDIN if file == "-" else file
        with _collecting(problems, name):
            texts.append((manifest_text(_contents(file), name, budget), name))
        if budget.exceeded:
            raise InputError(problems)
    return _objects(texts, budget, problems)


def read_bytes(data: bytes, file: str) -> list[Document]:
    """Returns the objects in one text. `file` names it in errors."""
    budget = InputBudget()
    return _objects([(manifest_text(data, file, budget), file)], budget, [])


def from_object(manifest: Manifest, file: str) -> Document:
    """Returns a document for an object that has no text, as from a cluster, checked and cleaned as a file's is."""
    document = Document(manifest, file)
    if problems := validate_object(document):
        raise InputError(problems)
    return without_server_fields(document)


def _contents(file: str) -> bytes:
    if file != "-":
        with Path(file).open("rb") as stream:
            return stream.read(MAX_INPUT_BYTES + 1)
    if sys.stdin is None or sys.stdin.isatty():
        raise refusal(Location(STDIN), "nothing is piped in", "pipe manifests into planner, or name a file")
    return sys.stdin.buffer.read(MAX_INPUT_BYTES + 1)


def _objects(texts: Sequence[tuple[str, str]], budget: InputBudget, problems: list[Problem]) -> list[Document]:
    objects, found = read_objects(texts, budget)
    if problems or found:
        raise InputError([*problems, *found])
    return objects


@contextmanager
def _collecting(problems: list[Problem], path: str) -> Iterator[None]:
    """Adds an error from the block to `problems`, so that the other files are still read."""
    try:
        yield
    except InputError as error:
        problems += error.problems
    except OSError as error:
        remedy = "check its permissions" if isinstance(error, PermissionError) else "check the path"
        problems.append(Problem(Location(str(error.filename or path)), f"cannot read it: {error.strerror}", remedy))
