"""`apply --from-cluster --watch`, with the vendors' own CRDs, and their status on the custom resource."""

import os
import random
import subprocess
import time
from contextlib import contextmanager

import pytest

from planner.cluster.informer import Informer
from planner.documents.package_data import package_folder
from planner.kube.objects import Address, dig, name_of, uid_of
from planner.render.sources.files import read_paths
from planner.sandbox.behaviour import Behaviour
from tests.render.dell_reference import filled
from tests.support.app import QUICK, checked, succeeded
from tests.support.following import following, results
from tests.support.manifests import V1, V2, V3, config_map, deployment, open_crd, thing
from tests.support.proxy import FaultProxy
from tests.support.waiting import eventually

IBM, IBM_HOME = "ibm-spectrum-scale-csi", "ibm-spectrum-scale-csi-driver"
IBM_RESOURCE = Address("csi.ibm.com/v1", "CSIScaleOperator", IBM_HOME, IBM)
IBM_SOURCE = ("--from-cluster", f"cso/{IBM}", "--accept", "primary-fileset")
BAD_DIGEST = "57b4ee494ca4"  # Of the driver's image in 2.10.0.
MOBILITY = Address("storage.dell.com/v1", "ContainerStorageModule", "mobility", "application-mobility")
MANAGER = Address("apps/v1", "Deployment", "mobility", "application-mobility-controller-manager")
MOBILITY_INSTALLS = int(os.environ.get("MOBILITY_INSTALLS", "2"))


def objects(*paths):
    return [document.content for document in read_paths([str(path) for path in paths])]


def example(*parts):
    return objects(package_folder("templates").joinpath(parts[0], "examples", *parts[1:]))


def put(cluster, *manifests):
    for manifest in manifests:
        if manifest["kind"] == "CustomResourceDefinition":
            manifest["spec"].pop("conversion", None)  # Nothing here could answer for it.
        else:
            eventually(lambda m=manifest: cluster.refresh_discovery() or cluster.resource(m["apiVersion"], m["kind"]))
        cluster.apply(manifest, manager="admin")


@contextmanager
def statuses_of(cluster, address):
    seen = []
    with Informer(cluster, *address[:3], on_change=lambda _, resource: seen.append(resource.get("status") or {})):
        yield seen


@pytest.fixture
def ibm_cluster(shared, new_sandbox):
    """With IBM's CRD, and a resource that asks for 2.9.0."""
    sandbox = new_sandbox(4)  # Room for the attacher's old and new pods, or the scheduler itself would warn.
    (resource,) = example("ibm-spectrum-scale", "driver.yaml")
    resource["metadata"]["annotations"]["planner.dev/version"] = "2.9.0"
    crd = objects(shared / "vendors/ibm-spectrum-scale/upstream/2.10.0/csi.ibm.com_csiscaleoperators.yaml")
    put(
        sandbox.cluster,
        *crd,
        thing("v1", "Namespace", IBM_HOME),
        *example("ibm-spectrum-scale", "secret.yaml"),
        resource,
    )
    return sandbox


def ask_for_version(cluster, version):
    cluster.patch(IBM_RESOURCE, {"metadata": {"annotations": {"planner.dev/version": version}}})


def test_deleting_ibms_overrides_under_watch_is_never_a_failure(ibm_cluster, planner, tools):
    sandbox, cluster = ibm_cluster, ibm_cluster.cluster
    (overrides,) = example("ibm-spectrum-scale", "overrides.yaml")

    def settles_on(version, level):
        def has_settled():
            pods = cluster.list("v1", "Pod", IBM_HOME, labels=f"app={IBM}")
            env = [{v["name"]: v.get("value") for v in pod["spec"]["containers"][0]["env"]} for pod in pods]
            found = [
                (pod["metadata"]["annotations"]["productVersion"], e.get("LOGLEVEL"))
                for pod, e in zip(pods, env, strict=True)
            ]
            return found == [(version, level)] * 4 and "ready" in dig(seen[-1], "conditions", default=[{}])[0].get(
                "message", ""
            )

        eventually(has_settled)

    with statuses_of(cluster, IBM_RESOURCE) as seen, following(planner, sandbox.kubeconfig, *IBM_SOURCE) as events:
        settles_on("2.9.0", None)
        put(cluster, overrides)
        settles_on("2.9.0", "TRACE")
        ask_for_version(cluster, "2.10.0")
        settles_on("2.10.0", "TRACE")
        delete = [tools.kubectl, "--kubeconfig", sandbox.kubeconfig, "-n", IBM_HOME, "delete", "cm", name_of(overrides)]
        subprocess.run(delete, check=True, capture_output=True)
        settles_on("2.10.0", "INFO")

    assert {condition["status"] for status in seen for condition in status.get("conditions", ())} == {"True"}
    assert seen[-1]["versions"] == [{"name": IBM, "version": "2.10.0"}]
    assert "Failed" not in results(events)
    assert cluster.list("v1", "Event", IBM_HOME, fields="type=Warning") == []

    back = ("rollback", IBM, "--to", "1", "-n", IBM_HOME, "--yes", "-o", "json", *QUICK)
    succeeded(planner(*back, kubeconfig=sandbox.kubeconfig))
    assert cluster.get(IBM_RESOURCE)["status"]["versions"] == [{"name": IBM, "version": "2.9.0"}]


def test_the_vendors_status_is_failed_only_while_the_trouble_lasts(ibm_cluster, planner):
    sandbox, cluster = ibm_cluster, ibm_cluster.cluster
    sandbox.behave(Behaviour(pullable=False), BAD_DIGEST)
    attacher = Address("apps/v1", "Deployment", IBM_HOME, f"{IBM}-attacher")

    def shows(verdict, words):
        condition = dig(seen[-1], "conditions", default=[{}])[0]
        return condition.get("status") == verdict and words in condition["message"]

    source = (*IBM_SOURCE, "--grace", "2s")
    with statuses_of(cluster, IBM_RESOURCE) as seen, following(planner, sandbox.kubeconfig, *source) as events:
        eventually(lambda: "Ready" in results(events))
        ask_for_version(cluster, "2.10.0")
        eventually(lambda: seen and shows("True", "The earlier state (2.9.0) is restored and healthy"))
        assert "False" in [status["conditions"][0]["status"] for status in seen if status]
        assert seen[-1]["versions"] == [{"name": IBM, "version": "2.9.0"}]

        before = cluster.get(attacher)
        cluster.delete(attacher, uid=uid_of(before))
        eventually(lambda: results(events)[-1] == "Ready")
        assert cluster.get(attacher)["spec"]["template"] == before["spec"]["template"]
        eventually(lambda: shows("True", "is restored and healthy"))
        assert results(events).count("Failed") == 1

        ask_for_version(cluster, "9.9.9")
        eventually(lambda: shows("False", "9.9.9"))
        ask_for_version(cluster, "2.9.0")
        eventually(lambda: shows("True", "all objects are ready"))
    (warning,) = cluster.list("v1", "Event", IBM_HOME, fields="type=Warning,involvedObject.kind=CSIScaleOperator")
    assert BAD_DIGEST in warning["message"]


def test_a_halted_change_stays_a_failure_though_no_pod_is_unhealthy(ibm_cluster, planner):
    cluster = ibm_cluster.cluster
    quota = thing("v1", "ResourceQuota", "few", namespace=IBM_HOME, spec={"hard": {"count/deployments.apps": "1"}})
    cluster.create(quota)
    eventually(lambda: dig(cluster.get(Address.of(quota)), "status", "used"))

    def condition():
        return dig(cluster.get(IBM_RESOURCE), "status", "conditions", default=[{}])[0]

    with following(planner, ibm_cluster.kubeconfig, *IBM_SOURCE):
        eventually(lambda: "Earlier: " in condition().get("message", ""))
        assert condition()["status"] == "False"


def test_the_status_is_left_to_an_operator_that_still_runs(ibm_cluster, planner):
    operator = deployment(name=f"{IBM}-operator")
    operator["metadata"]["namespace"] = IBM_HOME
    ibm_cluster.cluster.create(operator)
    with following(planner, ibm_cluster.kubeconfig, *IBM_SOURCE) as events:
        eventually(lambda: results(events) == ["Failed"])
    assert events[-1]["reason"] == "Blocked"
    assert "status" not in ibm_cluster.cluster.get(IBM_RESOURCE)


def test_a_change_that_fails_is_reported_once_and_drift_is_undone(sandbox, planner, app):
    sandbox.behave(Behaviour(pullable=False), V2)
    given = app.given([config_map(a="1"), deployment(V1)])
    with following(planner, app.kubeconfig, *given, "--grace", "1s") as events:
        eventually(lambda: results(events) == ["Ready"])
        app.cluster.patch(Address("v1", "ConfigMap", app.namespace, "settings"), {"data": {"a": "2"}}, manager="hand")
        eventually(lambda: results(events) == ["Ready"] * 2)
        assert app.get("ConfigMap", "settings", "v1")["data"] == {"a": "1"}

        app.given([config_map(a="1"), deployment(V2)])
        eventually(lambda: "Failed" in results(events))
        for nudge in range(3):  # Each of these wakes it.
            app.cluster.patch(
                Address("apps/v1", "Deployment", app.namespace, "web"),
                {"metadata": {"labels": {"n": str(nudge)}}},
                manager="hand",
            )
            app.status()
        app.given([config_map(a="1"), deployment(V3)])
        eventually(lambda: results(events)[-1] == "Ready")
    assert [revision["outcome"] for revision in app.history()] == ["applied", "applied", "restored", "applied"]


def test_a_change_that_the_server_refuses_is_reported_once(planner, app):
    quota = thing("v1", "ResourceQuota", "full", namespace=app.namespace, spec={"hard": {"count/secrets": "0"}})
    app.cluster.create(quota)
    eventually(lambda: dig(app.get("ResourceQuota", "full", "v1"), "status", "used"))
    with following(planner, app.kubeconfig, *app.given([config_map(a="1")])) as events:
        eventually(lambda: results(events) == ["Failed"])
        time.sleep(3)  # Its new streams have woken it by then.
        assert results(events) == ["Failed"]
        app.cluster.delete(Address.of(quota), uid=uid_of(app.get("ResourceQuota", "full", "v1")))
        app.given([config_map(a="2")])
        eventually(lambda: results(events) == ["Failed", "Ready"])


def test_a_change_that_a_quota_halted_goes_on_once_there_is_room(sandbox, planner, app):
    quota = thing(
        "v1",
        "ResourceQuota",
        "few",
        namespace=app.namespace,
        spec={"hard": {"count/roles.rbac.authorization.k8s.io": "1"}},
    )
    app.cluster.create(quota)
    eventually(lambda: dig(app.get("ResourceQuota", "few", "v1"), "status", "used"))
    roles = [thing("rbac.authorization.k8s.io/v1", "Role", name) for name in "ab"]
    before = len(sandbox.writes(dry_runs=True))
    with following(planner, app.kubeconfig, *app.given(roles)) as events:
        eventually(lambda: results(events) == ["Failed"])
        eventually(lambda: any(w.dry_run and w.code == 403 for w in sandbox.writes(dry_runs=True)[before:]))
        app.cluster.delete(Address.of(quota), uid=uid_of(app.get("ResourceQuota", "few", "v1")))
        (written,) = app.cluster.list("rbac.authorization.k8s.io/v1", "Role", app.namespace)

        def has_gone_on():  # An edit wakes it sooner than its resync would.
            app.cluster.patch(Address.of(written), {"metadata": {"labels": {"at": str(int(time.time()) // 3)}}})
            return results(events) == ["Failed", "Ready"]

        eventually(has_gone_on)


@pytest.fixture
def mobility_cluster(shared, new_sandbox):
    """With the CRDs that application mobility needs, and stand-ins for the controllers that no sandbox runs."""
    sandbox = new_sandbox(3)
    cluster, operator = sandbox.cluster, shared / "vendors/dell-csm/upstream/operator-v1.4.4"
    modules = operator / "operatorconfig/moduleconfig"
    files = [
        modules / "common/cert-manager/cert-manager.yaml",
        *modules.glob("application-mobility/v1.0.3/*-crds.yaml"),
    ]
    given = [each for path in files for each in filled(path, {"NAMESPACE": "mobility", "NAME": "x"})]
    crds = [each for each in given if each["kind"] == "CustomResourceDefinition"]
    put(cluster, *crds, *objects(operator / "config/crd/bases"), thing("v1", "Namespace", "mobility"))
    put(cluster, *example("dell-csm", "mobility"))

    def issue(change, resource):
        if change == "ADDED":
            if secret := resource["spec"].get("secretName"):
                cluster.apply(thing("v1", "Secret", secret, namespace="mobility"), manager="cert-manager")
            status = {"conditions": [{"type": "Ready", "status": "True"}]}
            cluster.patch(Address.of(resource), {"status": status}, subresource="status", manager="cert-manager")

    with (
        Informer(cluster, "cert-manager.io/v1", "Issuer", on_change=issue),
        Informer(cluster, "cert-manager.io/v1", "Certificate", on_change=issue),
    ):
        yield sandbox


def test_application_mobility_ends_succeeded_and_is_never_failed(mobility_cluster, planner):
    sandbox = mobility_cluster

    def run(*arguments):
        options = ("-n", "mobility", "--yes", "-o", "json", *QUICK)
        succeeded(checked(planner(*arguments, *options, kubeconfig=sandbox.kubeconfig)))

    with statuses_of(sandbox.cluster, MOBILITY) as seen:
        for seed in range(MOBILITY_INSTALLS):
            sandbox.behave(Behaviour(jitter=1, seed=seed))
            run("apply", "--from-cluster", f"csm/{MOBILITY.name}")
            assert sandbox.cluster.get(MOBILITY)["status"]["state"] == "Succeeded"
            run("uninstall", MOBILITY.name)
            assert "status" not in sandbox.cluster.get(MOBILITY)
    assert {status["state"] for status in seen if status} == {"Creating", "Succeeded", "Updating"}


def test_the_last_of_twenty_tls_and_proxy_changes_wins(mobility_cluster, planner):
    sandbox, chance = mobility_cluster, random.Random(6)
    cluster, group = sandbox.cluster, "config.openshift.io"
    kinds = {"APIServer": "apiservers", "Proxy": "proxies"}
    put(cluster, *(open_crd(group, kind, "Cluster", plural) for kind, plural in kinds.items()))
    put(cluster, *(thing(f"{group}/v1", kind, "cluster") for kind in kinds))
    put(
        cluster,
        thing("v1", "ConfigMap", f"{MOBILITY.name}-planner", namespace="mobility", data={"clusterProxy": "true"}),
    )
    driver = {"csiDriverType": "isilon", "configVersion": "v2.8.0", "replicas": 1, "authSecret": "dls-license"}
    skip = {"common": {"envs": [{"name": "X_CSI_ISI_SKIP_CERTIFICATE_VALIDATION", "value": "true"}]}}
    put(
        cluster, thing("v1", "Secret", "dls-license", namespace="mobility", stringData={"config": "isilonClusters: []"})
    )
    cluster.patch(MOBILITY, {"spec": {"driver": driver | skip}})

    def change(profile=None, proxy=None):
        if profile:
            put(cluster, thing(f"{group}/v1", "APIServer", "cluster", spec={"tlsSecurityProfile": {"type": profile}}))
        else:
            put(cluster, thing(f"{group}/v1", "Proxy", "cluster", status={"httpsProxy": proxy}))

    def runs_with(text, name):
        pods = [pod for pod in cluster.list("v1", "Pod", "mobility") if name_of(pod).startswith(name)]
        return pods and all(text in str(pod["spec"]) for pod in pods)

    source = ("--from-cluster", f"csm/{MOBILITY.name}", "-n", "mobility")
    with FaultProxy(sandbox.kubeconfig) as proxy, following(planner, proxy.kubeconfig, *source) as events:
        eventually(lambda: "Ready" in results(events))
        for number in range(1, 11):
            for step in chance.sample(["tls", "proxy"], 2):
                chance.choice([proxy.cut_watches, proxy.expire_watches])()
                if step == "tls":
                    change(profile="Modern" if number == 10 else chance.choice(["Old", "Intermediate"]))
                else:
                    change(proxy=f"http://proxy-{number}.example:3128")
            if number % 4 == 0:
                eventually(lambda n=number: f"proxy-{n}." in str(cluster.list("v1", "Pod", "mobility")))
        eventually(lambda: runs_with("--tls-min-version=VersionTLS13", MANAGER.name))
        node = Address("apps/v1", "DaemonSet", "mobility", f"{MOBILITY.name}-node")
        eventually(lambda: "proxy-10.example" in str(cluster.get(node)["spec"]) and results(events)[-1] == "Ready")
    assert "Failed" not in results(events)
