"""A chart's files, read into memory. helm gets a copy of them, so it can read nothing that was not checked here."""

import io
import json
import re
import tarfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any

from planner.documents.document import Document
from planner.documents.limits import MAX_INPUT_BYTES, MIB, input_error
from planner.documents.parse import parse_yaml
from planner.errors import Location
from planner.render.sources.chart_ignore import IGNORE_FILE

_MOST_FILES = 20_000
DEEPEST = 10  # Charts within charts.
_SCHEMA_HOME = re.compile(r"https?://json-schema\.org/")


@dataclass(frozen=True)
class ChartFiles:
    label: str  # The chart as messages name it.
    files: Mapping[str, bytes]  # By their paths in the chart.
    stale: tuple[str, ...] = ()  # A message for each subchart that is not what its dependency now names.

    @cached_property
    def description(self) -> Document:
        """Chart.yaml."""
        found = yaml_file(self.files, "Chart.yaml", self.label)
        if not (found.written(("name",)) and found.written(("version",))):
            remedy = "give the folder that holds a Chart.yaml with a name and a version; -f takes plain manifests"
            raise input_error(Location(self.label), "this is not a chart", remedy)
        return found

    @cached_property
    def names_remote_schema(self) -> bool:
        """Whether checking the values would make helm load an address, or a file, of the chart's choice."""
        schemas = (data for path, data in self._all if path.endswith("values.schema.json"))
        return any(map(_leads_elsewhere, schemas))

    @cached_property
    def code(self) -> bytes:
        """All that stands between `{{` and `}}` in the chart and its subcharts."""
        texts = (data for path, data in self._all if not path.lower().endswith((".md", "notes.txt")))
        return b"\n".join(map(template_code, texts))

    @contextmanager
    def on_disk(self) -> Iterator[Path]:
        with TemporaryDirectory(prefix="planner-chart-") as scratch:
            for path, data in self.files.items():
                try:
                    Path(scratch, path).parent.mkdir(parents=True, exist_ok=True)
                    Path(scratch, path).write_bytes(data)
                except OSError as error:
                    problem = f"cannot make a temporary copy of {path}: {error.strerror}"
                    raise input_error(Location(self.label), problem, "check its name, and the free space") from None
            yield Path(scratch)

    @cached_property
    def _all(self) -> list[tuple[str, bytes]]:
        return list(within_limits(_with_subcharts(self.files, self.label, 0), self.label))


def template_code(text: bytes) -> bytes:
    """Returns the actions of a Go template, less its comments."""
    actions = (piece.partition(b"}}")[0] for piece in text.split(b"{{")[1:])
    return b"\n".join(action for action in actions if not action.lstrip(b"- ").startswith(b"/*"))


def unpacked(archive: bytes, label: str) -> ChartFiles:
    files = dict(within_limits(_members(archive, label), label))
    files.pop(IGNORE_FILE, None)  # helm applies it to a folder only, and this is about to become one.
    return ChartFiles(label, files)


def yaml_file(files: Mapping[str, bytes], path: str, label: str) -> Document:
    file = f"{label}/{path}"
    return next(iter(parse_yaml(files.get(path, b"").decode("utf-8-sig", "replace"), file)), Document({}, file))


def _members(archive: bytes, label: str) -> Iterator[tuple[str, bytes]]:
    remedy = "give a chart's folder, or what `helm package` makes of it"
    try:
        with tarfile.open(fileobj=io.BytesIO(archive), mode="r:gz") as tar:
            for member in tar:
                parts = PurePosixPath(member.name.replace("\\", "/")).parts
                if ".." in parts:
                    raise input_error(Location(label), "this archive has a path that leads out of it", remedy)
                if member.isfile() and parts[1:] and (stream := tar.extractfile(member)):
                    yield "/".join(parts[1:]), stream.read(MAX_INPUT_BYTES + 1)
    except (tarfile.TarError, EOFError, OSError, zlib.error):
        raise input_error(Location(label), "this is not a chart's archive", remedy) from None


def _with_subcharts(files: Mapping[str, bytes], label: str, depth: int) -> Iterator[tuple[str, bytes]]:
    for path, data in files.items():
        if not re.search(r"(^|/)charts/[^/]+\.tgz$", path):
            yield path, data
        elif depth < DEEPEST:
            yield from _with_subcharts(unpacked(data, f"{label}/{path}").files, label, depth + 1)
        else:
            raise input_error(Location(label), f"its charts are nested more than {DEEPEST} deep", "flatten them")


def within_limits(files: Iterator[tuple[str, bytes]], label: str) -> Iterator[tuple[str, bytes]]:
    size = 0
    for count, (path, data) in enumerate(files):
        size += len(data)
        if size > MAX_INPUT_BYTES or count >= _MOST_FILES:
            message = f"this chart has more than {MAX_INPUT_BYTES // MIB} MiB or {_MOST_FILES:,} files"
            raise input_error(Location(label), message, "give it a folder of its own, or use `helm package`")
        yield path, data


def _leads_elsewhere(schema: bytes) -> bool:
    found = []

    def note(pairs: list[tuple[str, Any]]) -> None:
        for key, value in (pair for pair in pairs if isinstance(pair[1], str)):
            is_reference = key in ("$ref", "$dynamicRef", "$recursiveRef") and not value.startswith("#")
            found.append(is_reference or (key == "$schema" and not _SCHEMA_HOME.match(value)))

    try:
        json.loads(schema, object_pairs_hook=note)
    except (ValueError, RecursionError):
        return bool(schema.strip())  # helm's parser may take more than ours.
    return any(found)
