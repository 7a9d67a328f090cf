"""Every blocker that can be known ahead is listed before the first write."""

import re

from planner.documents.write import to_yaml_stream
from tests.render.helpers import write_bundle
from tests.support.app import succeeded
from tests.support.manifests import V2, config_map, daemonset, deployment, secret, thing, widget, widget_crd
from tests.support.stories import apply_files, firm, no_writes, refusal, waivable

ENFORCE = "pod-security.kubernetes.io/enforce"
PRIVILEGED = {"securityContext": {"privileged": True}}


def test_all_blockers_come_in_one_pass(app, sandbox, kubectl):
    kubectl("label", "namespace", app.namespace, f"{ENFORCE}=baseline")
    kubectl("create", "configmap", "theirs")
    strict = thing("v1", "Namespace", f"{app.namespace}-new", labels={ENFORCE: "restricted"})
    web = deployment()
    web["metadata"]["namespace"] = strict["metadata"]["name"]
    objects = [
        config_map("theirs"),
        daemonset(container=PRIVILEGED),
        strict,
        web,
        thing("policy/v1beta1", "PodDisruptionBudget", "old"),
        thing("policy/v1beta1", "PodSecurityPolicy", "older"),
        thing("v1", "ConfigMap", "homeless", namespace="nowhere"),
        thing("v1", "ConfigMap", "mistyped", dta={}),
        widget("unknown.example.test"),
    ]
    with no_writes(sandbox):
        said = refusal(app.apply(objects))
    expected = [
        "adopt:ConfigMap/theirs",
        f'the pods of DaemonSet {app.namespace}/agent: violates PodSecurity "baseline',
        f'the pods of Deployment {app.namespace}-new/web: violates PodSecurity "restricted',
        "its successor is policy/v1",
        "removed in Kubernetes 1.25",
        "Namespace nowhere does not exist",
        ".dta: field not declared in schema",
        "install its CustomResourceDefinition",
        "8 blockers; nothing was written",
    ]
    assert [words for words in expected if words not in said] == [], said


def test_digitaloceans_oldest_file_is_refused_with_every_removed_api(planner, sandbox, shared):
    old = shared / "vendors" / "digitalocean-csi" / "upstream" / "v1.1.2.yaml"
    with no_writes(sandbox):
        said = refusal(apply_files(planner, sandbox, "-f", old, "--release", "do", "-n", "kube-system"))
    removed = [
        "CSIDriver in storage.k8s.io/v1beta1",
        "CustomResourceDefinition in apiextensions.k8s.io/v1beta1",
        "DaemonSet in apps/v1beta2",
        "StatefulSet in apps/v1beta1",
        "VolumeSnapshotClass in snapshot.storage.k8s.io/v1alpha1",
    ]
    assert [api for api in removed if f"does not serve {api}" not in said] == []
    assert said.count("its successor is apps/v1") == 2
    assert "its CustomResourceDefinition in the input cannot be applied" in said


def test_missing_rights_are_named_and_just_those_suffice(app, sandbox, kubectl, group, tidied):
    def grant(kind, *rules):
        listed = [{"apiGroups": ["*"], "resources": names.split(), "verbs": verbs.split()} for names, verbs in rules]
        reference = {"apiGroup": "rbac.authorization.k8s.io", "kind": kind, "name": group}
        role = thing("rbac.authorization.k8s.io/v1", kind, group, rules=listed)
        subjects = [{"kind": "User", "name": group}]
        binding = thing(role["apiVersion"], f"{kind}Binding", group, roleRef=reference, subjects=subjects)
        kubectl("apply", "-f", "-", objects=map(tidied, (role, binding)) if kind == "ClusterRole" else (role, binding))

    app.install([daemonset(), config_map("old")])
    wanted, kubeconfig = [daemonset(V2), deployment()], sandbox.kubeconfig_for(group)
    basic = [("configmaps", "get create patch"), ("daemonsets deployments", "get"), ("pods", "list")]
    grant("Role", *basic)
    pruning = ("--accept", "delete:ConfigMap/old")  # These credentials cannot see that it is free.
    said = refusal(app.apply(wanted, *pruning, kubeconfig=kubeconfig))
    assert [entry for entry in sandbox.writes(user=group) if not entry.dry_run] == []

    lacking = re.findall(r"may not ([a-z, ]+?) ([a-z/]+)[\w.]* (in namespace|across the cluster)", said)
    rights = {resource: verbs.replace(",", "") for verbs, resource, _ in lacking}
    assert {"configmaps": "delete", "daemonsets": "list patch"}.items() <= rights.items(), said
    for kind, scope, had in (("Role", "in namespace", basic), ("ClusterRole", "across the cluster", [])):
        grant(kind, *had, *((resource, rights[resource]) for _, resource, where in lacking if where == scope))
    succeeded(app.apply(wanted, *pruning, kubeconfig=kubeconfig))
    assert set(app.images().values()) == {V2}


def test_prerequisites_and_upgrade_paths(app, tmp_path):
    versions = [{"version": "1.0.0"}, {"version": "2.0.0"}, {"version": "3.0.0", "upgradeFrom": "2.0.0"}]
    needed = "{apiVersion: v1, kind: Secret, namespace: {{ namespace }}, name: login, keys: [token], fix: ask for one}"
    rules = {"rules.yaml.j2": f"prerequisites:\n  - {needed}\n"}
    bundle = ("--bundle", write_bundle(tmp_path / "b", to_yaml_stream([config_map()]), rules, versions=versions))

    def resource(version):
        return thing("example.com/v1", "Thing", "app", spec={"version": version})

    assert "login is missing, with the key token: ask for one" in firm(app.plan([resource("1.0.0")], *bundle))
    app.install([resource("1.0.0"), secret("login", token="t")], *bundle)
    blocked = firm(app.plan([resource("3.0.0"), secret("login", other="t")], *bundle))
    assert "go 1.0.0 -> 2.0.0 -> 3.0.0" in blocked
    assert "login lacks token" in blocked


def test_a_selector_may_match_no_node_but_not_empty_a_running_daemonset(app):
    nowhere = {"nodeSelector": {"storage": "tpyo"}}
    result = app.install([daemonset(), daemonset(name="idle", **nowhere)])
    assert "idle matches no node" in result.err
    plan = app.plan([daemonset(**nowhere), daemonset(name="idle", **nowhere)])
    assert list(waivable(plan)) == ["vacate:DaemonSet/agent"]
    assert [blocker["reason"] for blocker in plan["blockers"]] == ["NodesVacated"]


def test_unsafe_changes_to_a_crd_are_blocked(app, group, tidied):
    size, colour = {"size": {"type": "integer"}}, {"colour": {"type": "string"}}
    app.install([tidied(widget_crd(group, ("v1alpha1", "v1"), **size, **colour))])
    app.cluster.refresh_discovery()
    theirs = widget(group, version="v1alpha1", size=1, colour="red")
    theirs["metadata"]["namespace"] = app.namespace
    app.cluster.create(theirs)

    dropped = firm(app.plan([widget_crd(group, **size, **colour)]))
    assert "drops v1alpha1" in dropped
    assert '{"status":{"storedVersions":["v1"]}}' in dropped
    narrowed = waivable(app.plan([widget_crd(group, ("v1alpha1", "v1"), **size)]))
    assert "one would lose spec.colour" in narrowed[f"crd-change:CustomResourceDefinition/widgets.{group}"]
