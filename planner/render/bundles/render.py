"""The part of a release that its bundle gives: objects, rules, prerequisites and notices."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from planner.documents.document import Document
from planner.documents.objects import validate_object
from planner.errors import InputError, Location, PlannerError, Problem
from planner.findings import Blocker
from planner.health.rules import HealthRule
from planner.kube.objects import Address, Manifest, Ref
from planner.kube.scope import declared_scopes, place
from planner.reasons import Reason
from planner.render.bundles.custom_resource import BundleInput
from planner.render.bundles.steps import check_output
from planner.render.bundles.template_context import installed_for, template_context, upgrade_path_for
from planner.render.bundles.versions import why_refused
from planner.render.facts import Facts
from planner.render.patches import Patch, apply_patches
from planner.render.release import BundleRules, Prerequisite, RenderedRelease, TargetCluster
from planner.render.request import RenderRequest, scoped_ref

_MARKS = "planner"  # The key under which a template gives an object's wave, drain and createOnly.


@dataclass(frozen=True, slots=True)
class Source:
    """Where an object starts in its template, and what it has under the key `planner` there."""

    origin: Location
    marks: Manifest


def sources_of(request: RenderRequest, bundle_input: BundleInput, facts: Facts) -> dict[Ref, Source]:
    return _objects(bundle_input, template_context(request, bundle_input, facts))[1]


def render_bundle(
    request: RenderRequest, bundle_input: BundleInput, facts: Facts, cluster: str | None
) -> RenderedRelease:
    """Returns the release before overrides and the user's other objects. `cluster` is the id of a target cluster."""
    variables = template_context(request, bundle_input, facts, cluster)
    objects, sources = _objects(bundle_input, variables)
    rules = bundle_input.steps.render("rules", **variables) or {}
    targets = tuple(
        TargetCluster(
            id=entry["id"], secret=Address("v1", "Secret", entry["namespace"], entry["secret"]), key=entry["key"]
        )
        for entry in rules.get("targets", ())
    )
    return RenderedRelease(
        name=request.name,
        namespace=request.namespace,
        objects=_patched(bundle_input, objects, variables),
        bundle=bundle_input.bundle.name,
        version=bundle_input.version.name,
        resource=bundle_input.address,
        rules=_rules(rules, {ref: source.marks for ref, source in sources.items()}),
        prerequisites=tuple(dict.fromkeys(map(_prerequisite, rules.get("prerequisites", ())))),
        blockers=(
            *_upgrade_blockers(bundle_input, facts),
            *(Blocker(Reason.BUNDLE_RULE, each["message"], each.get("id")) for each in rules.get("blockers", ())),
        ),
        warnings=tuple(rules.get("warnings", ())),
        one_way=upgrade_path_for(bundle_input, facts).one_way,
        takeover=bundle_input.bundle.takeover,
        targets=targets,
    )


def _objects(bundle_input: BundleInput, variables: dict[str, Any]) -> tuple[tuple[Manifest, ...], dict[Ref, Source]]:
    given = [
        (item, origin)
        for value, origin in bundle_input.steps.evaluate(bundle_input.templates, **variables)
        for item in (value if isinstance(value, list) else [value])
    ]
    problems = [
        Problem(origin, f"in what this gives, {problem.message}", problem.remedy)
        for item, origin in given
        for problem in validate_object(Document(item, origin.file))
    ]
    if problems:
        raise InputError(problems)
    if not given:
        remedy = "check the resource; `planner uninstall` removes a release"
        raise PlannerError(
            f"the bundle {bundle_input.bundle.name} gives no objects for {bundle_input.address.ref}", remedy=remedy
        )

    declared = declared_scopes(item for item, _ in given)
    objects = []
    sources: dict[Ref, Source] = {}
    for item, origin in given:
        manifest = place(
            {key: part for key, part in item.items() if key != _MARKS}, bundle_input.address.namespace, declared
        )
        ref = scoped_ref(manifest, declared)
        if earlier := sources.get(ref):
            problems.append(Problem(origin, f"{ref} is also rendered at {earlier.origin}", "give one another name"))
        if _MARKS in item:
            check_output(item[_MARKS], "marks", origin)
        sources[ref] = Source(origin, item.get(_MARKS, {}))
        objects.append(manifest)
    if problems:
        raise InputError(problems)
    return tuple(objects), sources


def _patched(bundle_input: BundleInput, objects: Sequence[Manifest], variables: dict[str, Any]) -> tuple[Manifest, ...]:
    """Returns the objects after each component's `patches.yaml.j2`, which sees them as the earlier ones left them."""
    for template in bundle_input.steps.templates_of("patches"):
        by_id = {Ref.of(manifest).id: manifest for manifest in objects}
        for entries, origin in bundle_input.steps.evaluate([template], **variables, objects=by_id):
            check_output(entries, "patches", origin)
            patches = [Patch(entry["target"], entry["patch"], origin) for entry in entries]
            objects = apply_patches(objects, patches, must_match=True)
    return tuple(objects)


def _rules(rules: Manifest, marks: dict[Ref, Manifest]) -> BundleRules:
    return BundleRules(
        waves={ref: mark["wave"] for ref, mark in marks.items() if "wave" in mark},
        drain=frozenset(ref for ref, mark in marks.items() if mark.get("drain")),
        create_only=frozenset(ref for ref, mark in marks.items() if mark.get("createOnly")),
        health=tuple(
            HealthRule(
                group=entry["group"],
                kind=entry["kind"],
                path=tuple(entry["path"].split(".")),
                ready=tuple(entry["ready"]),
                failed=tuple(entry.get("failed", ())),
            )
            for entry in rules.get("health", ())
        ),
        soak=rules.get("soak"),
        secret_env=frozenset(rules.get("secretEnv", ())),
        targets=tuple(entry["id"] for entry in rules.get("targets", ())),
    )


def _prerequisite(entry: Manifest) -> Prerequisite:
    address = Address(entry["apiVersion"], entry["kind"], entry.get("namespace", ""), entry["name"])
    return Prerequisite(address=address, keys=tuple(entry.get("keys", ())), remedy=entry["fix"])


def _upgrade_blockers(bundle_input: BundleInput, facts: Facts) -> Iterator[Blocker]:
    installed = installed_for(bundle_input, facts)
    if installed and installed.unreadable:
        names = ", ".join(installed.unreadable)
        problem = f"these credentials cannot read {names}, so what is installed could not be checked"
        yield Blocker(Reason.FORBIDDEN, problem)
    if message := why_refused(
        upgrade_path_for(bundle_input, facts), bundle_input.version, may_skip=bundle_input.bundle.may_skip
    ):
        yield Blocker(Reason.VERSION_NOT_ALLOWED, message)
