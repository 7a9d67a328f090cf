"""The ResourceList that kustomize exchanges with a function."""

from dataclasses import replace
from pathlib import Path

from planner.documents.document import Document
from planner.documents.objects import unpack_lists
from planner.documents.parse import parse
from planner.documents.validate import validate
from planner.errors import InputError, PlannerError
from planner.kube.objects import Manifest, Ref, annotations_of, dig
from planner.render.facts import Facts
from planner.render.gitops.annotate import TOOLS
from planner.render.gitops.call import Call
from planner.render.gitops.marks import with_metadata
from planner.render.request import RenderOptions
from planner.render.sources.facts_file import read_facts
from planner.render.sources.files import from_object

_SOURCE = "<kustomize's resources>"
# Prefixes of the annotations that kustomize keeps on objects for its own use.
_BOOKKEEPING = ("config.kubernetes.io/", "internal.config.kubernetes.io/", "config.k8s.io/", "kustomize.config.k8s.io/")
_CONFIG = {
    "type": "object",
    "required": ["apiVersion", "kind"],
    "x-remedy": "describe the function with a Render (planner.dev/v1), as docs/reference/gitops.md shows",
    "additionalProperties": False,
    "properties": {
        "apiVersion": {"const": "planner.dev/v1"},
        "kind": {"const": "Render"},
        "metadata": {"type": "object"},
        "spec": {
            "type": ["object", "null"],
            "additionalProperties": False,
            "properties": {
                "for": {"enum": list(TOOLS)},
                "gated": {"type": "boolean"},
                "accept": {"type": "array", "items": {"type": "string"}},
                **{
                    name: {"type": "string"}
                    for name in ("release", "namespace", "version", "bundle", "facts", "forCluster")
                },
            },
        },
    },
}


def read_resource_list(data: bytes) -> Document:
    documents = parse(data, _SOURCE)
    if len(documents) != 1 or dig(documents[0].content, "kind") != "ResourceList":
        raise PlannerError("standard input is not a ResourceList", remedy="let `kustomize build` run this command")
    if problems := validate(documents[0], _CONFIG, path=("functionConfig",)):
        raise InputError(problems)
    return documents[0]


def read_call(resource_list: Document) -> Call:
    config = resource_list.content["functionConfig"]
    spec = config.get("spec") or {}
    return Call(
        # Templates may copy a custom resource's annotations, and kustomize's own must not reach the rendered objects.
        documents=[_without_bookkeeping(item) for item in _items(resource_list)],
        options=RenderOptions(
            release=spec.get("release"),
            namespace=spec.get("namespace"),
            version=spec.get("version"),
            bundle=Path(spec["bundle"]) if "bundle" in spec else None,
            gated=spec.get("gated", False),
        ),
        caller=str(dig(config, "metadata", "name", default="")) or None,
        facts=read_facts(spec["facts"]) if "facts" in spec else Facts(),
        for_cluster=spec.get("forCluster"),
        tool=spec.get("for"),
        accept=tuple(spec.get("accept", ())),
    )


def reply(resource_list: Document, objects: list[Manifest]) -> Manifest:
    """Returns the ResourceList to print.

    An object that came from kustomize gets kustomize's own annotations back, since they record such things as a name
    suffix that is still to be added.
    """
    kept = {Ref.of(item.content): _bookkeeping(item.content) for item in _items(resource_list)}
    items = [
        with_metadata(manifest, kept.get(Ref.of(manifest)) or kept.get(Ref.of(manifest)._replace(namespace=""), {}))
        for manifest in objects
    ]
    return {"apiVersion": "config.kubernetes.io/v1", "kind": "ResourceList", "items": items}


def _items(resource_list: Document) -> list[Document]:
    items = unpack_lists(resource_list) if "items" in resource_list.content else ()
    return [replace(item, content=from_object(item.content, _SOURCE).content) for item in items]


def _bookkeeping(manifest: Manifest) -> dict[str, str]:
    return {key: value for key, value in annotations_of(manifest).items() if key.startswith(_BOOKKEEPING)}


def _without_bookkeeping(item: Document) -> Document:
    metadata = dict(item.content["metadata"])
    annotations = metadata.pop("annotations", {})
    own = {key: value for key, value in annotations.items() if not key.startswith(_BOOKKEEPING)}
    return replace(item, content=with_metadata({**item.content, "metadata": metadata}, own))
