"""Relieving IBM's operator. Its objects are made here as it makes them: the operator itself never runs."""

import functools
import re

from planner.kube.objects import Address, Ref, uid_of
from planner.render.release import CONFIG_HASH
from tests.render.helpers import NAME, NAMESPACE, ibm, rendered
from tests.support.app import App, messages
from tests.support.manifests import deployment, owned_by, secret, thing
from tests.support.stories import fields, firm, no_writes, refusal, run_tool, running_pods, templates, waivable
from tests.support.waiting import eventually

OPERATOR = "ibm-spectrum-scale-csi-operator"
FINALIZER = "finalizer.csiscaleoperators.csi.ibm.com"
PODS = 8  # The plugin on three nodes, two attachers and three other sidecars.


def install_as_the_operator(sandbox, kubectl, crd):
    """Gives the live resource, and the objects made for it."""
    kubectl("create", "-f", crd)
    kubectl("wait", "--for=condition=established", "--timeout=90s", "crd", "--all")
    kubectl("create", "namespace", NAMESPACE)
    kubectl("apply", "-f", "-", objects=[ibm("2.10.0"), secret("s", username="u", password="p")])
    sandbox.cluster.refresh_discovery()
    finalized = {"metadata": {"finalizers": [FINALIZER]}}
    resource = sandbox.cluster.patch(Address.of(ibm("2.10.0")), finalized, manager="manager")

    objects = [owned_by(resource, m) if Ref.of(m).namespace else m for m in rendered(ibm("2.10.0")).objects]
    for workload in (each for each in objects if each["kind"] in ("DaemonSet", "Deployment")):
        annotations = workload["spec"]["template"]["metadata"]["annotations"]
        annotations.pop(CONFIG_HASH, None)
        annotations["csi.ibm.com/restartedAt"] = "2024-05-06 07:08:09 +0000 UTC"
    kubectl("create", "--field-manager=manager", "-f", "-", objects=[*objects, deployment(name=OPERATOR)])
    return resource, objects


def test_the_operator_is_relieved_with_no_restart(new_sandbox, planner, tools, shared, tmp_path):
    sandbox = new_sandbox()
    cluster, app = sandbox.cluster, App(planner, sandbox.kubeconfig, sandbox.cluster, NAMESPACE, tmp_path, NAME)
    kubectl = functools.partial(run_tool, tools.kubectl, "--kubeconfig", sandbox.kubeconfig, "-n", NAMESPACE)
    crd = shared / "vendors/ibm-spectrum-scale/upstream/2.10.0/csi.ibm.com_csiscaleoperators.yaml"
    resource, objects = install_as_the_operator(sandbox, kubectl, crd)
    # The operator made up the prefix and saved it in the live resource alone.
    wanted = [ibm("2.10.0", consistencyGroupPrefix=None)]

    running_pods(cluster, NAMESPACE, PODS + 1)
    with no_writes(sandbox):
        said = refusal(app.apply(wanted, "--accept", "*"))
    assert f"kubectl scale -n {NAMESPACE} deployment/{OPERATOR} --replicas=0" in said

    kubectl("scale", f"deployment/{OPERATOR}", "--replicas=0")
    eventually(lambda: not app.get("Deployment", OPERATOR)["status"].get("replicas"))
    operator = Address("apps/v1", "Deployment", NAMESPACE, OPERATOR)
    olm = {"apiVersion": "operators.coreos.com/v1alpha1", "kind": "ClusterServiceVersion", "name": "csi.v2", "uid": "1"}
    cluster.patch(operator, {"metadata": {"ownerReferences": [olm]}})
    cnsa = deployment(name="ibm-spectrum-scale-controller-manager")
    cnsa["metadata"]["namespace"] = "ibm-spectrum-scale-operator"
    for manifest in (thing("v1", "Namespace", "ibm-spectrum-scale-operator"), cnsa):
        supervisor = cluster.create(manifest)
    blocked = firm(app.plan(wanted))
    assert all(words in blocked for words in ("is stopped", "(CNSA)", "OLM (ClusterServiceVersion csi.v2)")), blocked
    cluster.delete(Address.of(supervisor), uid=uid_of(supervisor))
    cluster.patch(operator, {"metadata": {"ownerReferences": None}})

    pods, before = running_pods(cluster, NAMESPACE, PODS), templates(cluster, NAMESPACE)
    cluster.create(owned_by(resource, thing("v1", "Secret", "stray", namespace=NAMESPACE)))
    plan = app.plan(wanted)
    assert re.findall(r"(.*) is not adopted", messages(plan)) == [f"Secret {NAMESPACE}/stray"]
    assert (firm(plan), len(waivable(plan))) == ("", 22)
    assert f"CSIScaleOperator {NAME}" in waivable(plan)[f"adopt:DaemonSet/{NAME}"]
    assert fields(plan, "CSIScaleOperator") == {"metadata.finalizers": ([FINALIZER], None)}
    assert fields(plan, "DaemonSet")["metadata.ownerReferences"][1] is None
    assert plan["phases"][-1]["name"] == "takeover"

    app.install(wanted, "--accept", "adopt:*")
    assert app.diff(wanted).code == 0

    # Once the collector has taken this, it has dealt with the resource's deletion.
    bait = cluster.create(owned_by(resource, thing("v1", "ConfigMap", "bait", namespace=NAMESPACE)))
    cluster.delete(Address.of(resource), uid=uid_of(resource), propagation="Foreground")
    eventually(lambda: not cluster.get(Address.of(resource)) and not cluster.get(Address.of(bait)))
    assert [manifest["kind"] for manifest in objects if not cluster.get(Address.of(manifest))] == []
    assert (running_pods(cluster, NAMESPACE, PODS), templates(cluster, NAMESPACE)) == (pods, before)
    with no_writes(sandbox):
        app.install(wanted)
