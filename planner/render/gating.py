"""Hands a release's DaemonSets to planner's controller: each becomes OnDelete, and gets a NodeRollout and a Role."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import replace

from planner.errors import PlannerError
from planner.findings import Blocker, Finding, Notice
from planner.health.budgets import surges
from planner.health.csi import DRIVER_ANNOTATION, driver_of
from planner.kube.hooks import hook_of
from planner.kube.node_rollout import (
    API_VERSION,
    KIND,
    TEMPLATE_DIGEST,
    daemonset_of,
    is_node_rollout,
    role_and_binding,
)
from planner.kube.objects import Address, Manifest, Ref, annotations_of, dig, stub
from planner.kube.pods import is_daemonset, pod_template
from planner.kube.references import CSI_DRIVER
from planner.kube.strategy import DRAIN, ROLLOUT_MODE, is_on_delete
from planner.reasons import Reason
from planner.redact import masked
from planner.render.facts import Facts
from planner.render.gitops.marks import with_metadata
from planner.render.node_rollout_spec import spec_for, volume_check_findings
from planner.render.own_rollouts import check_node_rollout, check_own_rollouts
from planner.render.patches import Patch, apply_patches
from planner.render.release import RenderedRelease


def gated(release: RenderedRelease, patches: Sequence[Patch], facts: Facts, *, is_target: bool) -> RenderedRelease:
    """Returns the release with its DaemonSets gated, and `patches` applied to the objects that this adds."""
    check_own_rollouts(release)
    own = _own_rollouts(release)
    present = set(map(Ref.of, release.objects))
    objects, rollouts, findings = list[Manifest](), dict[Ref, Ref](), list[Finding]()
    for manifest in release.objects:
        ref = Ref.of(manifest)
        if is_node_rollout(ref) and daemonset_of(manifest) in present:
            continue  # It is put before its DaemonSet.
        if not is_daemonset(ref) or pod_template(manifest) is None:
            objects.append(manifest)
        elif why := _why_not_gated(manifest, release, has_rollout=ref in own):
            if ref in own:
                problem = f"{Ref.of(own[ref])} names {ref}, which cannot be gated: {why}"
                raise _refusal(release, Ref.of(own[ref]), problem, "remove the NodeRollout")
            objects.append(manifest)
            findings.append(Notice(Reason.INPUT, f"{ref} is not gated: {why}"))
        else:
            daemonset = _gated_daemonset(manifest, release)
            rollout = _rollout(daemonset, own.get(ref), release)
            rollouts[ref] = Ref.of(rollout)
            objects += [*(each for each in role_and_binding(ref) if Ref.of(each) not in present), rollout, daemonset]
    before = {Ref.of(manifest): manifest for manifest in objects}
    after = {Ref.of(manifest): manifest for manifest in apply_patches(objects, patches, must_match=not is_target)}
    for ref, rollout_ref in rollouts.items():
        if ref in own or after.get(rollout_ref) != before[rollout_ref]:
            _check_edited(before[rollout_ref], after.get(rollout_ref), patches, release)
        findings += volume_check_findings(after[ref], after[rollout_ref], release)
        if annotations_of(after[ref]).get(DRAIN) == "true":
            flag = f"--allow-drain {ref.namespace or 'NAMESPACE'}"
            findings.append(Notice(Reason.INPUT, f"{ref} needs drained nodes, so the controller must have {flag}"))
    if not is_target:
        findings += _general_notices(release, facts, has_rollouts=bool(rollouts))
    return replace(
        release,
        objects=tuple(after.values()),
        warnings=(*release.warnings, *dict.fromkeys(each.message for each in findings if isinstance(each, Notice))),
        blockers=(*release.blockers, *(each for each in findings if isinstance(each, Blocker))),
    )


def _own_rollouts(release: RenderedRelease) -> dict[Ref, Manifest]:
    """Returns the input's own NodeRollouts, by the DaemonSet that each names."""
    found: dict[Ref, Manifest] = {}
    for manifest in release.objects:
        if not is_node_rollout(ref := Ref.of(manifest)):
            continue
        if (first := found.setdefault(daemonset_of(manifest), manifest)) is not manifest:
            problem = f"{Ref.of(first)} and {ref} both name {daemonset_of(manifest)}"
            raise _refusal(release, ref, problem, "keep one of the two")
    return found


def _why_not_gated(daemonset: Manifest, release: RenderedRelease, *, has_rollout: bool) -> str | None:
    """Returns why the DaemonSet gets no gate, or None if it gets one.

    `planner apply` does not replace such a DaemonSet's pods either. A NodeRollout in the input overrules the strategy.
    """
    how = "To gate it, add a NodeRollout for it to the input"
    if hook_of(daemonset):
        return "it is a hook, which is made anew and not rolled"
    if Ref.of(daemonset) in release.rules.create_only:
        return "it is created once, and never updated"
    if annotations_of(daemonset).get(ROLLOUT_MODE) == "native":
        return f"it has the annotation {ROLLOUT_MODE}: native"
    if has_rollout:
        return None
    if is_on_delete(daemonset):
        return f"it declares OnDelete, so its pods stay until you delete them. {how}"
    if surges(daemonset):
        return f"it declares maxSurge, and a gate would stop each old pod before the new one starts. {how}"
    return None


def _gated_daemonset(daemonset: Manifest, release: RenderedRelease) -> Manifest:
    """The controller sees no release, so what only the release knows goes into annotations."""
    marks = {TEMPLATE_DIGEST: _template_digest(daemonset, release)}
    if Ref.of(daemonset) in release.rules.drain:
        marks[DRAIN] = "true"
    shipped = [ref.name for ref in map(Ref.of, release.objects) if ref[:2] == CSI_DRIVER]
    driver = driver_of(daemonset, known=(), shipped=shipped)
    if driver and driver != driver_of(daemonset, known=shipped, shipped=()):
        marks[DRIVER_ANNOTATION] = driver
    declared = dig(daemonset, "spec", "updateStrategy")
    strategy = {**(declared if isinstance(declared, dict) else {}), "type": "OnDelete"}
    return with_metadata({**daemonset, "spec": {**daemonset["spec"], "updateStrategy": strategy}}, marks)


def _template_digest(daemonset: Manifest, release: RenderedRelease) -> str:
    """An env var that holds a Secret's value is left out, since a weak password could be guessed from its hash."""
    template = pod_template(masked(daemonset, release.rules.secret_env))
    return hashlib.sha256(json.dumps(template, sort_keys=True).encode()).hexdigest()[:32]


def _rollout(daemonset: Manifest, own: Manifest | None, release: RenderedRelease) -> Manifest:
    ref = Ref.of(daemonset)
    if own is None:
        own = stub(Address(API_VERSION, KIND, ref.namespace, ref.name))
        if Ref.of(own) in map(Ref.of, release.objects):
            problem = f"{ref} needs a NodeRollout of its own name, and {Ref.of(own)} is for another DaemonSet"
            raise _refusal(release, Ref.of(own), problem, "rename that NodeRollout")
    digest = annotations_of(daemonset)[TEMPLATE_DIGEST]
    return {**own, "spec": {**spec_for(daemonset, release), **own.get("spec", {}), "templateDigest": digest}}


def _check_edited(made: Manifest, edited: Manifest | None, patches: Sequence[Patch], release: RenderedRelease) -> None:
    ref = Ref.of(made)
    locations = [patch.location for patch in patches if patch.matches(made)]
    location = locations[-1] if locations else release.origins.get(ref)
    if edited is None:
        problem = f"without {ref}, nothing would replace the pods of {daemonset_of(made)}"
        remedy = f"to leave the DaemonSet ungated, annotate it {ROLLOUT_MODE}: native"
    elif changed := [key for key in ("daemonSet", "templateDigest") if dig(edited, "spec", key) != made["spec"][key]]:
        problem, remedy = f"a patch changes spec.{changed[0]} of {ref}, which planner sets", "leave that field"
    else:
        check_node_rollout(edited, location)
        return
    raise PlannerError(f"{location}: {problem}", remedy=remedy, reason=Reason.INVALID_INPUT)


def _general_notices(release: RenderedRelease, facts: Facts, *, has_rollouts: bool) -> Iterator[Notice]:
    if not any(is_daemonset(Ref.of(manifest)) for manifest in release.objects):
        yield Notice(Reason.INPUT, "--gated gates nothing: the release has no DaemonSet")
    if has_rollouts and facts.api_versions and API_VERSION not in facts.api_versions:
        message = "the cluster does not serve NodeRollouts, so a sync will fail. Install planner's controller first"
        yield Notice(Reason.INPUT, message)


def _refusal(release: RenderedRelease, ref: Ref, problem: str, remedy: str) -> PlannerError:
    return PlannerError(release.located(ref, problem), remedy=remedy, reason=Reason.INVALID_INPUT)
