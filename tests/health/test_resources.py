import pytest

from planner.health.assess import assess
from planner.health.rules import HealthRule
from tests.health.objects import condition, having, outcome, related, thing

LAZY = {"metadata": {"name": "lazy"}, "volumeBindingMode": "WaitForFirstConsumer"}
RULE = HealthRule(group="x.test", kind="Ruled", path=("status", "up"), ready=("true",), failed=("never",))
CHOSEN = {"volume.kubernetes.io/selected-node": "a"}
APPROVAL = condition("InstallPlanPending", reason="RequiresApproval")


def claim(phase, storage_class="eager", **metadata):
    spec = {"storageClassName": storage_class, "volumeName": "pv"}
    return thing("v1", "PersistentVolumeClaim", spec, {"phase": phase}, **metadata)


def balancer(**status):
    return thing("v1", "Service", {"type": "LoadBalancer"}, {"loadBalancer": status})


def crd(*conditions):
    return thing("apiextensions.k8s.io/v1", "CustomResourceDefinition", status=having(*conditions))


def api(*conditions):
    return thing("apiregistration.k8s.io/v1", "APIService", status=having(*conditions))


def custom(*conditions, kind="Widget", **status):
    return thing("x.test/v1", kind, status=having(*conditions, **status), generation=2)


def olm(kind, *conditions, **status):
    return thing("operators.coreos.com/v1alpha1", kind, status=having(*conditions, **status))


CASES = {
    "a kind with no health": (thing("v1", "ConfigMap"), "Ready", "exists"),
    "claim: bound": (claim("Bound"), "Ready", "bound to pv"),
    "claim: pending": (claim("Pending"), "Progressing", "from StorageClass eager"),
    "claim: no class": (claim("Pending", None), "Progressing", "no StorageClass"),
    "claim: waits for a pod": (claim("Pending", "lazy"), "Ready", "when a pod first uses it"),
    "claim: its pod has come": (claim("Pending", "lazy", annotations=CHOSEN), "Progressing", "no volume yet"),
    "claim: lost": (claim("Lost"), "Failed", "lost"),
    "service: internal": (thing("v1", "Service"), "Ready", "exists"),
    "service: no address": (balancer(), "Progressing", "no address yet"),
    "service: address": (balancer(ingress=[{"ip": "192.0.2.1"}]), "Ready", "external address"),
    "crd: new": (crd(), "Progressing", "not established"),
    "crd: established": (crd(condition("Established")), "Ready", "established"),
    "crd: names clash": (crd(condition("NamesAccepted", False, reason="KindConflict")), "bad", "KindConflict"),
    "api: new": (api(), "Progressing", "not available yet"),
    "api: no backend": (api(condition("Available", False, reason="MissingEndpoints")), "Progressing", "MissingEndp"),
    "api: available": (api(condition("Available")), "Ready", "available"),
    "custom: Ready": (custom(condition("Ready")), "Ready", "Ready"),
    "custom: Available": (custom(condition("Available")), "Ready", "Available"),
    "custom: not Ready": (custom(condition("Ready", False, reason="Issuing")), "Progressing", "not Ready: Issuing"),
    "custom: stale status": (custom(condition("Ready"), observedGeneration=1), "Progressing", "has not seen"),
    "custom: stale condition": (custom(condition("Ready", observedGeneration=1)), "Progressing", "has not seen"),
    "custom: stalled": (custom(condition("Ready"), condition("Stalled", reason="NoAuth")), "bad", "Stalled: NoAuth"),
    "custom: an earlier spec's failure": (
        custom(condition("Ready", False), condition("Failed", observedGeneration=1)),
        "Progressing",
        "not Ready",
    ),
    "custom: reconciling": (custom(condition("Reconciling")), "Progressing", "reconciling"),
    "custom: conditions of another shape": (custom() | {"status": {"conditions": "fine"}}, "Ready", "no readiness"),
    "custom: a failed phase": (custom(phase="Failure", message="no disks"), "bad", "Failure: no disks"),
    "custom: a failed state": (custom(state="error"), "bad", "status.state is error"),
    "custom: a compound word": (custom(phase="PartiallyFailed"), "bad", "PartiallyFailed"),
    "custom: a failed phase, and an old Ready": (custom(condition("Ready"), phase="Failed"), "bad", "is Failed"),
    "custom: a failed state in a busy phase": (custom(phase="Progressing", state="Error"), "bad", "is Error"),
    "custom: an earlier spec's phase": (custom(phase="Failed", observedGeneration=1), "Progressing", "has not seen"),
    "custom: a busy phase": (custom(phase="In Progress"), "Progressing", "In Progress"),
    "custom: a busy phase, and Ready": (custom(condition("Ready"), phase="Updating"), "Ready", "Ready"),
    "custom: no error": (custom(state="NoError"), "Ready", "no readiness"),
    "custom: a state of another shape": (custom(state={"failed": 0}), "Ready", "no readiness"),
    "rule: it outranks the phase": (custom(kind="Ruled", up=True, phase="Failed"), "Ready", "status.up is true"),
    "rule: met": (custom(condition("Ready", False), kind="Ruled", up=True), "Ready", "status.up is true"),
    "rule: unset": (custom(kind="Ruled"), "Progressing", "status.up is not set yet"),
    "rule: another value": (custom(kind="Ruled", up=False), "Progressing", "status.up is false"),
    "rule: failed": (custom(kind="Ruled", up="never", message="no licence"), "bad", "never: no licence"),
    "subscription: new": (olm("Subscription"), "Progressing", "not installed yet"),
    "subscription: installed": (olm("Subscription", installedCSV="v1", state="AtLatestKnown"), "Ready", "v1 is inst"),
    "subscription: upgrading": (olm("Subscription", installedCSV="v1", state="UpgradePending"), "Progressing", "yet"),
    "subscription: first approval": (olm("Subscription", APPROVAL), "Progressing", "awaits approval"),
    "subscription: later approval": (olm("Subscription", APPROVAL, installedCSV="v1"), "Ready", "awaits approval"),
    "subscription: unresolved": (olm("Subscription", condition("ResolutionFailed")), "bad", "ResolutionFailed"),
    "install plan: installing": (olm("InstallPlan", phase="Installing"), "Progressing", "is Installing"),
    "install plan: complete": (olm("InstallPlan", phase="Complete"), "Ready", "is Complete"),
    "install plan: failed": (olm("InstallPlan", phase="Failed"), "bad", "is Failed"),
    "csv: pending": (olm("ClusterServiceVersion", phase="Pending"), "Progressing", "is Pending"),
    "csv: succeeded": (olm("ClusterServiceVersion", phase="Succeeded"), "Ready", "is Succeeded"),
    "csv: failed": (olm("ClusterServiceVersion", phase="Failed", message="no group"), "bad", "Failed: no group"),
}


@pytest.mark.parametrize(("manifest", "expected", "reason"), CASES.values(), ids=CASES)
def test_health(manifest, expected, reason):
    verdict = assess(manifest, related(storage_classes=[LAZY]), [RULE])
    assert outcome(verdict) == expected
    assert reason in verdict.message


@pytest.mark.parametrize(("phase", "expected"), [(None, "Progressing"), ("Failed", "bad"), ("Succeeded", "Ready")])
def test_a_subscription_is_as_healthy_as_its_operator(phase, expected):
    operators = [olm("ClusterServiceVersion", phase=phase)] if phase else []
    subscription = olm("Subscription", installedCSV="v1", state="AtLatestKnown")
    assert outcome(assess(subscription, related(operators=operators))) == expected


SILENCE = {
    "it has no status": ({}, ("Ready", False)),
    "it may get one": ({"subresources": {"status": {}}}, ("Ready", True)),
    "it promises Ready": (
        {"additionalPrinterColumns": [{"jsonPath": '.status.conditions[?(@.type == "Ready")].status'}]},
        ("Progressing", False),
    ),
}


@pytest.mark.parametrize(("version", "expected"), SILENCE.values(), ids=SILENCE)
def test_a_silent_resource_is_judged_by_its_crd(version, expected):
    definition = {"spec": {"versions": [{"name": "v1", **version}]}}
    verdict = assess(thing("x.test/v1", "Widget"), related(definition=definition))
    assert (verdict.state, verdict.tentative) == expected
