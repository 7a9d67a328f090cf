"""Reads a chart from its folder, with the dependencies that its Chart.yaml names."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from planner.documents.limits import input_error
from planner.errors import Location
from planner.kube.objects import entries
from planner.render.sources.chart_files import DEEPEST, ChartFiles, unpacked, within_limits, yaml_file
from planner.render.sources.chart_ignore import IGNORE_FILE, IgnoreRules
from planner.render.sources.repository import (
    check_link,
    is_inside,
    read_checked_file,
    read_file,
    real_path,
    repository_of,
)

_NEVER_IGNORED = (IGNORE_FILE, "Chart.lock", "requirements.lock")
_EXACT_VERSION = re.compile(r"v?\d+\.\d+\.\d+([-+][\w.+-]+)?")

# Takes a dependency's name, repository and version. Returns its archive, or None if it may not be fetched.
FetchDependency = Callable[[str, str, str], bytes | None]


def read_chart(path: Path, fetch: FetchDependency) -> ChartFiles:
    """Reads a folder or an archive. A folder gets the dependencies that its charts/ lacks."""
    if not path.is_dir():
        return unpacked(read_file(path), str(path))
    stale: list[str] = []
    try:
        files = dict(within_limits(_chart_folder(path, repository_of(path), fetch, 0, stale), str(path)))
    except OSError as error:
        where = Location(str(error.filename or path))
        raise input_error(where, f"cannot read it: {error.strerror}", "check the path and its permissions") from None
    return ChartFiles(str(path), files, tuple(stale))


def local_dependencies(folder: Path) -> list[Path]:
    """Returns the folders that a chart's `file://` dependencies name."""
    files = {
        name: read_file(folder / name) for name in ("Chart.yaml", "requirements.yaml") if (folder / name).is_file()
    }
    return [folder / each.path for each in _dependencies(files, str(folder)) if each.path is not None]


@dataclass(frozen=True, slots=True, kw_only=True)
class _Dependency:
    name: str
    repository: str
    version: str  # The lock file's, where a range is asked for.
    location: Location

    @property
    def path(self) -> str | None:
        return self.repository.removeprefix("file://") if self.repository.startswith("file://") else None


def _dependencies(files: Mapping[str, bytes], label: str) -> Iterator[_Dependency]:
    """Yields each once, whatever aliases it has. A chart of Helm 2's form lists them in requirements.yaml."""
    stem = "requirements" if "requirements.yaml" in files else "Chart"
    listing, lock = (yaml_file(files, f"{stem}.{suffix}", label) for suffix in ("yaml", "lock"))
    seen = set()
    for index, entry in enumerate(entries(listing.content, "dependencies")):
        name, repository = (str(entry.get(key) or "") for key in ("name", "repository"))
        version = listing.written(("dependencies", index, "version")) or ""
        if not _EXACT_VERSION.fullmatch(version):
            locked = (each for each in entries(lock.content, "dependencies") if each.get("name") == name)
            version = next((str(each.get("version")) for each in locked), version)
        if (name, version) not in seen:
            seen.add((name, version))
            location = listing.locate(("dependencies", index))
            yield _Dependency(name=name, repository=repository, version=version, location=location)


def _chart_folder(
    folder: Path, root: Path | None, fetch: FetchDependency, depth: int, stale: list[str]
) -> Iterator[tuple[str, bytes]]:
    label, files = str(folder), _own_files(folder, root)
    yield from files.items()
    wanted = list(_dependencies(files, label))
    present = list(_subcharts(files, label)) if wanted else []
    for index, each in enumerate(wanted):
        place, remedy = f"charts/dependency-{index}", f"run `helm dependency build {folder}`"
        inner = None if each.path is None else folder / each.path
        is_readable = inner is not None and "\0" not in each.repository and is_inside(inner, root) and depth < DEEPEST
        if copies := [copy for copy in present if str(copy.description.at(("name",))) == each.name]:
            source = _own_files(inner, root) if inner and is_readable and inner.is_dir() else None
            if each.repository and not any(_is_current(copy, each.version, source) for copy in copies):
                stale.append(f"{each.location}: {copies[0].label} is used, and is out of date; {remedy}")
        elif inner and is_readable:
            yield from ((f"{place}/{path}", data) for path, data in _chart_folder(inner, root, fetch, depth + 1, stale))
        elif inner:
            problem = f"{each.name} is outside the repository, or depends on itself"
            raise input_error(each.location, problem, "correct its path")
        elif archive := fetch(each.name, each.repository, each.version):
            yield f"{place}.tgz", archive
        else:
            raise input_error(each.location, f"the dependency {each.name} is not in charts/", remedy)


def _subcharts(files: Mapping[str, bytes], label: str) -> Iterator[ChartFiles]:
    for path, data in files.items():
        if re.fullmatch(r"charts/[^_./][^/]*\.tgz", path):
            yield unpacked(data, f"{label}/{path}")
        elif found := re.fullmatch(r"(charts/[^_./][^/]*)/Chart\.yaml", path):
            start = f"{found[1]}/"
            own = {name.removeprefix(start): text for name, text in files.items() if name.startswith(start)}
            yield ChartFiles(f"{label}/{found[1]}", own)


def _is_current(copy: ChartFiles, version: str, source: Mapping[str, bytes] | None) -> bool:
    """Whether a subchart has the version that is asked for and, if it was packed from a folder, that folder's content.

    helm uses it either way, so a change to the dependency would seem to change nothing.
    """

    def content(files: Mapping[str, bytes]) -> dict[str, bytes]:
        return {path: data for path, data in files.items() if path.startswith(("templates/", "crds/", "values.yaml"))}

    found = str(copy.description.written(("version",)))
    if _EXACT_VERSION.fullmatch(version) and version.lstrip("v").split("+")[0] != found.lstrip("v").split("+")[0]:
        return False
    return source is None or content(source) == content(copy.files)


def _own_files(folder: Path, root: Path | None) -> dict[str, bytes]:
    """Returns the files under a chart's folder, less those that it ignores."""
    check_link(ignore_file := folder / IGNORE_FILE, root)
    rules = IgnoreRules.of(read_checked_file(ignore_file) if ignore_file.is_file() else b"")

    def walk(inner: Path, prefix: str, above: tuple[Path, ...]) -> Iterator[tuple[str, bytes]]:
        for entry in sorted(each for each in inner.iterdir() if each.name != ".git"):
            path = prefix + entry.name
            if path not in _NEVER_IGNORED and rules.cover(path, is_folder=entry.is_dir()):
                continue
            check_link(entry, root)
            if entry.is_file():
                yield path, read_checked_file(entry)
            elif entry.is_dir() and real_path(entry) not in above:
                yield from walk(entry, f"{path}/", (*above, real_path(entry)))

    return dict(within_limits(walk(folder, "", (real_path(folder),)), str(folder)))
