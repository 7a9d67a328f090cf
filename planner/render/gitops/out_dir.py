"""Brings an output folder up to date, or says how it is not."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from pathlib import Path

from planner.errors import PlannerError
from planner.kube.hooks import hook_of
from planner.kube.objects import Ref
from planner.reasons import Reason
from planner.render.gitops.annotate import Tool, for_tool
from planner.render.gitops.flux_layout import FluxSettings, check_same_kustomizations, flux_layout
from planner.render.gitops.folder import FolderChanges, OutputFolder
from planner.render.gitops.layout import OutputFile, object_files
from planner.render.release import RenderedRelease


def check_apart(out_dir: Path, inputs: Iterable[str]) -> None:
    """Raises if the output folder lies in an input folder, where the next render would read it."""
    real = out_dir.resolve()
    for given in inputs:
        source = Path(given).resolve()
        if real.is_relative_to(source) and not any(part.startswith(".") for part in real.relative_to(source).parts):
            problem = f"{out_dir} is inside the input {given}, so the next render would read this one's output"
            raise PlannerError(problem, remedy="choose a folder outside it, or name the input files one by one")


def update(
    root: Path,
    release: RenderedRelease,
    tool: Tool | None,
    flux: FluxSettings,
    *,
    write: bool,
    warn: Callable[[str], None],
    inputs: Collection[str] = (),
) -> list[str]:
    """Returns a line for each file that is out of date. With `write`, also brings those files up to date."""
    objects = for_tool(release, tool)
    try:
        folder = OutputFolder(root, release)
        check_same_kustomizations(root, folder.own, flux if tool == "flux" else None)
        warnings: list[str] = []
        files = _flux_files(release, folder, flux, warnings) if tool == "flux" else object_files(objects, release)
        for subfolder in sorted({(root / path).parent for path in files}):
            check_apart(subfolder, inputs)
        changes = folder.changes(files)
        if changes.stale and release.empty_files:
            raise PlannerError(
                f"{release.empty_files[0]} holds no objects, and this render would remove {changes.stale[0]}",
                remedy="check the command that writes that file, or delete the file if its objects should go",
                reason=Reason.EMPTY_FILE,
            )
        if tool is None and (hooks := [str(Ref.of(manifest)) for manifest in objects if hook_of(manifest)]):
            warnings.append(f"kubectl and Flux would apply these Helm hooks like any object: {', '.join(hooks)}")
        warnings += [
            f"{root / path} contains a Secret's value, unencrypted: do not commit it"
            for path, file in files.items()
            if file.secret
        ]
        for warning in warnings:
            warn(warning)
        if write and (changes.writes or changes.stale):
            folder.write(changes)
    except OSError as error:
        problem = f"cannot update {error.filename or root}: {error.strerror}"
        raise PlannerError(problem, remedy="check the path, its permissions and the free space") from None
    return _describe(changes, folder, done=write)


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


def _describe(changes: FolderChanges, folder: OutputFolder, *, done: bool) -> list[str]:
    new, changed, stale = ("created", "updated", "removed") if done else ("missing", "changed", "stale")
    words = {path: changed if path in folder.own else new for path in changes.writes}
    words |= dict.fromkeys(changes.stale, stale)
    return [f"{words[path]:8}{folder.root / path}" for path in sorted(words)]
