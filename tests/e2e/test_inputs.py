"""Whatever people have today works in one run."""

from planner.documents.write import to_yaml, to_yaml_stream
from planner.kube.objects import Address, uid_of
from tests.support.app import last_words, succeeded
from tests.support.manifests import V1, V2, config_map, deployment, job, open_crd, thing, widget, widget_crd
from tests.support.stories import actions, apply_files, change_of, firm, no_writes, run_tool, written


def settles(planner, sandbox, *arguments, stdin=None):
    """Gives the first diff. One apply must empty it, and a second must write nothing."""

    def diff():
        return planner("diff", *arguments, "-o", "json", stdin=stdin, kubeconfig=sandbox.kubeconfig)

    first = diff()
    assert (first.code, first.json()["blockers"]) == (1, []), first.err
    succeeded(apply_files(planner, sandbox, *arguments, stdin=stdin))
    with no_writes(sandbox):
        assert diff().json()["changes"] == []
        succeeded(apply_files(planner, sandbox, *arguments, stdin=stdin))
    return first.json()


def hook(events, weight=0, policy=None):
    annotations = {"helm.sh/hook": events, "helm.sh/hook-weight": str(weight)}
    return annotations | ({"helm.sh/hook-delete-policy": policy} if policy else {})


def test_flux_is_piped_in(planner, new_sandbox, tools):
    exported = run_tool(tools.flux, "install", "--export")
    first = settles(planner, new_sandbox(), "-f", "-", "--release", "flux", "-n", "flux-system", stdin=exported)
    assert actions(first)["Deployment/source-controller"] == "create"


def test_a_folder_a_list_and_kustomize_output_with_a_new_namespace_and_a_large_crd(app, sandbox, tools, group, tidied):
    folder, base, new = app.file.parent / "input", app.file.parent / "base", f"{app.namespace}-new"
    folder.mkdir()
    base.mkdir()
    # More than the 256 KiB that a client-side apply can keep in its annotation.
    crd = tidied(widget_crd(group, **{f"f{n}": {"type": "string", "description": "x" * 3000} for n in range(100)}))
    (folder / "a.yaml").write_text(to_yaml({"apiVersion": "v1", "kind": "List", "items": [widget(group, f0="a"), crd]}))
    (folder / "b.yml").write_text(to_yaml(tidied(thing("v1", "Namespace", new))))
    (base / "web.yaml").write_text(to_yaml(deployment(reads="settings")))
    generator = {"name": "settings", "literals": ["a=1"]}
    kustomization = {"namespace": new, "resources": ["web.yaml"], "configMapGenerator": [generator]}
    (base / "kustomization.yaml").write_text(to_yaml(kustomization))

    given = ("-f", folder, "-f", "-", "--release", "app", "-n", app.namespace)
    first = settles(app.planner, sandbox, *given, stdin=run_tool(tools.kustomize, "build", base))
    assert set(actions(first).values()) == {"create"}
    unchecked = {change["kind"]: change["namespace"] for change in first["changes"] if "unchecked" in change}
    assert unchecked == {"Widget": app.namespace, "ConfigMap": new, "Deployment": new}


def test_helms_hooks_keep_their_meaning(app, sandbox, tools):
    chart = app.file.parent / "chart"
    (chart / "templates").mkdir(parents=True)
    (chart / "Chart.yaml").write_text("{apiVersion: v2, name: chart, version: 1.0.0}")
    objects = [
        deployment("{{ .Values.image }}"),
        job("a-second", annotations=hook("pre-install,pre-upgrade", 5)),
        job(
            "z-first",
            annotations=hook("pre-install", -5, "hook-succeeded"),
        ),
        thing("v1", "ServiceAccount", "zz-account", annotations=hook("pre-install", -5)),
        job("installed", annotations=hook("post-install")),
        job("upgraded", annotations=hook("post-upgrade")),
        *(job(event, annotations=hook(event)) for event in ("test", "pre-delete", "post-delete", "pre-rollback")),
    ]
    (chart / "templates" / "all.yaml").write_text(to_yaml_stream(objects))

    def apply(image):
        text = run_tool(tools.helm, "template", chart, "--set", f"image={image}")
        return succeeded(apply_files(app.planner, sandbox, "-f", "-", "--release=app", "-n", app.namespace, stdin=text))

    def jobs():
        return {each["metadata"]["name"]: uid_of(each) for each in app.cluster.list("batch/v1", "Job", app.namespace)}

    steps = [(e["event"], e["object"]["name"]) for e in apply(V1).events() if e["event"] in ("wrote", "passed")]
    in_order = [(event, name) for name in ("z-first", "a-second", "web", "installed") for event in ("wrote", "passed")]
    assert steps == [("wrote", "zz-account"), *in_order]
    first = jobs()
    assert first.keys() == {"a-second", "installed"}
    with no_writes(sandbox):
        apply(V1)

    mistyped = job("a-second", annotations=hook("pre-upgrade"), backoffLimit=-1)
    assert "spec.backoffLimit" in firm(app.plan([deployment(V2), mistyped]))
    assert written(apply(V2)) == ["a-second", "web", "upgraded"]
    assert [name for name, uid in jobs().items() if uid != first.get(name)] == ["a-second", "upgraded"]
    assert written(succeeded(app.run("uninstall"))) == ["pre-delete", "web", "post-delete"]


def test_a_failed_hook_stops_the_run_and_a_hook_never_replaces_data(app, group, tidied):
    crd = tidied(widget_crd(group))
    crd["metadata"]["annotations"] = hook("pre-install,pre-upgrade", -1, "before-hook-creation,hook-succeeded")

    def objects(image):
        return [crd, job("migrate", image, annotations=hook("pre-install", policy="hook-failed")), config_map()]

    failed = app.apply(objects("example.test/migrate:crash"))
    assert (failed.code, failed.events()[-1]["state"]) == (3, "Failed")
    assert f"Job {app.namespace}/migrate" in last_words(failed)
    assert (app.get("Job", "migrate", "batch/v1"), app.get("ConfigMap", "settings", "v1")) == (None, None)

    uid = uid_of(app.cluster.get(Address.of(crd)))
    assert change_of(app.plan(objects(V1)), crd["kind"])["action"] == "update"
    app.install(objects(V1))
    assert uid_of(app.cluster.get(Address.of(crd))) == uid


def test_a_subscription_is_ready_once_its_operator_runs(new_sandbox, app_on):
    app, olm = app_on(new_sandbox(1)), "operators.coreos.com"
    installed = {"installedCSV": "disk.v1", "state": "AtLatestKnown"}
    objects = [open_crd(olm, "Subscription"), open_crd(olm, "ClusterServiceVersion")]
    running = app.start([*objects, thing(f"{olm}/v1", "Subscription", "disk")])
    for event in running.events():
        if "its operator is not installed yet" in event["message"]:
            operator = thing(f"{olm}/v1", "ClusterServiceVersion", "disk.v1", namespace="default")
            app.cluster.refresh_discovery()
            app.cluster.apply(operator | {"status": {"phase": "Installing"}}, manager="olm")
            app.cluster.patch(
                Address(f"{olm}/v1", "Subscription", "default", "disk"), {"status": installed}, manager="olm"
            )
        elif "disk.v1: status.phase is Installing" in event["message"]:
            assert app.status()["state"] == "Progressing"
            app.cluster.patch(Address.of(operator), {"status": {"phase": "Succeeded"}}, manager="olm")
            break
    succeeded(running.finish())
    assert app.get("ClusterServiceVersion", "disk.v1", f"{olm}/v1")["status"] == {"phase": "Succeeded"}
