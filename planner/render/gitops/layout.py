"""Objects as a folder that kustomize builds: one file each, and a kustomization.yaml."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from planner.documents.write import to_yaml
from planner.kube.objects import Manifest, Ref, entries, is_secret
from planner.kube.pods import containers
from planner.kube.scope import is_built_in
from planner.kube.sops import has_plain_values
from planner.render.release import RenderedRelease

KUSTOMIZATION = "kustomization.yaml"

_LONGEST_FILE_NAME = 120


@dataclass(frozen=True, slots=True)
class OutputFile:
    text: str
    secret: bool = False  # It contains a Secret's value, so only its owner may read it.


def object_files(objects: Sequence[Manifest], release: RenderedRelease) -> dict[str, OutputFile]:
    """Returns a file for each object and a kustomization that lists them, by file name."""
    files = {
        file_name(Ref.of(manifest), release): OutputFile(to_yaml(manifest), _contains_secret(manifest, release))
        for manifest in objects
    }
    return files | {KUSTOMIZATION: kustomization(files)}


def kustomization(resources: Iterable[str]) -> OutputFile:
    return OutputFile(
        to_yaml(
            {
                "apiVersion": "kustomize.config.k8s.io/v1beta1",
                "kind": "Kustomization",
                "sortOptions": {"order": "fifo"},
                "resources": list(resources),
            }
        )
    )


def holds_object(path: str) -> bool:
    """Whether one of planner's files is an object's. A kustomization's or a Flux phase's name has no underscore."""
    return "_" in path.rpartition("/")[2]


def file_name(ref: Ref, release: RenderedRelease) -> str:
    """Returns an object's file name. It depends on no other object, and is unique even where case is ignored."""
    kind = ref.kind.lower() if is_built_in(ref.group) else f"{ref.kind.lower()}.{ref.group}"
    parts = (kind, ref.name) if ref.namespace in ("", release.namespace) else (kind, ref.namespace, ref.name)
    return safe_name(parts, "_", _LONGEST_FILE_NAME) + ".yaml"


def safe_name(parts: Sequence[str], separator: str, longest: int) -> str:
    """Joins the parts into a lower-case name. If that cuts or changes them, a hash of the original keeps it unique."""
    exact = separator.join(parts)
    safe = separator.join(re.sub(r"[^a-z0-9.-]", "-", part.lower()) for part in parts)
    if safe == exact and len(safe) <= longest:
        return safe
    return f"{safe[: longest - 9].strip('.-')}-{hashlib.sha256(exact.encode()).hexdigest()[:8]}"


def _contains_secret(manifest: Manifest, release: RenderedRelease) -> bool:
    if is_secret(Ref.of(manifest)):
        return has_plain_values(manifest)
    variables = (variable for container in containers(manifest) for variable in entries(container, "env"))
    return any(
        variable.get("value") and str(variable.get("name")) in release.rules.secret_env for variable in variables
    )
