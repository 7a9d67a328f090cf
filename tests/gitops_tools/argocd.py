"""The real Argo CD as local processes: all but its API server, which only serves people."""

import base64
import json
import time
from contextlib import contextmanager

from planner.cluster.informer import Informer
from planner.kube.objects import Address, dig
from planner.sandbox.processes import LOOPBACK
from tests.gitops_tools.delivery import FAILED, HEALTHY, PROGRESSING, Delivery, Verdict
from tests.support.admin import install_crds, kubectl, load, put, remove
from tests.support.manifests import thing
from tests.support.programs import ROOT
from tests.support.tools import Tools

API = "argoproj.io/v1alpha1"
NAMESPACE = "argocd"
_REFRESH = "argocd.argoproj.io/refresh"
_POLL_SECONDS = 10


class ArgoCD:
    name = "argocd"

    def __init__(self, programs, sandbox, *, argocd, source):
        self.programs, self.sandbox, self._argocd = programs, sandbox, argocd
        self._kubeconfig = sandbox.kubeconfig_for(self.name, ["system:masters"])
        self._redis, self._repo_server = programs.address(), programs.address()
        self._start_repo_server(source)
        self._configure(source)
        self._start_controllers()

    def install_health_script(self, patch):
        kubectl(self.sandbox, "-n", NAMESPACE, "patch", "configmap", "argocd-cm", "--patch", patch)

    @contextmanager
    def deliver(self, repository, path, namespace, plugin=None):
        """Syncs a folder with the guide's own Application. `plugin` holds the parameters of planner's plugin."""
        (application,) = load((ROOT / "docs/integrations/argocd/application.yaml").read_text())
        application["metadata"]["name"] = repository.name
        application["spec"]["destination"]["namespace"] = namespace
        application["spec"]["source"] |= {"repoURL": repository.url, "path": path}
        if plugin is not None:
            parameters = [{"name": name, "string": value} for name, value in plugin.items()]
            application["spec"]["source"]["plugin"] = {"name": "planner", "parameters": parameters}
        put(self.sandbox.cluster, application)
        try:
            with self.follow(repository, repository.name) as delivery:
                yield delivery
        finally:
            remove(self.sandbox.cluster, application)

    @contextmanager
    def follow(self, repository, name):
        delivery = Application(self.programs, repository, self.sandbox.cluster, name)
        fields = f"metadata.name={name}"
        with Informer(self.sandbox.cluster, API, "Application", NAMESPACE, fields=fields, on_change=delivery.note):
            yield delivery

    def cluster_secret(self, name, sandbox):
        """Returns what `argocd cluster add` would write."""
        authority = base64.b64encode(sandbox.certificate_authority.read_bytes()).decode()
        config = json.dumps({"bearerToken": sandbox.token, "tlsClientConfig": {"caData": authority}})
        values = {"name": name, "server": sandbox.server, "config": config}
        labels = {"argocd.argoproj.io/secret-type": "cluster"}
        return thing("v1", "Secret", name, namespace=NAMESPACE, labels=labels, stringData=values)

    def _configure(self, source):
        install_crds(self.sandbox, sorted(source.glob("manifests/crds/*-crd.yaml")))
        (settings,) = load((source / "manifests/base/config/argocd-cm.yaml").read_text())
        settings["metadata"]["namespace"] = NAMESPACE
        labels = {"app.kubernetes.io/part-of": "argocd"}
        key = {"server.secretkey": "unused"}
        everything = {
            "sourceRepos": ["*"],
            "destinations": [{"server": "*", "namespace": "*"}],
            "clusterResourceWhitelist": [{"group": "*", "kind": "*"}],
        }
        put(
            self.sandbox.cluster,
            thing("v1", "Namespace", NAMESPACE),
            settings,
            thing("v1", "Secret", "argocd-secret", namespace=NAMESPACE, labels=labels, stringData=key),
            thing(API, "AppProject", "default", namespace=NAMESPACE, spec=everything),
        )

    def _start_repo_server(self, source):
        programs = self.programs
        programs.start("redis", "redis-server", "--bind", LOOPBACK, "--port", _port(self._redis), "--save", "")
        programs.put_on_path("kustomize", Tools().kustomize)
        # Argo CD's image has this script, and the repo server runs it on every commit, even with GPG off.
        programs.put_on_path("git-verify-wrapper.sh", "sh", source / "hack/git-verify-wrapper.sh")
        sockets = {"ARGOCD_PLUGINSOCKFILEPATH": programs.subfolder("plugins")}
        self._start(
            "cmp-server",
            {"config-dir-path": ROOT / "docs/integrations/argocd"},
            sockets | {"ARGOCD_CMP_WORKDIR": programs.subfolder("plugin-work")},
        )
        flags = {
            "address": LOOPBACK,
            "port": _port(self._repo_server),
            "metrics-address": LOOPBACK,
            "metrics-port": programs.port(),
            "redis": self._redis,
        }
        private = {
            "ARGOCD_GPG_ENABLED": "false",
            "ARGOCD_ASK_PASS_SOCK": programs.folder / "ask-pass.sock",
            "ARGOCD_TLS_DATA_PATH": programs.subfolder("tls"),
            "ARGOCD_SSH_DATA_PATH": programs.subfolder("ssh"),
        }
        self._start("repo-server", flags, sockets | private)

    def _start_controllers(self):
        programs = self.programs
        programs.wait_until_listening(self._redis)
        programs.wait_until_listening(self._repo_server)
        programs.wait_for(lambda: any(programs.subfolder("plugins").iterdir()))
        env = {"KUBECONFIG": self._kubeconfig, "ARGOCD_FAKE_IN_CLUSTER": "true"}
        flags = {
            "namespace": NAMESPACE,
            "repo-server": self._repo_server,
            "redis": self._redis,
            "commit-server": programs.address(),
            "metrics-port": programs.port(),
            "persist-resource-health": "true",
            # With no polling, a test decides when each Application notices a commit.
            "app-resync": 86400,
        }
        self._start("application-controller", flags, env)
        flags = {
            "namespace": NAMESPACE,
            "argocd-repo-server": self._repo_server,
            "enable-progressive-syncs": "true",
            "enable-scm-providers": "false",
            **{f"{listener}-addr": programs.address() for listener in ("metrics", "probe", "webhook")},
        }
        self._start("applicationset-controller", flags, env)

    def _start(self, part, flags, env):
        self.programs.start(part, self._argocd, flags=flags, env=env | {"ARGOCD_BINARY_NAME": f"argocd-{part}"})


class Application(Delivery):
    def __init__(self, programs, repository, cluster, name):
        super().__init__(programs, repository)
        self._cluster, self._address = cluster, Address(API, "Application", NAMESPACE, name)

    @property
    def status(self):
        return self._cluster.get(self._address)["status"]

    def refresh(self):
        """Does what a Git webhook does, and returns when Argo CD has compared the cluster with the newest commit."""
        commit = self._repository.head

        def has_compared():
            live = self._cluster.get(self._address)
            if _REFRESH in live["metadata"].get("annotations", {}):
                return False
            if dig(live, "status", "sync", "revision") == commit:
                return True
            self._ask_for_refresh()  # A comparison that was already running has swallowed the request.
            return False

        self._ask_for_refresh()
        self.wait_for(has_compared)
        self.wait_until_noticed()

    reconcile = refresh

    def wait_for(self, predicate):
        """Stands in for Argo CD's polling, once the Application has noticed the newest commit.

        Argo CD can miss the moment at which a new CRD is established, and the sync then rests until the next poll.
        """
        __tracebackhide__ = True
        polled = time.monotonic()

        def poll():
            nonlocal polled
            if time.monotonic() - polled > _POLL_SECONDS and self.verdict.commit == self._repository.head:
                polled = time.monotonic()
                self._ask_for_refresh()

        return super().wait_for(lambda: poll() or predicate())

    def note(self, _, application):
        self.history.append(_verdict(application))

    def _ask_for_refresh(self):
        self._cluster.patch(self._address, {"metadata": {"annotations": {_REFRESH: "normal"}}})


def _verdict(application):
    status = application.get("status", {})
    commit, operation = dig(status, "sync", "revision", default=""), status.get("operationState", {})
    health, is_busy = dig(status, "health", "status"), "operation" in application
    problems = [each["message"] for each in status.get("conditions", ()) if each["type"].endswith("Error")]
    if health == "Degraded":
        degraded = [each for each in status["resources"] if dig(each, "health", "status") == "Degraded"]
        problems += [f"{each['kind']} {each['name']}: {each['health'].get('message')}" for each in degraded]
    # A sync that is to be retried stays Running, but has an end.
    has_failed = operation.get("finishedAt") and operation["phase"] != "Succeeded"
    if has_failed and dig(operation, "syncResult", "revision") == commit:
        problems.append(operation["message"])
    if problems:
        return Verdict(commit, FAILED, "\n".join(problems), is_busy)
    # These two are all that an ApplicationSet asks for, before it goes on to the next cluster.
    sync = dig(status, "sync", "status")
    state = HEALTHY if (sync, health) == ("Synced", "Healthy") else PROGRESSING
    return Verdict(commit, state, f"{sync}, {health}: {operation.get('message')}", is_busy)


def _port(address):
    return address.partition(":")[2]
