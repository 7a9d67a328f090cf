import pytest
from hypothesis import given
from hypothesis import strategies as st

from planner.kube.hooks import Hook, hook_of, hooks_for
from planner.kube.objects import Ref, name_of
from planner.kube.order import stages
from planner.kube.retention import keep_mark, stores_data

RBAC = "rbac.authorization.k8s.io/v1"
WAVE = "argocd.argoproj.io/sync-wave"
OPTIONS = "argocd.argoproj.io/sync-options"


def thing(kind, name, api_version="v1", annotations=None, **body):
    metadata = {"name": name, "namespace": "ns", "annotations": annotations or {}}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **body}


def deployment(name, secret=None, annotations=None):
    volumes = [{"name": "tls", "secret": {"secretName": secret}}] if secret else []
    template = {"metadata": {"labels": {"app": name}}, "spec": {"containers": [], "volumes": volumes}}
    return thing("Deployment", name, "apps/v1", annotations, spec={"template": template})


def service(name):
    return thing("Service", f"{name}-svc", spec={"selector": {"app": name}})


def backend(name):
    return {"service": {"namespace": "ns", "name": f"{name}-svc"}}


def webhook(name, group, resources="*"):
    hooks = [{"clientConfig": backend(name), "rules": [{"apiGroups": [group], "resources": [resources]}]}]
    return thing("ValidatingWebhookConfiguration", f"{name}-hook", "admissionregistration.k8s.io/v1", webhooks=hooks)


def order(*objects, **rules):
    return [(stage.name, *map(name_of, stage.objects)) for stage in stages(objects, rules.get("waves", {}))]


CERTIFICATE = thing("Certificate", "cert", "certs.test/v1", spec={"secretName": "tls"})
CHAIN = [
    *(deployment("issuer"), service("issuer"), webhook("issuer", "certs.test"), CERTIFICATE),
    *(deployment("app", "tls"), service("app"), webhook("app", "app.test"), thing("Widget", "widget", "app.test/v1")),
]


def test_tiers():
    assert order(
        thing("APIService", "api", "apiregistration.k8s.io/v1"),
        deployment("app"),
        thing("ConfigMap", "config"),
        thing("Role", "lookalike", "other.test/v1"),
        thing("RoleBinding", "binding", RBAC),
        thing("Role", "role", RBAC),
        thing("SecurityContextConstraints", "scc", "security.openshift.io/v1"),
        thing("Namespace", "ns"),
    ) == [
        ("foundation", "ns"),
        ("identity", "role", "scc", "binding"),
        ("configuration", "config", "lookalike"),
        ("workloads", "app"),
        ("webhooks", "api"),
    ]


def test_waves_order_only_workloads_and_an_annotation_beats_the_bundle():
    early, late = deployment("early", annotations={WAVE: "-1"}), deployment("late")
    odd, config = deployment("odd", annotations={WAVE: "soon"}), thing("ConfigMap", "config", annotations={WAVE: "9"})
    assert order(late, odd, early, config, waves={Ref.of(early): 5, Ref.of(late): 2}) == [
        ("configuration", "config"),
        ("workloads-wave-minus-1", "early"),
        ("workloads", "odd"),
        ("workloads-wave-2", "late"),
    ]


def test_a_certificate_comes_before_the_pod_that_reads_its_secret():
    assert order(deployment("app", "tls"), CERTIFICATE) == [("configuration", "cert"), ("workloads", "app")]


@pytest.mark.parametrize(
    ("extension", "expected"),
    [
        (webhook("app", "app.test", "policies"), "resources"),
        (webhook("app", "*"), "resources"),
        (webhook("app", "app.test", "widgets"), "configuration"),
        (webhook("app", "other.test"), "configuration"),
        (thing("APIService", "api", "apiregistration.k8s.io/v1", spec={"group": "app.test"}), "resources"),
    ],
)
def test_a_resource_waits_only_for_what_must_admit_it(extension, expected):
    assert (expected, "policy") in order(extension, thing("Policy", "policy", "app.test/v1"))


def test_a_resource_waits_for_its_conversion_webhook():
    conversion = {"webhook": {"clientConfig": backend("app")}}
    spec = {"group": "app.test", "names": {"kind": "Widget", "plural": "widgets"}, "conversion": conversion}
    crd = thing("CustomResourceDefinition", "crd", "apiextensions.k8s.io/v1", spec=spec)
    found = order(thing("Widget", "widget", "app.test/v1"), crd, deployment("app"), service("app"))
    assert found[-2:] == [("workloads", "app"), ("resources", "widget")]


@given(st.permutations(CHAIN))
def test_a_chain_of_webhooks_takes_further_rounds_in_any_input_order(objects):
    assert order(*objects)[1:] == [
        ("workloads", "issuer"),
        ("webhooks", "issuer-hook"),
        ("resources", "cert"),
        ("workloads-round-2", "app"),
        ("webhooks-round-2", "app-hook"),
        ("resources-round-2", "widget"),
    ]


def test_a_cycle_falls_back_to_the_tiers():
    found = order(deployment("app", "tls"), service("app"), webhook("app", "certs.test"), CERTIFICATE)
    assert [name for name, *_ in found] == ["configuration", "workloads", "webhooks", "resources"]


def hook(kind, name, events, **more):
    return thing(kind, name, annotations={"helm.sh/hook": events, **{f"helm.sh/hook-{k}": v for k, v in more.items()}})


def test_hook_annotations_are_read_as_helm_reads_them():
    assert hook_of(hook("Job", "x", "Pre-Install, test", weight="heavy")) == Hook(
        frozenset({"pre-install", "test"}), 0, frozenset()
    )
    assert hook_of(hook("Job", "x", "test", **{"delete-policy": "hook-failed"})).delete_policies == {"hook-failed"}
    assert hook_of(hook("CustomResourceDefinition", "x", "crd-install")) is None


def test_hooks_run_by_weight_then_kind_then_name():
    objects = [
        hook("Job", "ten", "pre-install", weight="10"),
        hook("Job", "two", "pre-install", weight="2"),
        hook("Job", "b", "pre-install"),
        hook("Job", "a", "pre-install,pre-upgrade"),
        hook("ServiceAccount", "z", "pre-install"),
        hook("Job", "first", "pre-install", weight="-1"),
        hook("Job", "other", "post-install"),
        thing("Job", "plain"),
    ]
    assert [name_of(each) for each in hooks_for("pre-install", objects)] == ["first", "z", "a", "b", "two", "ten"]


@pytest.mark.parametrize(
    ("annotations", "on_prune", "on_uninstall"),
    [
        ({}, False, False),
        ({"helm.sh/resource-policy": " Keep"}, True, True),
        ({"kustomize.toolkit.fluxcd.io/prune": "disabled"}, True, True),
        ({"kustomize.toolkit.fluxcd.io/prune": "enabled"}, False, False),
        ({OPTIONS: "Validate=false, Prune=false"}, True, True),
        ({OPTIONS: "Delete=false"}, False, True),
        ({OPTIONS: "PruneLast=true"}, False, False),
    ],
)
def test_keep_marks(annotations, on_prune, on_uninstall):
    manifest = thing("ConfigMap", "x", annotations=annotations)
    assert (bool(keep_mark(manifest)), bool(keep_mark(manifest, uninstalling=True))) == (on_prune, on_uninstall)


def test_what_stores_data_goes_by_group_and_kind():
    assert stores_data(Ref("", "PersistentVolumeClaim", "ns", "x"))
    assert not stores_data(Ref("other.test", "Namespace", "", "x"))
