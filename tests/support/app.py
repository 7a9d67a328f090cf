"""A release of plain manifests, driven through the real command."""

from planner.documents.write import to_yaml_stream
from planner.kube.objects import Address

# Generous beside what a loaded machine needs to start a simulated pod; tests of failure shorten them.
QUICK = ("--soak", "0s", "--timeout", "90s", "--grace", "60s")


class App:
    def __init__(self, planner, kubeconfig, cluster, namespace, folder, name="app"):
        self.planner, self.kubeconfig, self.cluster = planner, kubeconfig, cluster
        self.namespace, self.name = namespace, name
        self.file = folder / f"{name}.yaml"

    def given(self, objects):
        self.file.write_text(to_yaml_stream(objects))
        return ("-f", self.file, "--release", self.name, "-n", self.namespace)

    def start(self, objects, *flags, kubeconfig=None):
        arguments = ("apply", *self.given(objects), "--yes", "-o", "json", *QUICK, *flags)
        return self.planner.start(*arguments, kubeconfig=kubeconfig or self.kubeconfig)

    def apply(self, objects, *flags, kubeconfig=None):
        return checked(self.start(objects, *flags, kubeconfig=kubeconfig).finish())

    def install(self, objects, *flags):
        """An apply that must end Ready."""
        return succeeded(self.apply(objects, *flags))

    def diff(self, objects, *flags):
        return self.planner("diff", *self.given(objects), "-o", "json", *flags, kubeconfig=self.kubeconfig)

    def plan(self, objects, *flags):
        result = self.planner("plan", *self.given(objects), "-o", "json", *flags, kubeconfig=self.kubeconfig)
        assert result.code == 0, result.err
        return result.json()

    def run(self, command, *flags):
        """rollback, restart or uninstall."""
        return checked(self._on_release(command, "--yes", *QUICK, *flags))

    def status(self, *flags):
        result = self._on_release("status", *flags)
        assert result.code == (0 if result.json()["state"] == "Ready" else 1), result.err
        return result.json()

    def history(self):
        return self._on_release("history").json()["revisions"]

    def get(self, kind, name, api_version="apps/v1"):
        return self.cluster.get(Address(api_version, kind, self.namespace, name))

    def pods(self, name="agent"):
        return self.cluster.list("v1", "Pod", self.namespace, labels=f"app={name}")

    def images(self, name="agent"):
        """Each node's image."""
        return {pod["spec"].get("nodeName"): pod["spec"]["containers"][0]["image"] for pod in self.pods(name)}

    def _on_release(self, command, *flags):
        return self.planner(command, self.name, "-n", self.namespace, "-o", "json", *flags, kubeconfig=self.kubeconfig)


def checked(result):
    """Holds every run to the contract: no traceback, and only the last event is Ready or Failed."""
    assert "Traceback" not in result.err, result.err
    assert {event["state"] for event in result.events()[:-1]} <= {"Progressing"}, result.out
    return result


def succeeded(result):
    assert result.code == 0, result.out + result.err
    assert result.events()[-1]["state"] == "Ready", result.out
    return result


def last_words(result):
    event = result.events()[-1]
    return "\n".join([event["message"], *event.get("details", ())])


def step_of(plan, kind):
    return next(step for phase in plan["phases"] for step in phase["steps"] if step["kind"] == kind)


def messages(report, section="warnings"):
    return "\n".join(item["message"] for item in report[section])


def reasons(report, section="warnings"):
    return {item["reason"] for item in report[section]}


def ending(result):
    """The exit code, and the reason of the last event."""
    return result.code, result.events()[-1]["reason"]


def restored(app, result):
    """Whether the run failed, and left the release as it was and healthy."""
    return ending(result) == (3, "Restored") and app.status()["state"] == "Ready"
