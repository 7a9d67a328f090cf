"""A custom resource together with the bundle that claims it: its version, its checks, and what templates see of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from planner.documents.document import Document, KeyPath
from planner.documents.limits import refusal
from planner.documents.validate import load_schema, validate
from planner.errors import InputError, Location, Problem
from planner.kube.objects import Address, Manifest, annotations_of, labels_of, name_of
from planner.render.bundles.bundle import Bundle, OverrideMap
from planner.render.bundles.versions import Version
from planner.render.schema import for_version, portable, with_defaults
from planner.render.settings import OverrideValues, read_settings

if TYPE_CHECKING:
    from planner.render.bundles.templates import Documents

VERSION_ANNOTATION = "planner.dev/version"

# Their labels and annotations would restart pods, or make those tools take the pods for their own.
_TOOL_DOMAINS = ("planner.dev", "kubectl.kubernetes.io", "applyset.kubernetes.io", "argoproj.io", "fluxcd.io")


@dataclass(frozen=True, slots=True, kw_only=True)
class BundleInput:
    bundle: Bundle
    document: Document
    address: Address
    version: Version
    variables: Mapping[str, Any]
    lookups: Mapping[str, Address]
    warnings: tuple[str, ...]

    def evaluate(self, templates: Sequence[str], **variables: object) -> "Documents":
        return _evaluate(self.bundle, self.document, templates, {**self.variables, **variables})

    def ask(self, step: str, **variables: object) -> Any:
        """The checked result of `<step>.yaml.j2`, or None if the bundle has no such template or it gives nothing."""
        return _ask(self.bundle, self.document, step, {**self.variables, **variables})


def read_bundle_input(
    bundle: Bundle, document: Document, maps: Mapping[str, Document], *, release: str, version: str | None
) -> BundleInput:
    """`document` has its namespace filled in, and `maps` holds the vendor's override ConfigMaps by name."""
    problems: list[Problem] = []
    address = Address.of(document.content)
    if address.api_version != bundle.api_version:
        message = f"the bundle {bundle.name} reads {bundle.kind} as {bundle.api_version} only"
        problems.append(Problem(document.locate(("apiVersion",)), message, "change apiVersion"))
    chosen: Version | None = None
    try:
        chosen = _choose_version(bundle, document, release, version)
    except InputError as error:
        problems += error.problems

    name = chosen.name if chosen else None
    content, found = bundle.run(_checked_resource, bundle, _sendable(bundle, document), name)
    settings = {
        entry.name: bundle.run(_checked_settings, bundle, entry, _sendable(bundle, maps.get(entry.name)), name)
        for entry in bundle.overrides
    }
    # A resource that breaks its schema may also trip version.yaml.j2, which is no second mistake.
    tripped = bundle.path("version.yaml.j2")
    problems = [problem for problem in problems if not found or problem.location.file != tripped] + found
    problems += (problem for each in settings.values() for problem in each.problems)
    if problems or chosen is None:
        raise InputError(problems)

    variables = {
        **_resource_variables(content, release),
        "version": chosen.name,
        "data": chosen.data,
        "overrides": {name: each.values for name, each in settings.items()},
    }
    warnings = [warning for each in settings.values() for warning in each.warnings]
    warnings += _run_checks(bundle, document, variables, settings)
    lookups = {
        key: Address(entry["apiVersion"], entry["kind"], entry.get("namespace", ""), entry["name"])
        for key, entry in (_ask(bundle, document, "lookups", variables) or {}).items()
    }
    return BundleInput(
        bundle=bundle,
        document=document,
        address=address,
        version=chosen,
        variables=variables,
        # A bundle from a pull request could copy a Secret into an object whose diff is shown to all.
        lookups={key: lookup for key, lookup in lookups.items() if bundle.built_in or not is_secret_lookup(lookup)},
        warnings=tuple(warnings),
    )


def is_secret_lookup(address: Address) -> bool:
    return not address.ref.group and address.kind.lower().startswith("secret")


def check_output(value: Any, step: str, origin: Location) -> None:
    schema = load_schema("bundle-output.json")["$defs"][step]
    if problems := validate(Document(value, origin.file), schema):
        raise InputError(Problem(origin, f"in what this gives, {each.message}", each.remedy) for each in problems)


def _sendable(bundle: Bundle, document: Document | None) -> Document | None:
    return document if document is None or bundle.built_in else portable(document)


def _checked_resource(bundle: Bundle, document: Document, version: str | None) -> tuple[Manifest, list[Problem]]:
    schema = for_version(bundle.read_schema(bundle.schema), version)
    content = with_defaults(document.content, schema, schema)
    problems = validate(replace(document, content=content), schema)
    if problems:
        # Remedies must speak of what was written: a key that only a default has set is not "already set".
        written = validate(replace(document, content=with_defaults(document.content, {}, {})), schema)
        worded = {(problem.location, problem.message): problem for problem in written}
        problems = [worded.get((problem.location, problem.message), problem) for problem in problems]
    return content, problems


def _checked_settings(
    bundle: Bundle, entry: OverrideMap, document: Document | None, version: str | None
) -> OverrideValues:
    return read_settings(document, bundle.read_schema(entry.schema), version, entry.lenient)


def _resource_variables(content: Manifest, release: str) -> dict[str, Any]:
    return {
        "name": name_of(content),
        "namespace": content["metadata"]["namespace"],
        "release": release,
        "metadata": {"labels": _own(labels_of(content)), "annotations": _own(annotations_of(content))},
        "spec": content.get("spec", {}),
    }


def _own(entries: Mapping[str, str]) -> dict[str, str]:
    def is_tools(key: str) -> bool:
        domain, slash, _ = key.partition("/")
        return bool(slash) and any(f".{domain}".endswith(f".{tool}") for tool in _TOOL_DOMAINS)

    return {key: value for key, value in entries.items() if not is_tools(key)}


def _choose_version(bundle: Bundle, document: Document, release: str, option: str | None) -> Version:
    paths: list[KeyPath] = [*map(_key_path, bundle.version_fields), ("metadata", "annotations", VERSION_ANNOTATION)]
    path = next((path for path in paths if document.at(path) not in (None, "")), None)
    asked = option or (document.written(path) if path else None)
    where = Location("--version") if option else document.locate(path or ("metadata",))
    variables = _resource_variables(with_defaults(document.content, {}, {}), release)
    asked = _ask(bundle, document, "version", {**variables, "requested": asked}) or asked
    names = ", ".join(version.name for version in bundle.versions)
    if not asked:
        field = bundle.version_fields[0] if bundle.version_fields else f"the annotation {VERSION_ANNOTATION}"
        raise refusal(where, f"{bundle.kind} names no version", f"set {field}, or pass --version: one of {names}")
    for version in bundle.versions:
        if version.name.removeprefix("v") == asked.removeprefix("v"):
            return version
    raise refusal(where, f"the bundle {bundle.name} has no version {asked}", f"choose one of {names}")


def _run_checks(
    bundle: Bundle, document: Document, variables: Mapping[str, Any], settings: Mapping[str, OverrideValues]
) -> list[str]:
    """Raises the errors of checks.yaml.j2, and returns its warnings."""
    problems, warnings = [], []
    for finding in _ask(bundle, document, "checks", variables) or ():
        at = finding.get("at", "")
        lines = settings[finding["in"]].locations if finding.get("in") in settings else {}
        where = lines.get(at) or document.locate(_key_path(at))
        if "error" in finding:
            problems.append(Problem(where, finding["error"], finding["fix"]))
        else:
            warnings.append(f"{where}: {finding['warning']}")
    if problems:
        raise InputError(problems)
    return warnings


def _key_path(dotted: str) -> KeyPath:
    return tuple(int(step) if step.isdecimal() else step for step in dotted.split(".") if step)


def _ask(bundle: Bundle, document: Document, step: str, variables: Mapping[str, Any]) -> Any:
    template = f"{step}.yaml.j2"
    documents = _evaluate(bundle, document, [template], variables) if template in bundle.files else []
    if len(documents) > 1:
        raise refusal(documents[1][1], f"{template} gives a second document", "remove the '---'")
    if not documents:
        return None
    value, origin = documents[0]
    check_output(value, step, origin)
    return value


def _evaluate(
    bundle: Bundle, document: Document, templates: Sequence[str], variables: Mapping[str, Any]
) -> "Documents":
    from planner.render.bundles.templates import Refusal, evaluate

    result = bundle.run(evaluate, bundle, templates, variables)
    if isinstance(result, Refusal):
        raise refusal(document.locate(_key_path(result.at)), result.message, result.fix)
    return result
