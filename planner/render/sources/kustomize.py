"""Builds a folder with the user's kustomize, once it is clear that all that it would load is in the repository."""

import os
from collections.abc import Iterator
from pathlib import Path

from planner.documents.limits import input_error
from planner.documents.parse import parse
from planner.errors import InputError, Location, Problem
from planner.render.sources.kustomization import Kustomization, Reference, file_references, read_kustomization
from planner.render.sources.programs import ProgramError, find_program, run_program
from planner.render.sources.repository import is_inside, read_file, real_path

_OWN_RISK = "if you trust it, pipe your own `kustomize build` into -f -"
_REMOTE_REMEDY = f"copy it into the repository, as `kustomize localize` does; or, {_OWN_RISK}"


def build(kustomization: Kustomization, root: Path | None) -> tuple[bytes, list[Path]]:
    """Returns what kustomize prints for the folder, and the folders that it has read."""
    folder, seen = kustomization.file.parent, dict[tuple[Path, Path | None], None]()
    if problems := list(_faults(kustomization, root, None, seen)):
        raise InputError(problems)
    program = find_program("kustomize", "kubectl", needed_by=str(kustomization.file))
    command = [program, "kustomize" if Path(program).stem == "kubectl" else "build", real_path(folder)]
    try:
        # kustomize takes some local paths for a Git server's, such as github.com/org/base, and would clone that.
        output = run_program(command, environment={**os.environ, "GIT_ALLOW_PROTOCOL": "none"})
    except ProgramError as error:
        remedy = error.remedy or f"`kustomize build {folder}` must work as it is: planner enables no plugin"
        where = Location(str(kustomization.file))
        raise input_error(where, error.problem, remedy) from None
    return output, [path for path, _ in seen]


def _faults(
    kustomization: Kustomization, root: Path | None, user: Path | None, seen: dict[tuple[Path, Path | None], None]
) -> Iterator[Problem]:
    """Yields a problem for all that the kustomization, or one that it includes, may not load.

    `user` is set if the kustomization lists generators or transformers: it is the folder that they are run in.
    """
    folder = kustomization.file.parent
    if (real_path(folder), user) in seen:
        return
    seen[real_path(folder), user] = None
    for document in (each for each in kustomization.documents if isinstance(each.content, dict)):
        for key in (
            key for key in document.content if key.casefold().startswith("helmchart") and document.content[key]
        ):
            remedy = f"give the chart with --chart; or, {_OWN_RISK}"
            yield Problem(document.locate((key,)), f"{key} needs kustomize's Helm plugin, which is not run", remedy)
        if user and not kustomization.only_lists:  # Its patches could make them load anything.
            yield Problem(document.location, "a folder of generators or transformers may only list them", _OWN_RISK)
    for reference in kustomization.references():
        path, runs_in = folder / reference.text, folder if reference.is_plugin else user
        if problem := _fault(reference, folder, root):
            yield problem
        elif reference.is_resource and path.is_dir():
            if inner := read_kustomization(_short(path), root):
                yield from _faults(inner, root, runs_in and real_path(runs_in), seen)
        elif reference.is_resource and runs_in:
            for document in parse(read_file(path), str(path)):
                named = file_references(document, document.content, ())
                yield from filter(None, (_fault(each, runs_in, root) for each in named))


def _fault(reference: Reference, folder: Path, root: Path | None) -> Problem | None:
    path = folder / reference.text
    if reference.is_url:
        return Problem(
            reference.location, "this is remote, and planner builds only what is in the repository", _REMOTE_REMEDY
        )
    if (reference.is_resource or os.path.lexists(path)) and not is_inside(path, root):
        return Problem(
            reference.location, f"{reference.text} is outside the repository", "put a copy in the repository"
        )
    if reference.is_resource and not os.path.exists(path):  # noqa: PTH110 - It does not raise for too long a name.
        remedy = f"check the path. If it is remote, {_REMOTE_REMEDY}"
        return Problem(reference.location, f"there is no file or folder {reference.text}", remedy)
    return None


def _short(path: Path) -> Path:
    """Returns the path as messages show it: without `..`, unless a link gives that another meaning."""
    short = Path(os.path.normpath(path))
    return short if real_path(short) == real_path(path) else path
