"""The NodeRollouts that an input has or patches, which are checked with and without gating."""

import re
from collections.abc import Sequence
from dataclasses import replace

from planner.documents.document import Document
from planner.documents.validate import Schema, load_schema, validate
from planner.errors import InputError, Location, Problem
from planner.kube.node_rollout import KIND, ROLE_PREFIX, daemonset_of, is_node_rollout
from planner.kube.objects import Manifest, Ref, dig, entries
from planner.kube.strategy import is_on_delete
from planner.render.patches import Patch, apply_patches
from planner.render.release import RenderedRelease

_BUDGET = re.compile(r"(100|[1-9][0-9]?)%")


def is_for_gates(patch: Patch) -> bool:
    """Whether the patch is for an object that gating adds. One for every Role is meant for the release's own."""
    kind, name = patch.target["kind"], patch.target.get("name", "")
    return kind == KIND or (kind in ("Role", "RoleBinding") and name.startswith(ROLE_PREFIX))


def ungated(release: RenderedRelease, patches: Sequence[Patch]) -> RenderedRelease:
    """Returns the release as it is, but for `patches`. The same input serves with and without `--gated`."""
    idle = [patch for patch in patches if not any(map(patch.matches, release.objects))]
    release = replace(release, objects=tuple(apply_patches(release.objects, patches, must_match=False)))
    check_own_rollouts(release)
    by_ref = {Ref.of(manifest): manifest for manifest in release.objects}
    warnings = [f"{patch.location}: this patch has no effect without --gated" for patch in idle]
    warnings += [
        f"{ref} will stall, since {daemonset_of(manifest)} is not OnDelete. --gated makes it so"
        for ref, manifest in by_ref.items()
        if is_node_rollout(ref) and (daemonset := by_ref.get(daemonset_of(manifest))) and not is_on_delete(daemonset)
    ]
    return replace(release, warnings=(*release.warnings, *warnings))


def check_own_rollouts(release: RenderedRelease) -> None:
    for manifest in release.objects:
        if is_node_rollout(ref := Ref.of(manifest)):
            check_node_rollout(manifest, release.origins.get(ref))


def check_node_rollout(rollout: Manifest, location: Location | None) -> None:
    """Raises if the server would refuse the spec, or would drop a misspelt field without a word."""
    ref = Ref.of(rollout)
    where = location or Location(str(ref))
    (version,) = entries(load_schema("node-rollout.crd.yaml"), "spec", "versions")
    spec = _closed(dig(version, "schema", "openAPIV3Schema", "properties", "spec"))
    found = validate(Document(rollout, where.file), {"required": ["spec"], "properties": {"spec": spec}})
    problems = [Problem(where, f"in {ref}, {each.message}", each.remedy) for each in found]
    # The CRD has these two rules in CEL, which only the server evaluates.
    budget, timeout = dig(rollout, "spec", "maxUnavailable", default=1), dig(rollout, "spec", "timeout", default="1s")
    if not (budget >= 1 if type(budget) is int else _BUDGET.fullmatch(str(budget))):
        remedy = "write a number from 1 without quotes, or a share from 1% to 100%"
        problems.append(Problem(where, f"in {ref}, spec.maxUnavailable is not a budget", remedy))
    if not problems and not re.search("[1-9]", timeout):
        problems.append(Problem(where, f"in {ref}, spec.timeout must be longer than zero", "write one such as 10m"))
    if problems:
        raise InputError(problems)


def _closed(schema: Schema) -> Schema:
    if "properties" not in schema:
        return schema
    properties = {name: _closed(each) for name, each in schema["properties"].items()}
    return {**schema, "properties": properties, "additionalProperties": False}
