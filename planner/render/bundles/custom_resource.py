"""Validates a custom resource against its bundle, and gives templates their variables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

from planner.documents.document import Document, KeyPath, dotted_path
from planner.documents.validate import validate
from planner.errors import InputError, Problem
from planner.kube.objects import Address, Manifest, annotations_of, labels_of, name_of
from planner.render.bundles import selection
from planner.render.bundles.bundle import Bundle, OverrideMap
from planner.render.bundles.selection import Chosen
from planner.render.bundles.steps import Steps
from planner.render.bundles.versions import Version
from planner.render.merge import merge
from planner.render.override_values import OverrideValues, read_override_values
from planner.render.schema import for_version, picklable, with_defaults

# Templates never see these tools' labels and annotations. Copied onto a pod template, they would restart the pods, or
# make the tool treat the pods as its own.
_TOOL_DOMAINS = ("planner.dev", "kubectl.kubernetes.io", "applyset.kubernetes.io", "argoproj.io", "fluxcd.io")


@dataclass(frozen=True, slots=True, kw_only=True)
class Given:
    """What the user has given a bundle to render."""

    document: Document  # The custom resource, with its namespace filled in.
    maps: Mapping[str, Sequence[Document]]  # The layers of the vendor's override ConfigMaps, by name.
    keys: Mapping[str, Any]  # The bundle's own keys in planner's override ConfigMap.
    release: str


@dataclass(frozen=True, slots=True, kw_only=True)
class BundleInput:
    """A valid custom resource, with its bundle and the version to render."""

    bundle: Bundle
    given: Given
    address: Address
    version: Version
    versions: tuple[Version, ...]  # All that this resource could have: those of its driver, if the bundle has several.
    component_versions: Mapping[str, str]
    templates: tuple[str, ...]  # Those that give objects.
    steps: Steps
    lookups: Mapping[str, Address]
    warnings: tuple[str, ...]

    def at_hop(self, version: str) -> "BundleInput":
        """Returns the input for a version on the way to its own, without what the resource pins for the last one."""
        document = self.given.document
        content = reduce(_without, map(dotted_path, self.bundle.pins), document.content)
        given = replace(self.given, document=replace(document, content=content))
        return read_bundle_input(self.bundle, given, version, self.component_versions)


def read_bundle_input(
    bundle: Bundle, given: Given, version: str | None, goals: Mapping[str, str] | None = None
) -> BundleInput:
    """Validates a custom resource and its overrides. Raises one InputError with every problem."""
    document, problems = given.document, []
    address = Address.of(document.content)
    if address.api_version != bundle.api_version:
        message = f"the bundle {bundle.name} reads {bundle.kind} as {bundle.api_version} only"
        problems.append(Problem(document.locate(("apiVersion",)), message, "change apiVersion"))
    chosen: list[Chosen] = []
    lead, row = None, None
    try:
        # A component may be on by a default of the schema.
        filled = bundle.run(_with_defaults, bundle, document.content) if bundle.slots else document.content
        chosen = selection.choose_components(bundle, replace(document, content=filled))
        lead = selection.leading(bundle, document, chosen)
        row = _release_version(bundle, given, version, lead)
        chosen = selection.with_versions(document, chosen, lead, row, goals or {})
    except InputError as error:
        problems += error.problems

    name, schemas = row and row.name, [each.component.schema for each in chosen if each.component.schema]
    content, found = bundle.run(_checked_resource, bundle, schemas, _for_worker(bundle, document), name)
    overrides = {
        entry.name: bundle.run(
            _checked_overrides, bundle, entry, [_for_worker(bundle, it) for it in given.maps.get(entry.name, ())], name
        )
        for entry in bundle.overrides
    }
    # A resource that breaks its schema may also make version.yaml.j2 fail. Only the schema's errors are reported then.
    version_template = bundle.path("version.yaml.j2")
    problems = [problem for problem in problems if not found or problem.location.file != version_template]
    # Without its components, the schema lacks their keys, and would call those unknown.
    problems += found if chosen or not (bundle.slots and problems) else []
    problems += (problem for each in overrides.values() for problem in each.problems)
    if problems or row is None:
        raise InputError(_with_example(problems, bundle) if not document.content.get("spec") else problems)

    variables = {
        **_resource_variables(content, given.release),
        **_version_variables(row),
        "components": {each.component.name: _component_variables(each, content) for each in chosen},
        "overrides": {name: each.values for name, each in overrides.items()} | dict(given.keys),
    }
    steps = Steps(bundle, document, tuple(each.component.folder for each in chosen), variables)
    warnings = [warning for each in overrides.values() for warning in each.warnings] + _run_checks(steps, overrides)
    lookups = {
        key: Address(entry["apiVersion"], entry["kind"], entry.get("namespace", ""), entry["name"])
        for key, entry in (steps.render("lookups") or {}).items()
    }
    return BundleInput(
        bundle=bundle,
        given=given,
        address=address,
        version=row,
        versions=lead.component.versions if lead else bundle.versions,
        component_versions={each.component.name: each.version.name for each in chosen if each.version},
        templates=(*bundle.templates, *(template for each in chosen for template in each.component.templates)),
        steps=steps,
        # Only built-in bundles may look up Secrets: one from a pull request could copy a value into a public diff.
        lookups={key: lookup for key, lookup in lookups.items() if bundle.built_in or not is_secret_lookup(lookup)},
        warnings=tuple(warnings),
    )


def _with_example(problems: Sequence[Problem], bundle: Bundle) -> list[Problem]:
    """Returns the problems with a pointer to the bundle's examples, for someone who has written no spec at all."""
    if not (problems and (examples := bundle.folder / "examples").is_dir()):
        return list(problems)
    return [*problems[:-1], replace(problems[-1], remedy=f"{problems[-1].remedy}; there is an example in {examples}")]


def is_secret_lookup(address: Address) -> bool:
    return not address.ref.group and address.kind.lower().startswith("secret")


def _for_worker(bundle: Bundle, document: Document) -> Document:
    return document if bundle.built_in else picklable(document)


def _with_defaults(bundle: Bundle, content: Manifest) -> Manifest:
    schema = bundle.read_schema(bundle.schema)
    return dict(with_defaults(content, schema, schema))


def _checked_resource(
    bundle: Bundle, additions: Sequence[str], document: Document, version: str | None
) -> tuple[Manifest, list[Problem]]:
    """Returns the resource with its defaults, and its problems. `additions` are the components' schemas."""
    schema = for_version(reduce(merge, map(bundle.read_schema, (bundle.schema, *additions))), version)
    content = with_defaults(document.content, schema, schema)
    problems = validate(replace(document, content=content), schema)
    if problems:
        # Take the remedies from the resource without defaults, so that none calls a defaulted key "already set".
        written = validate(replace(document, content=with_defaults(document.content, {}, {})), schema)
        worded = {(problem.location, problem.message): problem for problem in written}
        problems = [worded.get((problem.location, problem.message), problem) for problem in problems]
    return content, problems


def _checked_overrides(
    bundle: Bundle, entry: OverrideMap, layers: Sequence[Document], version: str | None
) -> OverrideValues:
    return read_override_values(layers, bundle.read_schema(entry.schema), version, entry.lenient)


def _resource_variables(content: Manifest, release: str) -> dict[str, Any]:
    return {
        "name": name_of(content),
        "namespace": content["metadata"]["namespace"],
        "release": release,
        "metadata": {
            "labels": _without_tool_keys(labels_of(content)),
            "annotations": _without_tool_keys(annotations_of(content)),
        },
        "spec": content.get("spec", {}),
    }


def _version_variables(version: Version) -> dict[str, Any]:
    return {"version": version.name, "data": version.data, "features": version.features, "aliases": version.aliases}


def _component_variables(chosen: Chosen, content: Manifest) -> dict[str, Any]:
    component = chosen.component
    return {
        **(_version_variables(chosen.version) if chosen.version else {"data": component.data}),
        "title": component.title,
        "folder": component.folder,
        "at": ".".join(map(str, chosen.at or ())),
        "entry": Document(content, "").at(chosen.at) if chosen.at else {},
    }


def _without_tool_keys(entries: Mapping[str, str]) -> dict[str, str]:
    def is_tool_key(key: str) -> bool:
        domain, slash, _ = key.partition("/")
        return bool(slash) and any(f".{domain}".endswith(f".{tool}") for tool in _TOOL_DOMAINS)

    return {key: value for key, value in entries.items() if not is_tool_key(key)}


def _without(value: Any, path: KeyPath) -> Any:
    """Returns the value without the key at the path, in which `*` stands for every item of a list."""
    step, *rest = path
    if isinstance(value, list) and step == "*" and rest:
        return [_without(item, rest) for item in value]
    if not isinstance(value, dict) or step not in value:
        return value
    return value | {step: _without(value[step], rest)} if rest else {key: value[key] for key in value if key != step}


def _release_version(bundle: Bundle, given: Given, option: str | None, lead: Chosen | None) -> Version:
    requested = selection.requested_version(bundle, given.document, option, lead)
    variables = _resource_variables(with_defaults(given.document.content, {}, {}), given.release)
    mapped = Steps(bundle, given.document, (), variables).render("version", requested=requested.name)
    return selection.release_version(bundle, lead, replace(requested, name=mapped or requested.name))


def _run_checks(steps: Steps, overrides: Mapping[str, OverrideValues]) -> list[str]:
    """Raises the errors of checks.yaml.j2, and returns its warnings."""
    problems, warnings = [], []
    for finding in steps.render("checks") or ():
        at = finding.get("at", "")
        lines = overrides[finding["in"]].locations if finding.get("in") in overrides else {}
        where = lines.get(at) or steps.resource.locate(dotted_path(at))
        if "error" in finding:
            problems.append(Problem(where, finding["error"], finding["fix"]))
        else:
            warnings.append(f"{where}: {finding['warning']}")
    if problems:
        raise InputError(problems)
    return warnings
