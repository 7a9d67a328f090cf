"""A diff with no cluster: it reads and renders both sides, and plans the one against the other."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from planner.engine.base import Against, Base, base_of
from planner.engine.generated import earlier_in, render_keeping
from planner.engine.inputs import Inputs, facts_in
from planner.engine.offline_plan import by_ref, plan_against
from planner.engine.sealed import not_compared, with_values_from
from planner.errors import InputError, PlannerError
from planner.findings import Notice
from planner.plan.plan import Plan
from planner.plan.redaction import redacted
from planner.plan.settings import Settings
from planner.plan.summary import Plans
from planner.reasons import Reason
from planner.render.bundles.template_context import installed_for
from planner.render.facts import Facts, observe, with_stand_ins
from planner.render.release import RenderedRelease, as_secret
from planner.render.render import render
from planner.render.request import RenderRequest
from planner.render.sources.files import Purpose
from planner.render.sources.programs import SourceUnavailableError
from planner.wording import shortened

_LONGEST_FAULT = 1500


def diff_offline(inputs: Inputs, against: Against, settings: Settings) -> Plans:
    """A base that does not render is taken for absent, and named in a warning, since the change may be its repair."""
    facts = with_stand_ins(facts_in(against.facts_file))
    with base_of(inputs, against) as base:
        sources = _without(inputs, base.removed).read(Purpose.COMPARE)
        has_base = bool(base.inputs.files or base.inputs.chart)
        request = sources.request(inputs.options, facts, is_upgrade=has_base)
        try:
            old_sources = base.read()
            if sources.chart and has_base and old_sources is None:
                request = sources.request(inputs.options, facts)
            earlier = base.request(old_sources, request, facts) if old_sources else None
            plans = list(offline_plans(request, earlier, base.label, facts, settings))
        except PlannerError as error:
            # If the new side is at fault, planning it alone raises that again.
            plans = list(offline_plans(request, None, base.label, facts, settings))
            plans[0] = None, plans[0][1].with_findings([_broken(base, error)])
    if sources.chart and sources.chart.uses("lookup"):
        message = "the chart uses `lookup`, which finds nothing without a cluster. What it would change is not checked"
        plans[0] = None, plans[0][1].with_findings([Notice(Reason.NOT_CHECKED, message)] * bool(plans[0][1].changes))
    return plans


def _without(inputs: Inputs, removed: frozenset[str]) -> Inputs:
    """Returns the input less the paths that the change deletes. If that leaves nothing, reading it will say so."""
    files, chart = tuple(file for file in inputs.files if file not in removed), inputs.chart
    if chart is None:
        return replace(inputs, files=files or inputs.files)
    return replace(inputs, files=files, chart=replace(chart, values=tuple(v for v in chart.values if v not in removed)))


def _broken(base: Base, error: PlannerError) -> Notice:
    """Returns the warning about a base that does not render. Raises if the fault is not in the base's own files."""
    problems = error.problems if isinstance(error, InputError) else ()
    if isinstance(error, SourceUnavailableError) or any(each.location.file == "--version" for each in problems):
        raise PlannerError(base.named(str(error)), reason=error.reason) from None
    fault = base.named("; ".join(f"{each.location}: {each.message}" for each in problems) or error.problem)
    return Notice(
        Reason.BASE_BROKEN,
        f"the base does not render, so every object is shown as new, and what would be deleted is not known: "
        f"{shortened(fault, _LONGEST_FAULT)}",
    )


def offline_plans(
    request: RenderRequest, base: RenderRequest | None, label: str, facts: Facts, settings: Settings
) -> Iterator[tuple[str | None, Plan]]:
    """Yields a plan for each of the release's clusters, by target id. With no base, it is a first install."""
    if base:  # The change may be the one that corrects clusterId.
        base = replace(base, overrides=replace(base.overrides, cluster=None))
    if base and base.bundle_input:
        facts = _running(base.bundle_input.version.name, facts)
    old_source = render(base, facts) if base else None
    old_targets = {target.id for target in old_source.targets} if old_source else set()
    earlier = earlier_in(request, old_source.objects if old_source and request.chart else ())
    new_source = render_keeping(
        request, earlier, settings, partial(_rendered, old=old_source, facts=facts, target=None)
    )
    yield None, _plan(new_source, old_source, label, facts, settings)
    for target in new_source.targets:
        old = render(base, facts, for_cluster=target.id) if base and target.id in old_targets else None
        new = _rendered(request, old, facts, target.id)
        yield target.id, _plan(new, old, f"{label} (cluster {target.id})", facts, settings)


def _plan(new: RenderedRelease, old: RenderedRelease | None, label: str, facts: Facts, settings: Settings) -> Plan:
    sides = with_values_from(new, {}), old and with_values_from(old, {})
    plan = plan_against(*sides, label, settings, facts.kubernetes_version)
    notices = list(not_compared(new, old)) if old else []
    if new.chart:
        notices += new.chart.notices
        if old and new.chart.cipher_texts - (old.chart.cipher_texts if old.chart else frozenset()):
            message = "the chart got stand-ins for its encrypted values, which differ wherever the cipher text does"
            notices.append(Notice(Reason.NOT_CHECKED, message))
    texts = [text for release in (new, old) if release and release.chart for text in release.chart.secret_texts]
    return (redacted(plan, [as_secret(texts)]) if texts else plan).with_findings(notices)


def _running(version: str, facts: Facts) -> Facts:
    """Whatever ran when the facts were taken, this diff starts from the base."""
    installed = facts.installed and replace(facts.installed, versions=(version,))
    return replace(facts, recorded_version=version, installed=installed)


def _rendered(request: RenderRequest, old: RenderedRelease | None, facts: Facts, target: str | None) -> RenderedRelease:
    """The objects rest on the same facts as the base's. The blockers also see the base's objects, as if they ran."""
    release = render(request, facts, for_cluster=target)
    if request.bundle_input is None or (old is None and installed_for(request.bundle_input, facts)):
        return release
    installed = observe(request.bundle_input, by_ref(old), frozenset(), None)
    seeing = render(request, replace(facts, installed=installed), for_cluster=target)
    return replace(release, blockers=(*release.blockers, *seeing.blockers), one_way=seeing.one_way)
