"""Builds inputs for the rendering tests."""

from planner.documents.write import to_yaml, to_yaml_stream
from planner.kube.objects import Ref
from planner.render.facts import Facts, derive_facts
from planner.render.render import render
from planner.render.request import RenderOptions, read_request
from planner.render.sources.files import read_bytes

NAME = "ibm-spectrum-scale-csi"
NAMESPACE = "scale"
IBM_VERSIONS = ("2.9.0", "2.10.0", "2.11.1", "2.12.1", "2.13.2", "2.14.3", "3.0.0")
OPENSHIFT = ("config.openshift.io/v1", "route.openshift.io/v1", "security.openshift.io/v1")
SYSTEM = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "kube-system", "uid": "system-uid"}}


def request_for(*inputs, **options):
    """Each input is YAML text or a manifest; together they are the file in.yaml."""
    text = "---\n".join(each if isinstance(each, str) else to_yaml(each) for each in inputs)
    return read_request(read_bytes(text.encode(), "in.yaml"), RenderOptions(**options))


def rendered(*inputs, facts=None, **options):
    return render(request_for(*inputs, **options), facts or Facts())


def facts_for(request, *live, api_versions=(), unreadable=(), recorded=None, server="v1.34.3"):
    return derive_facts(
        request,
        server_version={"gitVersion": server},
        api_versions=frozenset({"v1", *api_versions}),
        found={Ref.of(manifest): manifest for manifest in (SYSTEM, *live) if Ref.of(manifest) not in unreadable},
        unreadable=frozenset(unreadable),
        recorded_version=recorded,
    )


def rendered_on(request, *live, **cluster):
    return render(request, facts_for(request, *live, **cluster))


def manifest(api_version, kind, name, namespace=None, **fields):
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def config_map(name, namespace=None, **data):
    return manifest("v1", "ConfigMap", name, namespace, data=data)


def daemonset(name="agent", containers=None, **spec):
    pod = {"containers": containers or [{"name": "main", "image": "example.com/agent:1"}]}
    return manifest("apps/v1", "DaemonSet", name, spec={"template": {"spec": pod}, **spec})


def storage_cluster(**changes):
    cluster = {"id": "1", "secrets": "s", "primary": {"primaryFs": "fs1"}, "restApi": [{"guiHost": "gui"}], **changes}
    return {key: value for key, value in cluster.items() if value is not None}


def ibm(version, **changes):
    spec = {"clusters": [storage_cluster()], "consistencyGroupPrefix": "cg"}
    spec |= {"localScaleCluster": "1"} if version == "3.0.0" else {}
    spec = {key: value for key, value in (spec | changes).items() if value is not None}
    resource = manifest("csi.ibm.com/v1", "CSIScaleOperator", NAME, NAMESPACE, spec=spec)
    resource["metadata"]["annotations"] = {"planner.dev/version": version}
    return resource


def ibm_config(**data):
    return config_map("ibm-spectrum-scale-csi-config", NAMESPACE, **data)


def pick(release, kind, name=None):
    (found,) = (each for each in release.objects if each["kind"] == kind and name in (None, each["metadata"]["name"]))
    return found


def pod_of(release, kind="DaemonSet", name=None):
    return pick(release, kind, name)["spec"]["template"]["spec"]


def env_of(container):
    return {variable["name"]: variable.get("value") for variable in container["env"]}


ONE_WAY_VERSIONS = [{"version": "1.0.0"}, {"version": "2.0.0", "oneWay": True}]


def write_bundle(folder, template, files=None, schema=None, **description):
    """A bundle for the kind Thing, whose one template is main.yaml.j2."""
    content = {
        "apiVersion": "planner.dev/v1",
        "kind": "Bundle",
        "name": "things",
        "resource": {
            "apiVersion": "example.com/v1",
            "kind": "Thing",
            "schema": "schema.yaml",
            "versionFields": ["spec.version"],
        },
        "templates": ["main.yaml.j2"],
        "versions": [{"version": "1.0.0"}],
        **description,
    }
    texts = {"bundle.yaml": to_yaml_stream([content]), "schema.yaml": to_yaml(schema or {"type": "object"})}
    for name, text in (texts | {"main.yaml.j2": template} | (files or {})).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def thing(**spec):
    return manifest("example.com/v1", "Thing", "one", "things", spec={"version": "1.0.0", **spec})


def giving(data):
    """A template for one ConfigMap, with the data on line 4."""
    return f"apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: out}}\ndata: {data}\n"
