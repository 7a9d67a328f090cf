"""Checks the Dell bundle together with the manifests that it depends on, and against a real API server."""

import subprocess

import pytest

from planner.documents.write import to_json
from planner.health.verdict import Health
from planner.kube.objects import Ref
from planner.kube.order import stages
from planner.render.bundles.cr_status import vendor_status
from planner.render.facts import Facts
from planner.render.render import render
from tests.render.dell_inputs import DRIVERS, credentials, csm, mobility, tuned, with_metrics
from tests.render.dell_reference import filled, load
from tests.render.helpers import manifest, rendered, request_for
from tests.render.test_on_a_server import dry_run


@pytest.fixture
def operator(shared):
    return shared / "vendors/dell-csm/upstream/operator-v1.4.4"


def dependencies(operator):
    """Dell's copy of cert-manager is the stock release file, once its namespace is put back."""
    modules = operator / "operatorconfig/moduleconfig"
    stock = (modules / "common/cert-manager/cert-manager.yaml").read_text().replace("<NAMESPACE>", "cert-manager")
    crds = sorted(modules.glob("application-mobility/v1.0.3/*-crds.yaml"))
    return load(stock.replace("<NAME>", "x")) + [crd for path in crds for crd in filled(path, {"NAMESPACE": "dell"})]


def test_cert_manager_given_with_f_comes_first(operator):
    given = dependencies(operator)
    release = rendered(mobility(), *given)
    needed = {each.address.ref for each in release.prerequisites if each.address.ref.kind != "Secret"}
    assert len(needed) == 19
    assert needed <= set(map(Ref.of, given))
    ordered = stages(release.objects, release.rules.waves)
    place = {Ref.of(each).id: index for index, stage in enumerate(ordered) for each in stage.objects}
    chain = [
        "CustomResourceDefinition/certificates.cert-manager.io",
        "Deployment/cert-manager-webhook",
        "ValidatingWebhookConfiguration/cert-manager-webhook",
        "Certificate/dell-serving-cert",
        "Deployment/application-mobility-controller-manager",
        "ValidatingWebhookConfiguration/dell-validating-webhook-configuration",
    ]
    places = [place[step] for step in chain]
    assert places == sorted(set(places))


def kubectl(tools, kubeconfig, *arguments, objects=()):
    text = to_json({"apiVersion": "v1", "kind": "List", "items": list(objects)})
    command = [tools.kubectl, "--kubeconfig", kubeconfig, *arguments]
    result = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_the_server_accepts_every_version(tools, new_sandbox, operator):
    kubeconfig = new_sandbox().kubeconfig
    crds = [each for each in dependencies(operator) if each["kind"] == "CustomResourceDefinition"]
    crds += load(next(operator.glob("config/crd/bases/*.yaml")).read_text())
    homes = [manifest("v1", "Namespace", name) for name in ("dell", "dell-replication-controller")]
    kubectl(tools, kubeconfig, "create", "--validate=false", "-f", "-", objects=[*homes, *crds])
    kubectl(tools, kubeconfig, "wait", "--for=condition=Established", "--timeout=5m", "crd", "--all")

    resources = [make(kind, version) for kind, version in DRIVERS for make in (csm, tuned)]
    resources += [with_metrics(), mobility(), mobility(credentials=credentials())]
    distinct = {to_json(each): each for resource in resources for each in rendered(resource).objects}
    assert dry_run(tools, kubeconfig, (each for each in distinct.values() if each["kind"] != "ServiceMonitor")) == []

    request = request_for(csm("isilon", "v2.8.0"))
    kubectl(tools, kubeconfig, "create", "-f", "-", objects=[csm("isilon", "v2.8.0")])
    status = vendor_status(
        request,
        render(request),
        Facts(),
        state=Health.PROGRESSING,
        message="",
        applied=None,
        live={},
        previous={},
        now="",
    )
    patch = ("--subresource=status", "--type=merge", "-p", to_json({"status": status}))
    kubectl(tools, kubeconfig, "-n", "dell", "patch", "csm", "store", *patch)
    assert "Creating" in kubectl(tools, kubeconfig, "-n", "dell", "get", "csm")
