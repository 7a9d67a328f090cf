"""Sorts the user's documents into a custom resource, its overrides and everything else."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from pathlib import Path

from planner.documents.document import Document
from planner.documents.limits import input_error
from planner.errors import InputError, Location, PlannerError, Problem
from planner.kube.objects import Address, Manifest, Ref, name_of
from planner.kube.scope import Scopes, declared_scopes, is_built_in, is_namespaced, place
from planner.redact import Redactor
from planner.render.bundles.bundle import Bundle, available_bundles
from planner.render.bundles.custom_resource import BundleInput, Given, read_bundle_input
from planner.render.cluster_settings import FACT_SOURCES
from planner.render.misspellings import misspelt_custom_kinds, unknown_hooks
from planner.render.override_names import OverrideNames
from planner.render.overrides import Overrides, overrides_name, read_overrides
from planner.render.patches import patch_resource
from planner.render.release import ChartOutput

RELEASE_NAME = re.compile(r"(?=.{1,53}$)[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*")
NAMESPACE_NAME = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")


@dataclass(frozen=True, slots=True)
class RenderOptions:
    """The command-line options that affect rendering."""

    release: str | None = None
    namespace: str | None = None
    version: str | None = None
    bundle: Path | None = None
    default_release: str | None = None
    default_namespace: str | None = None
    resolve: tuple[tuple[str, str], ...] = ()  # Host names and their addresses, for templates that render hostAliases.
    # Whether planner's controller is to replace the DaemonSets' pods. With None, a review goes by the cluster.
    gated: bool | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class RenderRequest:
    """The validated input of one release, ready to render."""

    name: str
    namespace: str
    bundle_input: BundleInput | None = None
    documents: tuple[Document, ...] = ()  # The user's plain manifests, with namespaces filled in.
    placed: frozenset[Ref] = frozenset()  # Those that named no namespace.
    overrides: Overrides = field(default_factory=Overrides)
    resolve: tuple[tuple[str, str], ...] = ()
    warnings: tuple[str, ...] = ()
    empty_files: tuple[str, ...] = ()
    helm_files: frozenset[str] = frozenset()
    unlisted: Mapping[Ref, str] = field(default_factory=dict)  # In files that their kustomization does not list.
    undecrypted: Mapping[str, str] = field(default_factory=dict)  # Files that sops could not decrypt, each with why.
    chart: ChartOutput | None = None
    gated: bool | None = None
    images_only: bool = False  # For `planner images`: a bundle need not refuse input that lacks a cluster's facts.
    is_hop: bool = False  # Whether this is a version on the way to the one that the input is written for.

    def at_hop(self, version: str) -> "RenderRequest":
        """Returns the request for a version on the way to its own."""
        assert self.bundle_input
        bundle_input = self.bundle_input.at_hop(version)
        return replace(self, bundle_input=bundle_input, warnings=bundle_input.warnings, is_hop=True)

    @property
    def resource(self) -> Address | None:
        return self.bundle_input.address if self.bundle_input else None

    @property
    def lookups(self) -> tuple[Address, ...]:
        """The live objects that rendering needs to read."""
        if self.bundle_input:
            return tuple(dict.fromkeys((*FACT_SOURCES, *self.bundle_input.lookups.values())))
        return FACT_SOURCES if self.overrides.cluster_proxy or self.overrides.cluster else ()


def read_request(
    documents: Sequence[Document], options: RenderOptions, *, empty_files: Sequence[str] = ()
) -> RenderRequest:
    """Validates the user's documents as one release. Raises one InputError with every problem that it can find."""
    with Redactor(document.content for document in documents).errors():
        return _read_request(documents, options, empty_files)


def _read_request(documents: Sequence[Document], options: RenderOptions, empty_files: Sequence[str]) -> RenderRequest:
    if not documents:
        remedy = "check the paths given with -f, or the command that feeds them; `planner uninstall` removes a release"
        raise PlannerError("the input holds no objects", remedy=remedy)
    bundle, resource = _find_custom_resource(documents, options)
    rest = [document for document in documents if document is not resource]
    if bundle and resource:
        resource = _in_namespace(resource, bundle, options)
    name, namespace = name_and_namespace(resource, options)
    resource_namespace = Ref.of(resource.content).namespace if resource else namespace

    problems: list[Problem] = []
    namespaces: dict[str, tuple[str, ...]] = {overrides_name(name): (namespace, resource_namespace)}
    namespaces |= {
        entry.name: () if entry.namespaces else (resource_namespace,) for entry in (bundle.overrides if bundle else ())
    }
    names = OverrideNames(name, bundle, rest)
    maps, rest = _split_overrides(rest, names, namespaces, problems)
    problems += (*names.misnamed(rest), *unknown_hooks(rest))
    declared = declared_scopes(document.content for document in rest)
    unplaced = [not Ref.of(document.content).namespace for document in rest]
    rest = [replace(document, content=place(document.content, namespace, declared)) for document in rest]
    placed = (Ref.of(document.content) for document in compress(rest, unplaced))
    problems += _repeated(rest)

    bundle_input, keys = None, bundle.override_keys if bundle else {}
    try:
        overrides = read_overrides(maps.get(overrides_name(name), ()), keys)
    except InputError as error:
        problems += error.problems
        overrides = read_overrides((), keys)  # The resource's own problems are found all the same.
    try:
        if bundle and resource:
            own = [patch for patch in overrides.patches if patch.target["kind"] == bundle.kind]
            overrides = replace(overrides, patches=[patch for patch in overrides.patches if patch not in own])
            given = Given(document=patch_resource(resource, own), maps=maps, keys=overrides.bundle_keys, release=name)
            bundle_input = read_bundle_input(bundle, given, options.version)
    except InputError as error:
        problems += error.problems
    if problems:
        raise InputError(problems)
    if not bundle_input and not rest:
        raise PlannerError("the input has only overrides", remedy="add the manifests that they are for with -f")
    return RenderRequest(
        name=name,
        namespace=namespace,
        bundle_input=bundle_input,
        documents=tuple(rest),
        placed=frozenset(ref for ref in placed if ref.namespace),
        overrides=overrides,
        resolve=options.resolve,
        gated=options.gated,
        empty_files=tuple(empty_files),
        warnings=(
            *(f"{file} holds no objects" for file in empty_files),
            *(bundle_input.warnings if bundle_input else ()),
        ),
    )


def override_addresses(resource: Manifest, options: RenderOptions) -> list[Address]:
    """Returns every address at which a cluster may have an override ConfigMap for this custom resource."""
    ref = Ref.of(resource)
    bundle = next((bundle for bundle in available_bundles(options.bundle) if bundle.handles(resource)), None)
    if bundle is None:
        raise PlannerError(f"no bundle handles {ref}", remedy="see `planner bundles`, or give your own with --bundle")
    name, namespace = name_and_namespace(Document(resource, str(ref)), options)
    places = [(each, entry.name) for entry in bundle.overrides for each in (ref.namespace, *entry.namespaces)]
    places.append((namespace, overrides_name(name)))
    return [Address("v1", "ConfigMap", *where) for where in dict.fromkeys(places)]


def _find_custom_resource(
    documents: Sequence[Document], options: RenderOptions
) -> tuple[Bundle, Document] | tuple[None, None]:
    custom = [document for document in documents if not is_built_in(Ref.of(document.content).group)]
    bundles = available_bundles(options.bundle) if custom or options.bundle else ()
    if custom and (problems := list(misspelt_custom_kinds(documents, bundles))):
        raise InputError(problems)
    found = [
        (bundle, document)
        for document in custom
        if (bundle := next((bundle for bundle in bundles if bundle.handles(document.content)), None))
    ]
    if len(found) > 1:
        first = found[0][1]
        message = f"a release has one custom resource, and {Ref.of(first.content)} is at {first.location}"
        raise InputError(Problem(other.location, message, "give each to a run of its own") for _, other in found[1:])
    if options.bundle and not (found and found[0][0] is bundles[0]):
        own = bundles[0]
        remedy = "add one with -f, or leave out --bundle"
        raise PlannerError(f"the input has no {own.kind} ({own.api_version}) for the bundle {own.name}", remedy=remedy)
    if options.version and not found:
        remedy = "check the resource's apiVersion and kind against `planner bundles`; a chart takes --chart-version"
        raise PlannerError("--version needs a custom resource that a bundle handles, and there is none", remedy=remedy)
    return found[0] if found else (None, None)


def _in_namespace(resource: Document, bundle: Bundle, options: RenderOptions) -> Document:
    metadata = resource.content["metadata"]
    namespace = metadata.get("namespace") or options.namespace or bundle.namespace or options.default_namespace
    if not namespace:
        where = resource.locate(("metadata",))
        raise input_error(where, f"{bundle.kind} has no namespace", "set metadata.namespace, or pass -n")
    return replace(resource, content={**resource.content, "metadata": {**metadata, "namespace": namespace}})


def name_and_namespace(resource: Document | None, options: RenderOptions) -> tuple[str, str]:
    def where(field: str, option: str | None) -> Location | None:
        return resource.locate(("metadata", field)) if resource and option is None else None

    implied = name_of(resource.content) if resource else options.default_release
    name = implied if options.release is None else options.release
    if name is None:
        remedy = "name the release with --release NAME; `planner bundles` lists the kinds that need no name"
        raise PlannerError("--release is needed, since no bundle handles any of these objects", remedy=remedy)
    if not RELEASE_NAME.fullmatch(name):
        remedy = "pass --release with at most 53 lower-case letters, digits, '-' and '.', a letter or digit at each end"
        raise _bad_name(f"{name!r} cannot name a release", remedy, where("name", options.release))
    namespace = (
        options.namespace or (resource and Ref.of(resource.content).namespace) or options.default_namespace or ""
    )
    if namespace and not NAMESPACE_NAME.fullmatch(namespace):
        remedy = "use at most 63 lower-case letters, digits and '-', with a letter or digit at each end"
        raise _bad_name(f"{namespace!r} cannot name a namespace", remedy, where("namespace", options.namespace))
    return name, namespace


def _bad_name(message: str, remedy: str, location: Location | None) -> PlannerError:
    return input_error(location, message, remedy) if location else PlannerError(message, remedy=remedy)


def _split_overrides(
    documents: Sequence[Document], names: OverrideNames, namespaces: dict[str, tuple[str, ...]], problems: list[Problem]
) -> tuple[dict[str, list[Document]], list[Document]]:
    """Returns the layers of each override ConfigMap by its name, and the other documents.

    `namespaces` has, for each override ConfigMap's name, the namespaces that it may be in. An empty tuple allows any.
    """
    maps: dict[str, list[Document]] = {}
    rest = []
    for document in documents:
        ref = Ref.of(document.content)
        if (name := names.name_of(document)) is None:
            rest.append(document)
            continue
        allowed = [namespace for namespace in namespaces[name] if namespace]
        if ref.namespace and allowed and ref.namespace not in allowed:
            message = f"the overrides {ref.name} are in namespace {ref.namespace}, but are read in {allowed[0]}"
            problems.append(Problem(document.locate(("metadata", "namespace")), message, f"change it to {allowed[0]}"))
        maps.setdefault(name, []).append(document)
    return maps, rest


def _repeated(documents: Sequence[Document]) -> Iterator[Problem]:
    declared = declared_scopes(document.content for document in documents)
    seen: dict[Ref, Document] = {}
    for document in documents:
        first = seen.setdefault(scoped_ref(document.content, declared), document)
        if first is not document:
            yield _given_twice(document, first)


def _given_twice(second: Document, first: Document) -> Problem:
    message = f"{Ref.of(second.content)} is given twice: here and at {first.location}"
    return Problem(second.location, message, "keep one of the two")


def scoped_ref(manifest: Manifest, declared: Scopes) -> Ref:
    """Returns the object's Ref, without a namespace if it is cluster-scoped, since the server ignores one there."""
    ref = Ref.of(manifest)
    return ref if is_namespaced(ref, declared) else ref._replace(namespace="")


def by_scoped_ref(objects: Sequence[Manifest]) -> dict[Ref, Manifest]:
    declared = declared_scopes(objects)
    return {scoped_ref(manifest, declared): manifest for manifest in objects}
