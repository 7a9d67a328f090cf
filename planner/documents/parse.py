"""Text to documents, for any YAML or JSON. Nothing here knows what a Kubernetes object is."""

import re
from collections.abc import Iterator
from functools import cache, partial

from planner.documents.document import Document
from planner.documents.encoding import normalised
from planner.documents.json_values import load_json
from planner.documents.limits import Allowance, refusal
from planner.documents.yaml_events import Source
from planner.documents.yaml_values import load_yaml, outline_yaml
from planner.errors import InputError, Location, Problem

LOOKS_LIKE_JSON = re.compile(rb"\s*[{\[]")
_NEXT_DOCUMENT = re.compile(rb"\n(?=(?:%YAML [^\n]*\n)?---\s)")


def parse(data: bytes | str, file: str) -> list[Document]:
    """Every document that is not empty. Raises InputError, with the first fault of each bad document."""
    allowance = Allowance()
    documents, problems = parse_admitted(admit(data, file, allowance), file, allowance)
    if problems:
        raise InputError(problems)
    return documents


def admit(data: bytes | str, file: str, allowance: Allowance) -> bytes:
    """The text in its normal form, if it is within the limits that can be checked without parsing."""
    allowance.take_bytes(len(data), file)
    text = normalised(data, file)
    allowance.take_text(text, file)
    return text


def parse_admitted(text: bytes, file: str, allowance: Allowance) -> tuple[list[Document], list[Problem]]:
    """The good documents, and what is wrong with the others."""
    if not LOOKS_LIKE_JSON.match(text):
        return _parse_yaml(text, file, allowance)
    try:
        return load_json(text.decode(), file), []
    except InputError as error:
        return [], list(error.problems)
    except ValueError as error:
        line, reason = getattr(error, "lineno", None), getattr(error, "msg", "").removesuffix(" at")
    # YAML may start with a bracket too.
    documents, problems = _parse_yaml(text, file, allowance)
    if problems and line and file.lower().endswith(".json"):
        remedy = "check the commas, quotes and brackets on this line and the one before"
        return [], list(refusal(Location(file, line), f"invalid JSON: {reason}", remedy).problems)
    return documents, problems


def _parse_yaml(text: bytes, file: str, allowance: Allowance) -> tuple[list[Document], list[Problem]]:
    documents: list[Document] = []
    problems: list[Problem] = []
    for source in split(text, file):
        try:
            value, line = load_yaml(source, allowance)
        except InputError as error:
            problems += error.problems
            if allowance.exceeded:
                break
            continue
        if value is not None:
            documents.append(Document(value, file, line, cache(partial(outline_yaml, source))))
    return documents, problems


def split(text: bytes, file: str, border: re.Pattern[bytes] = _NEXT_DOCUMENT) -> Iterator[Source]:
    """Cuts at `---` before parsing, as kubectl does. One bad document then hides nothing about the next."""
    start, line = 0, 1
    for end in (*(match.end() for match in border.finditer(text)), len(text)):
        piece = text[start:end]
        lines = piece.count(b"\n")
        if lines == 1 and piece.startswith(b"%YAML "):
            continue  # The directive belongs to the next piece.
        yield Source(piece, file, line)
        start, line = end, line + lines
