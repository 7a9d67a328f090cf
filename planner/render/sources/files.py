"""Reads the Kubernetes objects that the user gives."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from planner.documents.document import Document
from planner.documents.limits import MAX_INPUT_BYTES, Allowance, check_object_count, refusal
from planner.documents.objects import cleaned, faults, unpack
from planner.documents.parse import admit, parse_admitted
from planner.documents.screen import screen
from planner.errors import InputError, Location, Problem
from planner.kube.objects import Manifest
from planner.render.sources.folders import manifest_files

STDIN = "<stdin>"


def read_paths(paths: Sequence[str]) -> list[Document]:
    """The objects in files, folders and `-` (standard input). Raises one InputError for all of them."""
    allowance = Allowance()
    problems: list[Problem] = []
    files: list[str] = []
    for path in paths:
        with _noting(problems, path):
            files += map(str, manifest_files(Path(path))) if path not in ("", "-") and Path(path).is_dir() else [path]
    # Every file is sized up before any is parsed, so that too much input is refused at once.
    texts = []
    for file in files:
        name = STDIN if file == "-" else file
        with _noting(problems, name):
            texts.append((admit(_contents(file), name, allowance), name))
        if allowance.exceeded:
            raise InputError(problems)
    return _objects(texts, allowance, problems)


def read_bytes(data: bytes, file: str) -> list[Document]:
    """The objects in one text. `file` names it in errors."""
    allowance = Allowance()
    return _objects([(admit(data, file, allowance), file)], allowance, [])


def from_object(manifest: Manifest, file: str) -> Document:
    """An object that has no text, as from a cluster: checked and cleaned like one from a file."""
    document = Document(manifest, file)
    if problems := faults(document):
        raise InputError(problems)
    return cleaned(document)


def _contents(file: str) -> bytes:
    if file != "-":
        with Path(file).open("rb") as stream:
            return stream.read(MAX_INPUT_BYTES + 1)
    if sys.stdin is None or sys.stdin.isatty():
        raise refusal(Location(STDIN), "nothing is piped in", "pipe manifests into planner, or name a file")
    return sys.stdin.buffer.read(MAX_INPUT_BYTES + 1)


def _objects(texts: Sequence[tuple[bytes, str]], allowance: Allowance, problems: list[Problem]) -> list[Document]:
    screen(texts)
    objects: list[Document] = []
    for text, file in texts:
        documents, found = parse_admitted(text, file, allowance)
        candidates = [item for document in documents for item in unpack(document)]
        check_object_count(len(objects) + len(candidates), file)
        for candidate in candidates:
            if wrong := faults(candidate):
                found += wrong
            else:
                objects.append(cleaned(candidate))
        problems += sorted(found, key=lambda problem: problem.location.line or 0)
        if allowance.exceeded:
            break
    if problems:
        raise InputError(problems)
    return objects


@contextmanager
def _noting(problems: list[Problem], path: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        problems += error.problems
    except OSError as error:
        remedy = "check its permissions" if isinstance(error, PermissionError) else "check the path"
        problems.append(Problem(Location(str(error.filename or path)), f"cannot read it: {error.strerror}", remedy))
