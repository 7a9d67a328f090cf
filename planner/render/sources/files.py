"""Reads the Kubernetes objects that the user gives."""

import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from planner.documents.document import Document
from planner.documents.limits import MAX_INPUT_BYTES, InputBudget, input_error
from planner.documents.manifests import manifest_text, read_objects
from planner.documents.objects import validate_object, without_server_fields
from planner.errors import InputError, Location, PlannerError, Problem
from planner.kube.objects import Manifest
from planner.render.request import RenderOptions, RenderRequest, read_request
from planner.render.sources.folders import manifest_files

STDIN = "<stdin>"
_HELM_SOURCE = re.compile(r"^# Source: \S+/", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Input:
    """The objects that the user gives, and the files that were given with none in them."""

    documents: Sequence[Document] = ()
    empty_files: Sequence[str] = ()
    helm_files: frozenset[str] = frozenset()  # Those with text that `helm template` has printed.

    def request(self, options: RenderOptions) -> RenderRequest:
        return replace(read_request(self.documents, options, empty_files=self.empty_files), helm_files=self.helm_files)


def read_input(paths: Sequence[str], *, within: Path | None = None) -> Input:
    """Reads a release's input. A command that fails leaves an empty pipe or file behind, so this minds those.

    With `within`, a link in a folder may not lead out of that directory.
    """
    if not paths:
        raise PlannerError("no input is given", remedy="name a file or a folder with -f, or pipe into -f -")
    documents, texts = _read(paths, within)
    sources = {document.file for document in documents}
    empty = [file for _, file in texts if file not in sources]
    if documents and STDIN in empty:
        raise PlannerError("standard input holds no objects", remedy="check the command that is piped into -f -")
    return Input(documents, empty, frozenset(file for text, file in texts if _HELM_SOURCE.search(text)))


def read_paths(paths: Sequence[str]) -> list[Document]:
    """Returns the objects in files, folders and `-` (standard input). Raises one InputError for all of them."""
    return _read(paths)[0]


def _read(paths: Sequence[str], within: Path | None = None) -> tuple[list[Document], list[tuple[str, str]]]:
    budget = InputBudget()
    problems: list[Problem] = []
    files: list[str] = []
    for path in paths:
        with _collecting(problems, path):
            is_folder = path not in ("", "-") and Path(path).is_dir()
            files += map(str, manifest_files(Path(path), within)) if is_folder else [path]
    # The size of every file is checked before any is parsed, so that too much input is refused at once.
    texts = []
    for file in files:
        name = STDIN if file == "-" else file
        with _collecting(problems, name):
            texts.append((manifest_text(_contents(file), name, budget), name))
        if budget.exceeded:
            raise InputError(problems)
    return _objects(texts, budget, problems), texts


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
        raise input_error(Location(STDIN), "nothing is piped in", "pipe manifests into planner, or name a file")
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
