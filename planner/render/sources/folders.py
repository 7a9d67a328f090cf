"""Finds the manifest files in a folder."""

import os
from collections.abc import Iterator
from pathlib import Path

from planner.documents.limits import MAX_INPUT_BYTES, input_error
from planner.documents.objects import KUSTOMIZE_REMEDY
from planner.documents.parse import parse
from planner.errors import Location

SUFFIXES = (".yaml", ".yml", ".json")
KUSTOMIZATION_NAMES = ("kustomization.yaml", "kustomization.yml", "Kustomization")


def manifest_files(folder: Path, within: Path | None = None) -> list[Path]:
    """Returns every manifest file under the folder, in an order that is the same on every machine."""
    files = list(_walk(folder, folder.resolve(), set(), within))
    if not files:
        remedy = f"check the path; planner reads files that end in {', '.join(SUFFIXES)}"
        raise input_error(Location(str(folder)), "this folder has no manifests", remedy)
    return files


def has_manifests(folder: Path) -> bool:
    return any(_walk(folder, folder.resolve(), set(), None))


def _walk(folder: Path, root: Path, seen: set[Path], within: Path | None) -> Iterator[Path]:
    if (real := folder.resolve()) in seen:
        return  # A link back to a folder that has been read.
    seen.add(real)
    for entry in sorted(folder.iterdir(), key=lambda entry: entry.name):
        if entry.name.startswith("."):
            continue
        is_read = entry.is_dir() or entry.name in KUSTOMIZATION_NAMES or entry.suffix.lower() in SUFFIXES
        if within and is_read and not Path(os.path.realpath(entry)).is_relative_to(within):
            raise input_error(Location(str(entry)), "this link leads outside the repository", "put a copy in its place")
        if entry.is_dir():
            yield from _walk(entry, root, seen, within)
        elif entry.name in KUSTOMIZATION_NAMES:
            _check_only_lists_files(entry, root)
        elif entry.suffix.lower() in SUFFIXES:
            yield entry


def _check_only_lists_files(kustomization: Path, root: Path) -> None:
    """Raises if a kustomization does more than list the folder's files, since planner would ignore the rest of it."""
    with kustomization.open("rb") as stream:
        documents = parse(stream.read(MAX_INPUT_BYTES + 1), str(kustomization))
    for document in documents:
        content = document.content if isinstance(document.content, dict) else {}
        for key, value in content.items():
            if value and key not in ("apiVersion", "kind", "metadata", "resources", "sortOptions"):
                message = f"this folder needs kustomize: its kustomization has {key!r}"
                raise input_error(document.locate((key,)), message, KUSTOMIZE_REMEDY)
        resources = content.get("resources")
        for index, resource in enumerate(resources if isinstance(resources, list) else ()):
            path = os.path.normpath(kustomization.parent.resolve() / str(resource))
            if not (Path(path).is_relative_to(root) and os.path.lexists(path)):
                message = "this folder needs kustomize: its kustomization lists a resource that is not in it"
                raise input_error(document.locate(("resources", index)), message, KUSTOMIZE_REMEDY)
