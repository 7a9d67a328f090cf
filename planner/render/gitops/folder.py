"""An output folder, in which planner changes its own files and no others.

A file is planner's if its first line says so and names the file's own path. A copy that somebody made is thus theirs.
"""

import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from planner.errors import PlannerError
from planner.render.release import RenderedRelease


@dataclass(frozen=True, slots=True)
class File:
    text: str
    secret: bool = False


@dataclass(frozen=True, slots=True)
class Changes:
    writes: Mapping[str, File]
    stale: tuple[str, ...]


class Folder:
    """Paths are relative to the root, with forward slashes."""

    def __init__(self, root: Path, release: RenderedRelease) -> None:
        self.root = root
        self._owner = f"{release.namespace}/{release.name}".removeprefix("/")
        self.own = {path: text for path in self._yaml_files() if (text := self._own_text(path)) is not None}

    def changes(self, files: Mapping[str, File]) -> Changes:
        """What it takes for the folder to hold these files. Refuses if something else is in the way."""
        if taken := sorted({str(found) for path in files if (found := self._obstacle(path))}):
            raise PlannerError(
                f"planner did not render these for the release {self._owner}, so it will not replace them:\n  "
                + "\n  ".join(taken),
                remedy="give --out-dir a folder for this release alone, or move them away",
            )
        wanted = {path: File(self._header(path) + file.text, file.secret) for path, file in files.items()}
        return Changes(
            {path: file for path, file in wanted.items() if self.own.get(path) != file.text.encode()},
            tuple(sorted(self.own.keys() - files.keys())),
        )

    def write(self, changes: Changes) -> None:
        """Writes everything aside first, so that a full disk leaves the old output whole."""
        self.root.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".planner-", dir=self.root) as aside:
            drafts = {path: Path(aside, str(index)) for index, path in enumerate(changes.writes)}
            for path, file in changes.writes.items():
                drafts[path].touch(0o600 if file.secret else 0o666)
                drafts[path].write_bytes(file.text.encode())
            for path in drafts:
                (self.root / path).parent.mkdir(exist_ok=True)
            for path, draft in drafts.items():
                draft.replace(self.root / path)
        for path in changes.stale:
            (self.root / path).unlink()
        for folder in {path.partition("/")[0] for path in changes.stale if "/" in path}:
            with suppress(OSError):  # It still holds files.
                (self.root / folder).rmdir()

    def strangers(self, folder: str) -> list[Path]:
        """What a subfolder holds besides planner's files."""
        return sorted(entry for entry in (self.root / folder).iterdir() if f"{folder}/{entry.name}" not in self.own)

    def _header(self, path: str) -> str:
        return f"# Rendered by planner: {path} of the release {self._owner}. Edits here are lost.\n"

    def _yaml_files(self) -> Iterator[str]:
        for pattern in ("*.yaml", "*/*.yaml"):
            for file in self.root.glob(pattern):
                if (
                    file.is_file()
                    and not file.is_symlink()
                    and (file.parent == self.root or not file.parent.is_symlink())
                ):
                    yield file.relative_to(self.root).as_posix()

    def _own_text(self, path: str) -> bytes | None:
        text = (self.root / path).read_bytes().replace(b"\r\n", b"\n")  # Git may check files out with CRLF.
        return text if text.startswith(os.fsencode(self._header(path))) else None

    def _obstacle(self, path: str) -> Path | None:
        file = self.root / path
        if "/" in path and (file.parent.is_symlink() or file.parent.is_file()):
            return file.parent
        return file if path not in self.own and os.path.lexists(file) else None
