"""Brings an output folder up to date, or says how it is not."""

from collections.abc import Callable, Collection, Iterable
from pathlib import Path

from planner.errors import PlannerError
from planner.kube.hooks import hook_of
from planner.kube.objects import Ref
from planner.render.gitops.annotate import Tool, for_tool
from planner.render.gitops.flux_layout import FluxSettings, check_same_kustomizations, flux_files
from planner.render.gitops.folder import Changes, Folder
from planner.render.gitops.layout import object_files
from planner.render.release import RenderedRelease


def check_apart(out_dir: Path, inputs: Iterable[str]) -> None:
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
    """A line for each file that was out of date."""
    objects = for_tool(release, tool)
    try:
        folder = Folder(root, release)
        check_same_kustomizations(folder, flux if tool == "flux" else None)
        files, warnings = flux_files(release, folder, flux) if tool == "flux" else (object_files(objects, release), [])
        for subfolder in sorted({(root / path).parent for path in files}):
            check_apart(subfolder, inputs)
        changes = folder.changes(files)
        if tool is None and (hooks := [str(Ref.of(manifest)) for manifest in objects if hook_of(manifest)]):
            warnings.append(f"kubectl and Flux would apply these Helm hooks like any object: {', '.join(hooks)}")
        warnings += [
            f"{root / path} holds a Secret's value, unencrypted: do not commit it"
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


def _describe(changes: Changes, folder: Folder, *, done: bool) -> list[str]:
    new, changed, stale = ("created", "updated", "removed") if done else ("missing", "changed", "stale")
    words = {path: changed if path in folder.own else new for path in changes.writes}
    words |= dict.fromkeys(changes.stale, stale)
    return [f"{words[path]:8}{folder.root / path}" for path in sorted(words)]
