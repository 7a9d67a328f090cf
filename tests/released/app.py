"""The small release that the fixtures hold. Its manifests must stay as they were when the fixtures were captured."""

from tests.released.api import Api, thing
from tests.released.files import EXAMPLES, stream
from tests.released.namespaces import is_ready, pods

QUICK = ("--yes", "--soak", "0s", "--timeout", "90s")
IMPATIENT = ("--grace", "1s")
IBM = ("-f", EXAMPLES / "ibm-spectrum-scale")
BAD = "v2-unpullable"
GUARD_IMAGE = "example.test/guard:crash"


def pod_template(name, image, **spec):
    container = {"name": "main", "image": image, "envFrom": [{"configMapRef": {"name": "settings"}}]}
    spec = {"terminationGracePeriodSeconds": 1, "containers": [container], **spec}
    return {"metadata": {"labels": {"app": name}}, "spec": spec}


def workload(kind, name, tag, **spec):
    template = pod_template(name, f"example.test/{name}:{tag}")
    return thing("apps/v1", kind, name, spec={"selector": {"matchLabels": {"app": name}}, "template": template, **spec})


def hook(name, event, image):
    spec = {"backoffLimit": 0, "template": pod_template(name, image, restartPolicy="Never")}
    return thing("batch/v1", "Job", name, metadata={"annotations": {"helm.sh/hook": event}}, spec=spec)


def release(tag):
    """Returns the objects at this tag. Only the DaemonSet's image takes a suffix, such as `-unpullable`."""
    version = tag.partition("-")[0]
    return [
        thing("v1", "ConfigMap", "settings", data={"version": version}),
        thing("v1", "Secret", "login", stringData={"password": "not-a-real-password"}),
        workload("DaemonSet", "agent", tag),
        workload("Deployment", "web", version, replicas=1),
    ]


def stranger(value):
    """Returns a ConfigMap that is made by hand, and later adopted."""
    return thing("v1", "ConfigMap", "stranger", data={"owner": value})


class App:
    """A release in a sandbox, driven through the real command."""

    def __init__(self, planner, sandbox, namespace, name="app"):
        self.planner, self.sandbox, self.namespace, self.name = planner, sandbox, namespace, name
        self.api = Api(sandbox)

    def given(self, command, objects, *flags, kubeconfig=None):
        arguments = (command, "-f", "-", "--release", self.name, "-n", self.namespace, "-o", "json", *flags)
        return self.planner(*arguments, stdin=stream(objects), kubeconfig=kubeconfig or self.sandbox.kubeconfig)

    def apply(self, objects, *flags):
        return self.given("apply", objects, *QUICK, *flags)

    def run(self, command, *flags):
        """Runs rollback, restart or uninstall."""
        return self._on_release(command, *QUICK, *flags)

    def status(self):
        """Returns the exit code and the JSON of `status`, without its prose."""
        result = self._on_release("status")
        assert result.code in (0, 1), result.err
        status = result.json()
        objects = sorted(f"{each['kind']}/{each['name']}" for each in status["objects"])
        kept = {key: status[key] for key in ("release", "namespace", "state", "version", "revision")}
        return {"code": result.code, **kept, "objects": objects}

    def history(self):
        """Returns the revisions that `history` lists, without their prose."""
        keys = ("revision", "operation", "outcome", "version", "started", "current")
        return [{key: each[key] for key in keys} for each in ended(self._on_release("history")).json()["revisions"]]

    def get(self, api_version, kind, name):
        return self.api.get(thing(api_version, kind, name, self.namespace))

    def pod_uids(self):
        return {pod["metadata"]["uid"] for pod in pods(self.api, self.namespace)}

    def observed(self):
        """Returns what runs, in the form of `running`."""
        daemonset = self.get("apps/v1", "DaemonSet", "agent")
        images = [(pod["spec"]["containers"][0]["image"], is_ready(pod)) for pod in pods(self.api, self.namespace)]
        return {
            "settings": self.get("v1", "ConfigMap", "settings")["data"],
            "login": self.get("v1", "Secret", "login")["data"],
            "template": daemonset["spec"]["template"]["spec"]["containers"][0]["image"],
            "strategy": daemonset["spec"]["updateStrategy"]["type"],
            "pods": sorted(images),
        }

    def _on_release(self, command, *flags):
        arguments = (command, self.name, "-n", self.namespace, "-o", "json", *flags)
        return self.planner(*arguments, kubeconfig=self.sandbox.kubeconfig)


def running(tag):
    """Returns what `App.observed` gives once `release(tag)` is rolled out in full."""
    version = tag.partition("-")[0]
    return {
        "settings": {"version": version},
        "login": {"password": "bm90LWEtcmVhbC1wYXNzd29yZA=="},
        "template": f"example.test/agent:{tag}",
        "strategy": "RollingUpdate",
        "pods": [(f"example.test/agent:{tag}", True)] * 3 + [(f"example.test/web:{version}", True)],
    }


def ended(result, code=0):
    assert result.code == code, result.out + result.err
    assert "Traceback" not in result.err, result.err
    return result
