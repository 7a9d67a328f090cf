"""A folder and a Flux Kustomization for each phase.

Each Kustomization prunes by itself, so one that loses an object to another could delete it before the other has taken
it over. Such a phase stops pruning. It also changes its path: Flux may see the new commit before the new setting, and
then finds no folder and does nothing.
"""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from planner.documents.write import to_yaml
from planner.errors import PlannerError
from planner.kube.objects import Manifest, Ref
from planner.kube.scope import declared_scopes, is_namespaced
from planner.render.gitops.flux import flux_stages
from planner.render.gitops.folder import File, Folder
from planner.render.gitops.layout import KUSTOMIZATION, kustomization, object_files, safe_name
from planner.render.release import RenderedRelease

SOURCE_KINDS = ("GitRepository", "OCIRepository", "Bucket")

_UNPRUNED = "-unpruned"
_NAMESPACE_LINE = re.compile(rb'^  namespace: "?([a-z0-9-]+)', re.MULTILINE)
_LONGEST_NAME = 63  # Flux puts a Kustomization's name into a label.
_LONGEST_PREFIX = 40  # Leaves room to read the phase.


@dataclass(frozen=True, slots=True, kw_only=True)
class FluxSettings:
    namespace: str
    source_kind: str
    source_name: str
    path: str | None  # Of the output folder, in the source. By default, its path in its Git repository.


def flux_files(release: RenderedRelease, folder: Folder, settings: FluxSettings) -> tuple[dict[str, File], list[str]]:
    """The files, and warnings about them."""
    _check_namespaces(release)
    phases = {stage.name: object_files(stage.objects, release) for stage in flux_stages(release)}
    unpruned, warnings = _unpruned_phases(phases, folder)
    base = settings.path or _path_in_repository(folder.root, warnings)
    files: dict[str, File] = {}
    order = [*phases, *sorted(unpruned - phases.keys())]
    for previous, phase in zip([None, *order], order, strict=False):
        subfolder = phase + _UNPRUNED if phase in unpruned else phase
        members = phases.get(phase) or object_files((), release)
        files |= {f"{subfolder}/{name}": file for name, file in members.items()}
        path = f"./{PurePosixPath(base.lstrip('/'), subfolder)}"
        resource = _flux_kustomization(release, settings, phase, after=previous, path=path, prune=phase not in unpruned)
        files[f"{phase}.yaml"] = File(to_yaml(resource))
    return files | {KUSTOMIZATION: kustomization(f"{phase}.yaml" for phase in order)}, warnings


def check_same_kustomizations(folder: Folder, settings: FluxSettings | None) -> None:
    """Flux deletes the objects of a Kustomization that loses them. `settings` is None for a folder with no phases."""
    # An object's file has an underscore after its kind, and a phase's has none.
    tops = {path: text for path, text in folder.own.items() if "/" not in path and path != KUSTOMIZATION}
    phases = [text for path, text in sorted(tops.items()) if "_" not in path]
    homes = [found[1].decode() for text in phases if (found := _NAMESPACE_LINE.search(text))]
    if tops and bool(phases) != bool(settings):
        how = "with --for flux" if phases else "without --for flux"
    elif settings and homes and homes[0] != settings.namespace:
        how = f"with --flux-namespace {homes[0]}"
    else:
        return
    raise PlannerError(
        f"{folder.root} was rendered {how}, and Flux could delete the release's objects if that changed",
        remedy=f"render it {how} again; or see that Flux does not prune them, and empty the folder first",
    )


def _check_namespaces(release: RenderedRelease) -> None:
    declared = declared_scopes(release.objects)
    for ref in map(Ref.of, release.objects):
        if not release.namespace and not ref.namespace and is_namespaced(ref, declared):
            raise PlannerError(f"{ref} has no namespace, and Flux has no default one", remedy="pass -n NAMESPACE")


def _unpruned_phases(phases: Mapping[str, Mapping[str, File]], folder: Folder) -> tuple[set[str], list[str]]:
    """Those that lose an object to another phase now, or did so earlier and have not been released by the user."""
    before: dict[str, set[str]] = defaultdict(set)
    for path in folder.own:
        subfolder, _, name = path.rpartition("/")
        if subfolder:
            before[subfolder] |= {name} - {KUSTOMIZATION}
    wanted = {name for files in phases.values() for name in files}
    unpruned, warnings = set(), []
    for subfolder, names in sorted(before.items()):
        phase = subfolder.removesuffix(_UNPRUNED)
        if phase == subfolder:
            if not (names & wanted) - phases.get(phase, {}).keys():
                continue
            _check_can_vanish(folder, subfolder)
        unpruned.add(phase)
        warnings.append(
            f"objects have moved out of the phase {phase}, so it does not prune for now. Once Flux has applied this "
            f"output on every cluster, delete {folder.root / (phase + _UNPRUNED)} and render again"
        )
        warnings += [
            f"Flux will not delete the object that was in {subfolder}/{name}: delete it yourself"
            for name in sorted(names - wanted)
        ]
    return unpruned, warnings


def _check_can_vanish(folder: Folder, subfolder: str) -> None:
    if strangers := folder.strangers(subfolder):
        raise PlannerError(
            f"objects move out of {folder.root / subfolder}, and Flux could delete them unless that folder goes away",
            remedy=f"move {', '.join(map(str, strangers))} elsewhere",
        )


def _path_in_repository(root: Path, warnings: list[str]) -> str:
    real = root.resolve()
    for top in (real, *real.parents):
        if (top / ".git").exists():
            return real.relative_to(top).as_posix()
    here = Path.cwd().resolve()
    guess = real.relative_to(here).as_posix() if real.is_relative_to(here) else real.name
    warnings.append(f"{root} is in no Git repository, so Flux is told to look in ./{guess}; --flux-path sets that")
    return guess


def _flux_kustomization(
    release: RenderedRelease, settings: FluxSettings, phase: str, *, after: str | None, path: str, prune: bool
) -> Manifest:
    prefix = safe_name([part for part in (release.namespace, release.name) if part], "-", _LONGEST_PREFIX)

    def name(of_phase: str) -> str:
        return safe_name((prefix, of_phase), "-", _LONGEST_NAME)

    return {
        "apiVersion": "kustomize.toolkit.fluxcd.io/v1",
        "kind": "Kustomization",
        "metadata": {"name": name(phase), "namespace": settings.namespace},
        "spec": {
            "sourceRef": {"kind": settings.source_kind, "name": settings.source_name},
            "path": path,
            **({"dependsOn": [{"name": name(after)}]} if after else {}),
            "wait": True,
            "prune": prune,
            "interval": "10m",
            "retryInterval": "1m",
            "timeout": "15m",
        },
    }
