"""Works out how an output folder must change to hold a release."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from planner.errors import PlannerError
from planner.kube.hooks import hook_of
from planner.kube.objects import Manifest
from planner.render.gitops.annotate import Tool, for_tool
from planner.render.gitops.flux_layout import FluxSettings, check_same_kustomizations, flux_layout
from planner.render.gitops.folder import FolderChanges, OutputFolder, reporting_file_errors
from planner.render.gitops.layout import OutputFile, object_files
from planner.render.gitops.plain import over_earlier_hooks
from planner.render.release import RenderedRelease


@dataclass(frozen=True, slots=True)
class Draft:
    """What a folder is to hold. Nothing has been written."""

    tool: Tool | None
    objects: list[Manifest]
    changes: FolderChanges
    warnings: list[str]


def check_apart(out_dir: Path, inputs: Iterable[str]) -> None:
    """Raises if the output folder lies in an input folder, where the next render would read it."""
    real = out_dir.resolve()
    for given in inputs:
        source = Path(given).resolve()
        if real.is_relative_to(source) and not any(part.startswith(".") for part in real.relative_to(source).parts):
            problem = f"{out_dir} is inside the input {given}, so the next render would read this one's output"
            raise PlannerError(problem, remedy="choose a folder outside it, or name the input files one by one")


def draft_for(
    folder: OutputFolder, release: RenderedRelease, tool: Tool | None, flux: FluxSettings, inputs: Collection[str] = ()
) -> Draft:
    """Returns the release laid out for the folder. Raises if the folder cannot take it."""
    objects, root = for_tool(release, tool), folder.root
    warnings: list[str] = []
    with reporting_file_errors(root):
        check_same_kustomizations(root, folder.own, flux if tool == "flux" else None)
        if tool is None and any(map(hook_of, objects)):
            objects, notices = over_earlier_hooks(objects, folder.objects, release)
            warnings += [notice.message for notice in notices]
        files = _flux_files(release, folder, flux, warnings) if tool == "flux" else object_files(objects, release)
        for subfolder in sorted({(root / path).parent for path in files}):
            check_apart(subfolder, inputs)
        return Draft(tool, objects, folder.changes(files), warnings)


def _flux_files(
    release: RenderedRelease, folder: OutputFolder, flux: FluxSettings, warnings: list[str]
) -> dict[str, OutputFile]:
    path = flux.path or _path_in_repository(folder.root, warnings)
    layout = flux_layout(release, replace(flux, path=path), folder.root, folder.own)
    for subfolder in layout.renamed:
        folder.check_removable(subfolder)
    warnings += layout.warnings
    return layout.files


def _path_in_repository(root: Path, warnings: list[str]) -> str:
    real = root.resolve()
    for top in (real, *real.parents):
        if (top / ".git").exists():
            return real.relative_to(top).as_posix()
    here = Path.cwd().resolve()
    guess = real.relative_to(here).as_posix() if real.is_relative_to(here) else real.name
    warnings.append(f"{root} is in no Git repository, so Flux is told to look in ./{guess}; --flux-path sets that")
    return guess


def describe(changes: FolderChanges, folder: OutputFolder, *, done: bool) -> list[str]:
    """Returns a line for each file that changes."""
    new, changed, stale = ("created", "updated", "removed") if done else ("missing", "changed", "stale")
    words = {path: changed if path in folder.own else new for path in changes.writes}
    words |= dict.fromkeys(changes.stale, stale)
    return [f"{words[path]:8}{folder.root / path}" for path in sorted(words)]
