"""Custom resources: by a rule where there is one, else by their conditions, phase or state."""

import re
from collections.abc import Sequence

from planner.health.related import RelatedObjects
from planner.health.rules import HealthRule
from planner.health.verdict import Health, Severity, Symptom, Verdict, ready, waiting
from planner.kube.conditions import conditions, explain, is_true, moment
from planner.kube.objects import Manifest, Ref, dig, entries

_OLM = "operators.coreos.com"
SUBSCRIPTION = (_OLM, "Subscription")
_PHASE = ("status", "phase")
_OPERATOR_RULE = HealthRule(
    group=_OLM, kind="ClusterServiceVersion", path=_PHASE, ready=("Succeeded",), failed=("Failed",)
)
_KNOWN_RULES = (
    HealthRule(group=_OLM, kind="InstallPlan", path=_PHASE, ready=("Complete",), failed=("Failed",)),
    _OPERATOR_RULE,
)
_SUBSCRIPTION_FAULTS = ("ResolutionFailed", "InstallPlanFailed", "InstallPlanMissing", "BundleUnpackFailed")
_READY_CONDITIONS = ("Ready", "Available", "Succeeded", "Complete")
_BAD_CONDITIONS = ("Stalled", "Failed", "Degraded")
# The usual values of `status.phase` and `status.state`, in lower case and with nothing between their words.
_BAD_WORDS = re.compile(r"fail(ed|ing)\w*|(?!no)\w*(failed|failure|error)|errored|degraded|faulted|invalid|unhealthy")
_BUSY_WORDS = re.compile(
    r"pending|(in)?progress(ing)?|notready|(creat|deploy|initiali[sz]|install|provision|reconcil|start|updat|upgrad)ing"
)


def custom_health(resource: Manifest, related: RelatedObjects, rules: Sequence[HealthRule]) -> Verdict:
    ref, generation = Ref.of(resource), resource["metadata"].get("generation", 0)
    if dig(resource, "spec", "suspend") is True:  # Its controller has been told to leave it alone, status and all.
        return ready("suspended")
    if _is_behind(resource.get("status"), generation):
        return waiting("its controller has not seen the change yet")
    for rule in (*rules, *_KNOWN_RULES):
        if (rule.group, rule.kind) == (ref.group, ref.kind):
            return _by_rule(resource, rule)
    if (ref.group, ref.kind) == SUBSCRIPTION:
        return _subscription_health(resource, related)

    found = conditions(resource)
    current = {name: condition for name, condition in found.items() if not _is_behind(condition, generation)}
    if path := _field_saying(resource, _BAD_WORDS):
        return _failure(resource, path)
    if symptoms := _bad_signs(current, _BAD_CONDITIONS, related):
        return waiting("not ready", symptoms)
    if name := next((name for name in _READY_CONDITIONS if name in found), None):
        if name not in current:
            return waiting("its controller has not seen the change yet")
        return ready(name) if is_true(current[name]) else waiting(f"not {name}: {explain(current[name])}")
    if is_true(current.get("Reconciling")):
        return waiting(f"reconciling: {explain(current['Reconciling'])}")
    if path := _field_saying(resource, _BUSY_WORDS):
        return waiting(_report(resource, path))
    return _without_conditions(resource, related.definition)


def _field_saying(resource: Manifest, words: re.Pattern[str]) -> tuple[str, ...] | None:
    """Returns the path of the resource's phase or state, if that is one of these words."""
    for path in (_PHASE, ("status", "state")):
        if isinstance(value := dig(resource, *path), str) and words.fullmatch(re.sub(r"[\s_-]", "", value.lower())):
            return path
    return None


def _without_conditions(resource: Manifest, definition: Manifest | None) -> Verdict:
    """Silence is judged by the CRD: whether it promises a Ready condition, allows a status, or has none."""
    served = resource["apiVersion"].rpartition("/")[2]
    version = next((v for v in entries(definition, "spec", "versions") if v.get("name") == served), {})
    columns = "".join(column.get("jsonPath", "") for column in entries(version, "additionalPrinterColumns"))
    if any(f"=={quote}Ready{quote}" in columns.replace(" ", "") for quote in "\"'"):
        return waiting("its controller has not reported a Ready condition yet")
    may_report = dig(version, "subresources", "status") is not None and not resource.get("status")
    return Verdict(Health.READY, "exists; it reports no readiness", tentative=may_report)


def _by_rule(resource: Manifest, rule: HealthRule, of: str = "") -> Verdict:
    if (value := _text_at(resource, rule.path)) is None:
        return waiting(f"{of}{'.'.join(rule.path)} is not set yet")
    if value in rule.failed:
        return _failure(resource, rule.path, of)
    message = of + _report(resource, rule.path)
    return ready(message) if value in rule.ready else waiting(message)


def _failure(resource: Manifest, path: Sequence[str], of: str = "") -> Verdict:
    since, message = moment(dig(resource, "status", "lastTransitionTime"), 0), of + _report(resource, path)
    symptom = Symptom(key=of + ".".join(path), message=message, since=since, severity=Severity.ERROR)
    return waiting("not ready", (symptom,))


def _report(resource: Manifest, path: Sequence[str]) -> str:
    detail = dig(resource, "status", "message")
    return f"{'.'.join(path)} is {_text_at(resource, path)}" + (f": {detail}" if detail else "")


def _text_at(resource: Manifest, path: Sequence[str]) -> str | None:
    value = dig(resource, *path)
    return None if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def _subscription_health(subscription: Manifest, related: RelatedObjects) -> Verdict:
    found, status = conditions(subscription), subscription.get("status") or {}
    if symptoms := _bad_signs(found, _SUBSCRIPTION_FAULTS, related):
        return waiting("not installed", symptoms)
    installed, pending = status.get("installedCSV"), found.get("InstallPlanPending", {})
    needs_approval = is_true(pending) and pending.get("reason") == "RequiresApproval"
    is_current = status.get("state") == "AtLatestKnown" and not is_true(pending)
    if not installed or not (needs_approval or is_current):
        return waiting("its InstallPlan awaits approval" if needs_approval else "its operator is not installed yet")
    note = "; an upgrade awaits approval" if needs_approval else ""
    if related.operators is None:
        return ready(f"{installed} is installed, but its ClusterServiceVersion cannot be read{note}")
    # OLM names it as installed once it exists, which is before the operator runs.
    operator = _by_rule(next(iter(related.operators), {}), _OPERATOR_RULE, of=f"ClusterServiceVersion {installed}: ")
    return ready(f"{installed} is installed{note}") if operator.state is Health.READY else operator


def _bad_signs(found: dict[str, Manifest], names: Sequence[str], related: RelatedObjects) -> tuple[Symptom, ...]:
    return tuple(
        Symptom(
            key=name,
            message=f"{name}: {explain(found[name])}",
            since=moment(found[name].get("lastTransitionTime"), related.now),
            severity=Severity.ERROR,
        )
        for name in names
        if is_true(found.get(name))
    )


def _is_behind(holder: object, generation: int) -> bool:
    observed = dig(holder, "observedGeneration")
    return isinstance(observed, int) and observed < generation
