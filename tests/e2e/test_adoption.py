"""Objects that others installed are taken only when asked, and then with no restart."""

import base64

import pytest

from planner.documents.write import to_yaml_stream
from planner.kube.objects import Address
from tests.support.app import App, reasons, succeeded
from tests.support.manifests import V2, autoscaler, config_map, daemonset, deployment, thing, widget_webhook
from tests.support.stories import (
    actions,
    apply_files,
    fields,
    firm,
    no_writes,
    refusal,
    run_tool,
    running_pods,
    templates,
    waivable,
)
from tests.support.waiting import eventually

ADOPT = ("--accept", "adopt:*")


def install_with_helm(app, tools, objects):
    chart = app.file.parent / "chart"
    (chart / "templates").mkdir(parents=True)
    (chart / "Chart.yaml").write_text("{apiVersion: v2, name: chart, version: 1.0.0}")
    (chart / "templates" / "all.yaml").write_text(to_yaml_stream(objects))
    run_tool(tools.helm, "install", "old", chart, "--kubeconfig", app.kubeconfig, "-n", app.namespace)
    return f"the Helm release {app.namespace}/old"


def install_with_kubectl(app, tools, objects):
    run_tool(tools.kubectl, "--kubeconfig", app.kubeconfig, "-n", app.namespace, "apply", "-f", "-", objects=objects)
    return "kubectl (client-side apply)"


@pytest.mark.parametrize("install", [install_with_helm, install_with_kubectl])
def test_an_install_is_adopted_with_no_restart_and_dropped_fields_go(app, sandbox, tools, install):
    service = thing("v1", "Service", "web", spec={"selector": {"app": "web"}, "ports": [{"port": 80}]})
    rest = [daemonset(reads="settings"), service]
    owner = install(app, tools, [config_map(a="1", b="2"), deployment(spec={"minReadySeconds": 1}), *rest])
    pods, before = running_pods(app.cluster, app.namespace, 4), templates(app.cluster, app.namespace)
    wanted = [config_map(a="1"), deployment(), *rest]

    with no_writes(sandbox):
        plan = app.plan(wanted)
        assert "--accept 'adopt:*'" in refusal(app.apply(wanted))
    assert waivable(plan).keys() == {f"adopt:{name}" for name in actions(plan)}
    assert [owner in message for message in waivable(plan).values()] == [True] * 4
    assert fields(plan, "ConfigMap")["data.b"] == ("2", None)
    assert fields(plan, "Deployment")["spec.minReadySeconds"] == (1, None)
    assert not [change for change in plan["changes"] if "rollout" in change]

    app.install(wanted, *ADOPT)
    assert app.get("ConfigMap", "settings", "v1")["data"] == {"a": "1"}
    assert "minReadySeconds" not in app.get("Deployment", "web")["spec"]
    assert (running_pods(app.cluster, app.namespace, 4), templates(app.cluster, app.namespace)) == (pods, before)
    assert app.diff(wanted).code == 0


def test_what_controllers_own_is_left_alone(app, sandbox, kubectl, group, tidied):
    def cluster_role(name, **body):
        return tidied(thing("rbac.authorization.k8s.io/v1", "ClusterRole", name, **body))

    def objects(**web):
        aggregate = cluster_role(group, rules=[], aggregationRule={"clusterRoleSelectors": [{"matchLabels": part}]})
        webhook = tidied(widget_webhook(group, {"url": "https://127.0.0.1:1/", "caBundle": "Cg=="}))
        return [deployment(**web), autoscaler(), aggregate, webhook]

    part, rules = {group: "true"}, [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}]
    *_, role, webhook = map(Address.of, objects())
    kubectl("apply", "-f", "-", objects=[*objects(), cluster_role(f"part.{group}", labels=part, rules=rules)])
    authority = base64.b64encode(sandbox.certificate_authority.read_bytes()).decode()
    injection = [{"op": "add", "path": "/webhooks/0/clientConfig/caBundle", "value": authority}]
    app.cluster.patch(webhook, injection, style="json", manager="cainjector")
    web = Address("apps/v1", "Deployment", app.namespace, "web")
    app.cluster.patch(web, {"spec": {"replicas": 4}}, subresource="scale", manager="kube-controller-manager")
    eventually(lambda: app.cluster.get(role)["rules"])

    app.install(objects(), *ADOPT)
    assert app.diff(objects()).code == 0
    app.install(objects(image=V2))
    assert app.cluster.get(web)["spec"]["replicas"] == 4
    assert app.cluster.get(role)["rules"] == rules
    assert app.cluster.get(webhook)["webhooks"][0]["clientConfig"]["caBundle"] == authority


def test_another_releases_object_changes_hands_only_in_the_open(app):
    other = App(app.planner, app.kubeconfig, app.cluster, app.namespace, app.file.parent, name="other")
    other.install([config_map(a="1", b="2"), config_map("own")])
    owner = f"the planner release {app.namespace}/other"
    assert owner in refusal(app.apply([config_map(a="1")]))

    assert owner in " ".join(app.install([config_map(a="1")], *ADOPT).err.split())
    assert f"the planner release {app.namespace}/app" in refusal(other.apply([config_map(a="1", b="2")]))
    other.install([config_map("own")])
    assert app.get("ConfigMap", "settings", "v1")["data"] == {"a": "1"}, "its former release has not pruned it"


def test_what_argo_cd_or_flux_reconciles_is_blocked_even_if_adoption_is_accepted(app, kubectl):
    tracking = {"argocd.argoproj.io/tracking-id": f"storage:/ConfigMap:{app.namespace}/argo"}
    labels = {"kustomize.toolkit.fluxcd.io/name": "storage", "kustomize.toolkit.fluxcd.io/namespace": "flux-system"}
    argo, flux = thing("v1", "ConfigMap", "argo", annotations=tracking), thing("v1", "ConfigMap", "flux", labels=labels)
    kubectl("apply", "--field-manager=argocd-controller", "-f", "-", objects=[argo])
    kubectl("apply", "--field-manager=kustomize-controller", "--server-side", "-f", "-", objects=[flux])

    said = refusal(app.apply([config_map("argo", a="1"), config_map("flux", a="1")], *ADOPT))
    assert "Argo CD (Application storage) reconciles" in said
    assert "Flux (Kustomization flux-system/storage) reconciles" in said
    assert "data" not in app.get("ConfigMap", "argo", "v1") | app.get("ConfigMap", "flux", "v1")


def test_digitalocean_is_adopted_from_its_own_files_and_then_upgraded(new_sandbox, planner, tools, shared):
    sandbox, upstream = new_sandbox(), shared / "vendors" / "digitalocean-csi" / "upstream" / "v4.15.0"
    cluster, kubectl = sandbox.cluster, (tools.kubectl, "--kubeconfig", sandbox.kubeconfig)
    resource = to_yaml_stream([thing("planner.dev/v1", "DigitalOceanCSI", "do", spec={"version": "v4.15.0"})])

    def diff(*flags):
        return planner("diff", "-f", "-", "-o", "json", *flags, stdin=resource, kubeconfig=sandbox.kubeconfig)

    missing = firm(diff().json())
    assert "create secret generic digitalocean" in missing
    assert "lacks 3 CRDs" in missing
    assert "kubernetes-csi/external-snapshotter" in missing

    run_tool(
        *kubectl, "create", "secret", "generic", "-n", "kube-system", "digitalocean", "--from-literal=access-token=x"
    )
    run_tool(*kubectl, "apply", "-f", upstream / "crds.yaml")
    run_tool(*kubectl, "wait", "--for=condition=established", "--timeout=90s", "crd", "--all")
    run_tool(*kubectl, "apply", "-f", upstream / "driver.yaml", "-f", upstream / "snapshot-controller.yaml")
    pods, before = running_pods(cluster, "kube-system", 5), templates(cluster, "kube-system")

    changed = {field["path"] for change in diff().json()["changes"] for field in change["fields"]}
    assert changed == {'metadata.labels["applyset.kubernetes.io/part-of"]'}
    succeeded(apply_files(planner, sandbox, "-f", "-", *ADOPT, stdin=resource))
    assert (running_pods(cluster, "kube-system", 5), templates(cluster, "kube-system")) == (pods, before)
    assert diff().code == 0

    succeeded(apply_files(planner, sandbox, "-f", "-", "--version", "v4.16.0", stdin=resource))
    assert diff("--version", "v4.16.0").code == 0
    assert "VersionNotAllowed" in reasons(diff().json(), "blockers")


def test_a_volume_with_nothing_to_project_is_adopted_as_it_is(app, tools):
    objects = [deployment(replicas=0, volumes=[{"name": "a", "projected": {}}, {"name": "b", "downwardAPI": {}}])]
    install_with_kubectl(app, tools, objects)
    before = templates(app.cluster, app.namespace)
    app.install(objects, *ADOPT)
    assert templates(app.cluster, app.namespace) == before
    assert app.diff(objects).code == 0


def test_a_selector_that_is_emptied_in_an_adoption_shows_in_the_diff(app, tools):
    def policy(selector):
        return [thing("networking.k8s.io/v1", "NetworkPolicy", "deny", spec={"podSelector": selector})]

    install_with_kubectl(app, tools, policy({"matchLabels": {"app": "web"}}))
    assert "podSelector" in app.diff(policy({}), *ADOPT).out


def test_a_volume_that_helm_made_with_no_source_gets_one_as_it_is_adopted(app, tools):
    install_with_helm(app, tools, [config_map(), deployment(volumes=[{"name": "v"}])])
    wanted = [config_map(), deployment(volumes=[{"name": "v", "configMap": {"name": "settings"}}])]
    app.install(wanted, *ADOPT)
    (volume,) = app.get("Deployment", "web")["spec"]["template"]["spec"]["volumes"]
    assert (volume.keys(), app.diff(wanted).code) == ({"name", "configMap"}, 0)


def test_an_adoption_that_forgets_its_namespace_starts_no_second_copy(sandbox, app, tools, tidied):
    role = tidied(thing("rbac.authorization.k8s.io/v1", "ClusterRole", app.namespace))
    install_with_helm(app, tools, [role, deployment()])
    elsewhere = App(app.planner, app.kubeconfig, app.cluster, "default", app.file.parent)
    assert f"-n {app.namespace}" in waivable(elsewhere.plan([role, deployment()], *ADOPT))["second-copy:Deployment/web"]
    with no_writes(sandbox):
        assert elsewhere.apply([role, deployment()], *ADOPT).code == 2
    assert app.plan([role, deployment()], *ADOPT)["blockers"] == []
