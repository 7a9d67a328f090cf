"""Copies a release's input as it was at a Git ref, with the bases and subcharts that it names."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from planner.errors import InputError
from planner.render.sources.chart_source import ChartSource
from planner.render.sources.folders import read_folder
from planner.render.sources.git import Checkout
from planner.render.sources.kustomization import read_kustomization
from planner.render.sources.repository import real_path


@contextmanager
def checkout_at(ref: str, near: Path) -> Iterator[Checkout]:
    with TemporaryDirectory(prefix="planner-base-") as scratch:
        yield Checkout(ref, near, Path(scratch))


def input_at(checkout: Checkout, path: Path) -> Path | None:
    """Returns the copy of what -f names, or None if the ref has nothing there to read."""
    copy = checkout.copy_of(path)
    if copy is None or not copy.is_dir():
        return copy
    with suppress(InputError, OSError):  # Reading the base finds the fault again, and names it.
        _copy_bases(checkout, copy, set())
        folder = read_folder(copy, checkout.root)
        return copy if folder.files or folder.to_build else None
    return copy


def chart_at(checkout: Checkout, chart: ChartSource) -> ChartSource | None:
    """Returns the chart with its values as they were, or None if the ref has no such chart."""
    values = tuple(str(copy) for file in chart.values if (copy := checkout.copy_of(Path(file))))
    if chart.path is None:
        # If none of its values are there, the change adds this environment.
        return replace(chart, values=values) if values or not chart.values else None
    if (copy := checkout.copy_of(chart.path)) is None or (chart.values and not values):
        return None
    with suppress(InputError, OSError):
        _copy_subcharts(checkout, copy, set())
    return replace(chart, ref=str(copy), values=values, version=None, dependencies_beside=chart.path)


def _copy_bases(checkout: Checkout, folder: Path, seen: set[Path]) -> None:
    kustomization = read_kustomization(folder, checkout.root) if folder.is_dir() and folder not in seen else None
    seen.add(folder)
    for reference in kustomization.references() if kustomization else ():
        if reference.is_resource and checkout.complete(folder / reference.text):
            _copy_bases(checkout, real_path(folder / reference.text), seen)


def _copy_subcharts(checkout: Checkout, folder: Path, seen: set[Path]) -> None:
    from planner.render.sources.chart_folder import local_dependencies  # Imported late: most input has no chart.

    seen.add(folder)
    for path in local_dependencies(folder) if folder.is_dir() else ():
        if checkout.complete(path) and real_path(path) not in seen:
            _copy_subcharts(checkout, real_path(path), seen)
