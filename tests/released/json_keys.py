"""A story on two sandboxes that makes every command print its optional JSON keys."""

import json
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

from tests.released.api import Api, plural, thing
from tests.released.app import BAD, IMPATIENT, QUICK, App, ended, hook, release, stranger
from tests.released.files import EXAMPLES, documents
from tests.support.waiting import eventually

_REPLICATION = ("-f", EXAMPLES / "dell-csm/replication")
_USERS_VALUES = ("changes[].fields[].before", "changes[].fields[].after")


def printed_keys(planner, source, target):
    """Returns the key paths that each command printed, such as `changes[].fields[].path`."""
    keys = defaultdict(set)

    def note(command, result, code=0):
        ended(result, code)
        for document in result.events() if command == "apply" else [result.json()]:
            keys[command] |= set(_paths(document))

    def run(command, *flags, code=0, kubeconfig=source.kubeconfig):
        note(command, planner(command, "-o", "json", *flags, kubeconfig=kubeconfig), code)

    run("bundles")
    _plain_manifests(App(planner, source, "default"), note, run)
    _stuck_volume(Api(source), run)
    _two_clusters(source, target, run)
    pose_as_openshift(Api(source))
    run("facts", *_REPLICATION)
    run("facts", *_REPLICATION, kubeconfig=source.kubeconfig_for("someone-with-no-rights"))
    return {command: sorted(paths) for command, paths in sorted(keys.items())}


def pose_as_openshift(api):
    """Creates the cluster-wide settings that planner reads on OpenShift."""
    proxy = {"httpProxy": "http://proxy.example:3128", "httpsProxy": "http://proxy.example:3128", "noProxy": ".svc"}
    settings = [
        thing("config.openshift.io/v1", "ClusterVersion", "version", spec={"clusterID": "an-openshift"}),
        thing("config.openshift.io/v1", "APIServer", "cluster", spec={"tlsSecurityProfile": {"type": "Old"}}),
        thing("config.openshift.io/v1", "Proxy", "cluster", status=proxy),
    ]
    # Side by side, since the server holds back a create for 2 s while its CRD is new.
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda resource: _create_with_crd(api, resource), settings))


def _plain_manifests(app, note, run):
    widget = thing("example.test/v1", "Widget", "one", spec={"limit": None})
    gadget = thing("example.test/v1", "Gadget", "one")
    note("apply", app.apply([*release("v1"), _crd(widget), widget]))

    app.api.patch(thing("v1", "ConfigMap", "settings", app.namespace), {"data": {"version": "edited"}})
    for name in ("stranger", "accepted"):
        app.api.create(thing("v1", "ConfigMap", name, app.namespace))
    changed = [
        *release("v2"),
        *(_crd(widget), {**widget, "spec": {"limit": 1}}),  # A stored null.
        *(_crd(gadget), gadget),  # Unchecked, since its kind is not served yet.
        *(stranger("planner"), thing("v1", "ConfigMap", "accepted")),  # A blocker, and one that is accepted.
        hook("migrate", "pre-upgrade", "example.test/migrate:v1"),
    ]
    note("diff", app.given("diff", changed, "--accept", "adopt:ConfigMap/accepted"), 1)
    note("plan", app.given("plan", changed, "--accept", "adopt:ConfigMap/accepted"))

    note("apply", app.apply([*release(BAD), _crd(widget), widget], *IMPATIENT, "--on-failure", "halt"), 3)
    run("status", app.name, code=1)
    run("history", app.name)


def _stuck_volume(api, run):
    """A pod waits for a volume whose driver is not installed."""
    common = {"accessModes": ["ReadWriteOnce"], "storageClassName": ""}
    volume = {"capacity": {"storage": "1Gi"}, "csi": {"driver": "disk.example.test", "volumeHandle": "data"}}
    request = {"resources": {"requests": {"storage": "1Gi"}}, "volumeName": "data"}
    api.create(thing("v1", "PersistentVolume", "data", spec=common | volume))
    claim = api.create(thing("v1", "PersistentVolumeClaim", "data", "default", spec=common | request))
    eventually(lambda: api.get(claim)["status"]["phase"] == "Bound")
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    pod = {"nodeName": "node-01", "containers": [{"name": "db", "image": "example.test/db:v1"}], "volumes": volumes}
    api.create(thing("v1", "Pod", "db", "default", spec=pod))
    eventually(lambda: api.list("storage.k8s.io/v1", "VolumeAttachment"))
    run("doctor", "--driver", "disk.example.test", "--driver", "mistyped.example.test")


def _two_clusters(source, target, run):
    api, home = Api(source), "dell-replication-controller"
    api.create(thing("v1", "Namespace", home))
    (kubeconfig,) = documents(target.kubeconfig.read_text())
    api.create(thing("v1", "Secret", "east", home, stringData={"data": json.dumps(kubeconfig)}))
    api.create(thing("v1", "Namespace", "isilon"))
    for name in ("isilon-node", "isilon-controller"):  # A blocker, and one that is accepted.
        api.create(thing("v1", "ServiceAccount", name, "isilon"))
    run("diff", *_REPLICATION, "--accept", "adopt:ServiceAccount/isilon-node", code=1)
    run("plan", *_REPLICATION, "--accept", "adopt:ServiceAccount/isilon-node")
    run("apply", *_REPLICATION, "--accept", "adopt:*", *QUICK)


def _crd(resource):
    group, kind = resource["apiVersion"].partition("/")[0], resource["kind"]
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    versions = [{"name": "v1", "served": True, "storage": True, "schema": schema}]
    spec = {"group": group, "scope": "Cluster", "names": {"kind": kind, "plural": plural(kind)}, "versions": versions}
    return thing("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{plural(kind)}.{group}", spec=spec)


def _create_with_crd(api, resource):
    crd = api.create(_crd(resource))
    eventually(lambda: "InitialNamesAccepted" in str(api.get(crd)["status"]["conditions"]))
    api.create(resource)


def _paths(value, path=""):
    if path in _USERS_VALUES:
        return
    if isinstance(value, list):
        for item in value:
            yield from _paths(item, f"{path}[]")
    elif isinstance(value, dict):
        for key, item in value.items():
            yield (inner := f"{path}.{key}".lstrip("."))
            yield from _paths(item, inner)
