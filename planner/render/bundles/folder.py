"""Reads the files of a bundle's folder, and none outside it."""

from collections.abc import Iterator
from pathlib import Path

from planner.documents.limits import MIB, input_error
from planner.errors import Location

MAX_BUNDLE_BYTES = 8 * MIB
MAX_BUNDLE_FILES = 1000


def is_inside(folder: Path, path: Path) -> bool:
    return path.resolve().is_relative_to(folder.resolve())


def read_files(folder: Path) -> dict[str, str]:
    """Returns the text of each template, schema and script, by its path in the folder."""
    files: dict[str, str] = {}
    room = MAX_BUNDLE_BYTES
    for path in _candidates(folder):
        where = Location(str(path))
        if not path.is_file() or (path.is_symlink() and not is_inside(folder, path)):
            raise input_error(where, "a bundle may read only plain files in its own folder", "put a copy in its place")
        room -= path.stat().st_size
        if room < 0 or len(files) >= MAX_BUNDLE_FILES:
            message = f"a bundle may have {MAX_BUNDLE_FILES} files and {MAX_BUNDLE_BYTES // MIB} MiB"
            raise input_error(where, message, "give large manifests with -f instead")
        try:
            files[path.relative_to(folder).as_posix()] = path.read_text(encoding="utf-8-sig")
        except UnicodeError:
            raise input_error(where, "this is not UTF-8 text", "save it as UTF-8") from None
    return files


def _candidates(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.name == "examples":
            continue
        if path.suffix in (".j2", ".json", ".py", ".sh", ".yaml", ".yml"):
            yield path
        elif path.is_dir() and not path.is_symlink():
            yield from _candidates(path)
