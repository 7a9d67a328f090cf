"""Turns YAML or JSON text into documents. Nothing here knows what a Kubernetes object is."""

import re
from collections.abc import Callable, Iterator
from functools import partial

from planner.documents.document import Document, LazyOutline
from planner.documents.encoding import decode, normalize_lines
from planner.documents.hot_spots import hot_spots, too_deep_in_json
from planner.documents.json_values import load_json
from planner.documents.limits import InputBudget
from planner.documents.yaml_events import DocumentText
from planner.documents.yaml_values import load_yaml, outline_yaml
from planner.errors import InputError, Location, Problem

Parsed = tuple[list[Document], list[Problem]]  # The good documents, and the first problem of each bad one.

_JSON_OBJECT = re.compile(r'\s*\{\s*"')
_NEXT_DOCUMENT = re.compile(r"\n(?=(?:%YAML [^\n]*\n)?---[ \t\n])")


def parse(data: bytes | str, file: str) -> list[Document]:
    """Returns the documents of a YAML or JSON file, less the empty ones. Raises one InputError for all bad ones."""
    return _parse_all(read_documents, data, file)


def parse_yaml(text: str, file: str) -> list[Document]:
    """Returns the documents of a text that is YAML even if it starts like JSON, such as a template's output."""
    return _parse_all(_read_yaml, text, file)


def check_size(data: bytes | str, file: str, budget: InputBudget) -> str:
    """Returns the data as normalized text, if it is within the limits that can be checked without parsing all of it."""
    budget.count_bytes(len(data), file)
    text = normalize_lines(data if isinstance(data, str) else decode(data, file))
    budget.count_text(text, file)
    if _is_json(text):
        if line := too_deep_in_json(text):
            raise budget.too_deep(Location(file, line))
        return text
    for part in hot_spots(text, file):
        aliased = budget.aliased
        try:
            load_yaml(part, budget)
        except InputError:
            if budget.exceeded:  # Any other fault is reported in its turn, and may come from cutting the part out.
                raise
        budget.aliased = aliased
    return text


def read_documents(text: str, file: str, budget: InputBudget, repeats: list[Problem] | None = None) -> Parsed:
    """Parses a text from `check_size`: as JSON if it starts with `{"` and has no `---` line, and otherwise as YAML."""
    if not _is_json(text):
        return _read_yaml(text, file, budget, repeats)
    try:
        return load_json(text, file), []
    except InputError as error:
        return [], list(error.problems)


def _is_json(text: str) -> bool:
    return bool(_JSON_OBJECT.match(text)) and "\n---" not in text


def _parse_all(read: Callable[[str, str, InputBudget], Parsed], data: bytes | str, file: str) -> list[Document]:
    budget = InputBudget()
    documents, problems = read(check_size(data, file, budget), file, budget)
    if problems:
        raise InputError(problems)
    return documents


def _read_yaml(text: str, file: str, budget: InputBudget, repeats: list[Problem] | None = None) -> Parsed:
    documents: list[Document] = []
    problems: list[Problem] = []
    for source in _split(text, file):
        try:
            value, line = load_yaml(source, budget, repeats)
        except InputError as error:
            problems += error.problems
            if budget.exceeded:
                break
            continue
        if value is not None:
            documents.append(Document(value, file, line, LazyOutline(partial(outline_yaml, source))))
    return documents, problems


def _split(text: str, file: str) -> Iterator[DocumentText]:
    """Cuts the text at each `---` line, as kubectl does, so that an error in one document does not hide the next."""
    start, line = 0, 1
    for end in (*(match.end() for match in _NEXT_DOCUMENT.finditer(text)), len(text)):
        piece = text[start:end]
        lines = piece.count("\n")
        if lines == 1 and piece.startswith("%YAML "):
            continue  # The directive belongs to the next document.
        yield DocumentText(piece, file, line)
        start, line = end, line + lines
