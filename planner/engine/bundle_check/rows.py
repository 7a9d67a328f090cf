"""Finds the slips in versions' rows on which no template fails."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from planner.documents.document import Document, KeyPath
from planner.documents.validate import nearest
from planner.errors import Problem
from planner.render.bundles.bundle import Bundle
from planner.render.bundles.components import COMPONENT_FILE
from planner.render.bundles.description import BUNDLE_FILE, parse_description
from planner.render.bundles.versions import rank
from planner.render.schema import leaves


def slips_in_rows(bundle: Bundle) -> Iterator[Problem]:
    files = [BUNDLE_FILE, *(f"{each.folder}/{COMPONENT_FILE}" for each in bundle.components())]
    documents = [parse_description(bundle.folder, bundle.files, name) for name in files]
    yield from _misspelt_keys(bundle, documents)
    for document in documents:
        for _, block, inner in _data_keys(document):
            value = document.at(path := (*block, *inner))
            if isinstance(value, float) and (written := document.written(path)) != str(value):
                yield Problem(document.locate(path), f"{written} is read as the number {value}", "put it in quotes")
        for index, row in enumerate(document.content.get("versions", ())):
            for key in ("upgradeFrom", "downgradeTo"):
                if key in row and rank(row[key]) > rank(row["version"]):
                    where = document.locate(("versions", index, key))
                    yield Problem(where, f"{key} is newer than {row['version']} itself", "name an older version")


def _misspelt_keys(bundle: Bundle, documents: Sequence[Document]) -> Iterator[Problem]:
    """Yields each key that no template names, where the data elsewhere has a similar one that a template does name."""
    texts = (text for name, text in bundle.files.items() if name.endswith(".j2"))
    named = {word for text in texts for pattern in (r"\w+", r"[-\w]+") for word in re.findall(pattern, text)}
    keys = [key for document in documents for key in _data_keys(document)]
    siblings: dict[KeyPath, set[str]] = defaultdict(set)
    for _, _, inner in keys:
        siblings[inner[:-1]].add(str(inner[-1]))
    for document, block, inner in keys:
        key, beside = str(inner[-1]), document.at((*block, *inner[:-1]))
        if key not in named and (meant := nearest(key, (siblings[inner[:-1]] & named) - set(beside))):
            yield Problem(document.locate((*block, *inner)), f"no template reads {key}", f"did you mean {meant}?")


def _data_keys(document: Document) -> list[tuple[Document, KeyPath, KeyPath]]:
    """Returns each key at any depth of a `data`, with the path to that `data` and the path inside it."""
    content = document.content
    blocks: list[KeyPath] = [("data",), *(("versions", row, "data") for row in range(len(content.get("versions", ()))))]
    blocks += [("releases", name, "data") for name in content.get("releases", ())]
    inner = {
        (block, tuple(path[:end])): None
        for block in blocks
        for path, _ in leaves(document.at(block) or {})
        for end in range(1, len(path) + 1)
        if isinstance(path[end - 1], str)
    }
    return [(document, block, path) for block, path in inner]
