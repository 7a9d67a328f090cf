"""Reads the environment that Argo CD gives a Config Management Plugin."""

import posixpath
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

from planner.documents.document import Document
from planner.documents.parse import parse
from planner.documents.validate import validate
from planner.errors import InputError, PlannerError
from planner.kube.objects import dig
from planner.kube.versions import version_number
from planner.reasons import Reason
from planner.render.cluster_settings import is_openshift
from planner.render.facts import Facts
from planner.render.gitops.call import Call
from planner.render.request import RenderOptions
from planner.render.sources.facts_file import read_facts
from planner.render.sources.files import read_input

PARAMETERS: dict[str, dict[str, Any]] = {
    **{
        name: {"type": "array", "items": {"type": "string"}, "x-remedy": "give it as `array`"}
        for name in ("files", "accept")
    },
    **{
        name: {"type": "string", "x-remedy": "give it as `string`"}
        for name in ("release", "version", "bundle", "facts", "for-cluster")
    },
    "gated": {"type": "string", "enum": ["true", "false", ""], "x-remedy": 'give it as `string: "true"`'},
}
_OUTSIDE_REMEDY = "give a path from the Application's folder; if it has manifest-generate-paths, list the path there"


def read_call(environment: Mapping[str, str]) -> Call:
    """Reads the Application's files, and returns what Argo CD asks planner to render."""
    given = _parameters(environment.get("ARGOCD_APP_PARAMETERS", ""))
    repository = _repository(environment.get("ARGOCD_APP_SOURCE_PATH", ""))
    files = [_inside(repository, path) for path in given.get("files") or ["."]]
    found = read_input(["./-" if file == Path("-") else str(file) for file in files], within=repository)
    if found.documents and found.empty_files:  # Argo CD shows no warning, and would prune what is missing.
        remedy = "restore its content, or delete the file if its objects should go"
        raise PlannerError(f"{found.empty_files[0]} holds no objects", remedy=remedy, reason=Reason.EMPTY_FILE)
    return Call(
        documents=list(found.documents),
        options=RenderOptions(
            release=given.get("release") or None,
            namespace=environment.get("ARGOCD_APP_NAMESPACE") or None,
            version=given.get("version") or None,
            bundle=_inside(repository, given["bundle"]) if given.get("bundle") else None,
            gated=given.get("gated") == "true",
        ),
        # An Application outside Argo CD's own namespace is called NAMESPACE_NAME.
        caller=environment.get("ARGOCD_APP_NAME", "").rpartition("_")[2] or None,
        facts=_facts(read_facts(_inside(repository, given["facts"])) if given.get("facts") else Facts(), environment),
        for_cluster=given.get("for-cluster") or None,
        tool="argocd",
        accept=tuple(given.get("accept", ())),
    )


def _parameters(text: str) -> dict[str, Any]:
    source = "the Application's plugin parameters"
    documents = parse(text, source)
    listed: Any = documents[0].content if documents else []
    if not isinstance(listed, list):
        raise PlannerError("ARGOCD_APP_PARAMETERS is not a JSON list", remedy="let Argo CD set it")
    given = {
        str(dig(entry, "name")): dig(entry, "string", default=dig(entry, "array", default=dig(entry, "map")))
        for entry in listed
    }
    given = {name: value for name, value in given.items() if value is not None}
    if problems := validate(Document(given, source), {"properties": PARAMETERS, "additionalProperties": False}):
        raise InputError(problems)
    return given


def _repository(source_path: str) -> Path:
    """Returns the root of the checkout. Argo CD runs the plugin in the Application's folder, at `source_path` in Git.

    With `manifest-generate-paths`, the checkout is only a subfolder of the repository, so the working directory ends
    in only a part of `source_path`. The checkout's own folder has a random name, which matches no part.
    """
    root = Path.cwd()
    for part in reversed(PurePosixPath(posixpath.normpath(source_path.lstrip("/"))).parts):
        if root.name != part:
            break
        root = root.parent
    return root


def _inside(repository: Path, path: str) -> Path:
    """Returns the path if it is in the repository. One sidecar serves many, and each Application reads only its own."""
    if "\0" in path:
        raise PlannerError(f"{path!r} is not a path", remedy="remove the NUL character")
    if not Path(path).resolve().is_relative_to(repository):
        raise PlannerError(f"{path} is outside the repository", remedy=_OUTSIDE_REMEDY, reason=Reason.INVALID_INPUT)
    return Path(path)


def _facts(from_file: Facts, environment: Mapping[str, str]) -> Facts:
    """Returns the file's facts, updated with the versions that Argo CD reports, which are more recent."""
    # Argo CD lists each kind as well, as in apps/v1/Deployment.
    listed = environment.get("KUBE_API_VERSIONS", "").split(",")
    api_versions = frozenset(entry for entry in listed if re.fullmatch(r"([^/]+/)?[a-z][^/]*", entry))
    return replace(
        from_file,
        kubernetes_version=version_number(environment.get("KUBE_VERSION", "")) or from_file.kubernetes_version,
        api_versions=api_versions or from_file.api_versions,
        openshift=from_file.openshift or is_openshift(api_versions),
    )
