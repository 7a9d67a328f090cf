"""Turns documents into Kubernetes objects: unpacks lists, checks identity, and drops what a server added."""

import copy
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from planner.documents.document import Document, KeyPath, path_text
from planner.errors import Problem
from planner.kube.kinds import meant_kind
from planner.kube.objects import Manifest, dig

_KIND = re.compile("[A-Za-z][A-Za-z0-9-]*")

_SERVER_METADATA = frozenset(
    {
        "creationTimestamp",
        "deletionGracePeriodSeconds",
        "deletionTimestamp",
        "generation",
        "managedFields",
        "resourceVersion",
        "selfLink",
        "uid",
    }
)
SERVER_ANNOTATIONS = frozenset(
    {
        "deployment.kubernetes.io/revision",
        "deprecated.daemonset.template.generation",
        "kubectl.kubernetes.io/last-applied-configuration",
    }
)
_JOB_UID_LABELS = ("batch.kubernetes.io/controller-uid", "controller-uid")


def unpack_lists(document: Document) -> Iterator[Document]:
    """Yields the items of a `List` or of a typed list such as `PodList`, and any other document as it is."""
    if isinstance(document.content, dict) and document.content.keys() == {"Pulled", "Digest"}:
        return  # Some releases of Helm print this before the manifests of a chart from a registry.
    kind = dig(document.content, "kind")
    items = document.at(("items",), missing=False)
    if not (isinstance(kind, str) and kind.endswith("List") and (items is None or isinstance(items, list))):
        yield document
        return
    items = items or []
    for index, item in enumerate(items):
        if kind != "List" and isinstance(item, dict) and not item.keys() & {"apiVersion", "kind"}:
            # The API server leaves these out of a typed list's items.
            items[index] = {"apiVersion": document.content.get("apiVersion"), "kind": kind.removesuffix("List"), **item}
        if item is not None:
            yield from unpack_lists(document.part(("items", index)))


def validate_object(document: Document) -> list[Problem]:
    """Returns the problems with the document's apiVersion, kind, name, namespace, labels and annotations."""
    content: Any = document.content
    if not isinstance(content, dict) or not content.keys() & {"apiVersion", "kind"}:
        remedy = "give it apiVersion, kind and metadata.name, or leave the file out; a chart's values go with --values"
        return [Problem(document.location, "this is not a Kubernetes object", remedy)]
    if str(content.get("apiVersion")).startswith("kustomize.config.k8s.io/"):
        remedy = "name its folder with -f, and planner builds it"
        return [Problem(document.location, "this is a kustomization, not a Kubernetes object", remedy)]
    required = (("apiVersion",), ("kind",), ("metadata", "name"))
    problems = [_missing(document, path) for path in required if document.at(path) in (None, "")]
    texts: list[KeyPath] = [*required, ("metadata", "namespace")]
    for field in ("labels", "annotations"):
        path = ("metadata", field)
        if isinstance(mapping := document.at(path), dict):
            texts += [(*path, key) for key, value in mapping.items() if not isinstance(value, str)]
        elif mapping is not None:
            problems.append(Problem(document.locate(path), f"metadata.{field} is not a mapping", "write 'key: value'"))
    problems += [_not_text(document, path) for path in texts if not isinstance(document.at(path), str | None)]
    return problems or _misspelt_kind(document)


def _misspelt_kind(document: Document) -> list[Problem]:
    kind = document.content["kind"]
    if not _KIND.fullmatch(kind):
        return [Problem(document.locate(("kind",)), "kind is not a word", "use only ASCII letters and digits")]
    # Planner's rules go by the kind: a misspelt Secret would not be masked, nor a misspelt claim kept.
    if (meant := meant_kind(document.content["apiVersion"].rpartition("/")[0], kind)) != kind:
        return [Problem(document.locate(("kind",)), f"there is no kind {kind}", f"change it to {meant}")]
    return []


def _missing(document: Document, path: KeyPath) -> Problem:
    remedy = f"add {path_text(path)}, or check its spelling and indentation"
    if path[-1] == "name" and document.at(("metadata", "generateName")):
        remedy = "replace generateName with a name: planner must find the object again"
    return Problem(document.locate(path), f"{path_text(path)} is missing", remedy)


def _not_text(document: Document, path: KeyPath) -> Problem:
    return Problem(document.locate(path), f"{path_text(path)} must be text", "quote it")


def without_server_fields(document: Document) -> Document:
    """Returns a copy of the object without what an API server adds, so that an export reads like its source file."""
    manifest = {key: value for key, value in document.content.items() if key != "status"}
    given = manifest["metadata"]
    metadata = {key: value for key, value in given.items() if key not in _SERVER_METADATA and value is not None}
    if "uid" in given:
        # An export names its owners by UID. In a cluster without those, the garbage collector would delete the object.
        metadata.pop("ownerReferences", None)
    for field in metadata.keys() & {"labels", "annotations"}:
        metadata[field] = {key: value or "" for key, value in given[field].items() if key not in SERVER_ANNOTATIONS}
        if not metadata[field]:
            del metadata[field]
    manifest["metadata"] = metadata
    for path in (("spec", "template"), ("spec", "jobTemplate"), ("spec", "jobTemplate", "spec", "template")):
        if dig(manifest, *path, "metadata") is not None:
            manifest = _without_null_timestamp(manifest, (*path, "metadata"))
    if "uid" in given and manifest["kind"] == "Job" and not dig(manifest, "spec", "manualSelector"):
        manifest = _without_generated_selector(manifest)
    return replace(document, content=manifest)


def _without_generated_selector(job: Manifest) -> Manifest:
    """Returns an exported Job without the selector and labels that contain its UID, which a new Job may not have."""
    job = copy.deepcopy(job)
    if job["apiVersion"] == "batch/v1" and isinstance(job.get("spec"), dict):
        job["spec"].pop("selector", None)
        for labels in (dig(job, "metadata", "labels"), dig(job, "spec", "template", "metadata", "labels")):
            for key in _JOB_UID_LABELS if isinstance(labels, dict) else ():
                labels.pop(key, None)
    return job


def _without_null_timestamp(value: Manifest, path: tuple[str, ...]) -> Manifest:
    if path:
        return {**value, path[0]: _without_null_timestamp(value[path[0]], path[1:])}
    if not isinstance(value, dict):
        return value
    return {key: item for key, item in value.items() if (key, item) != ("creationTimestamp", None)}
