"""The real source-controller and kustomize-controller as local processes."""

import secrets
from contextlib import contextmanager

from planner.cluster.informer import Informer
from planner.kube.objects import Address, dig, name_of
from tests.gitops_tools.delivery import FAILED, HEALTHY, PROGRESSING, Delivery, Verdict
from tests.support.admin import install_crds, put, remove
from tests.support.manifests import thing

API = "kustomize.toolkit.fluxcd.io/v1"
NAMESPACE = "flux-system"
SOURCE = Address("source.toolkit.fluxcd.io/v1", "GitRepository", NAMESPACE, "flux-system")
ROOT = Address(API, "Kustomization", NAMESPACE, "flux-system")
# Ready is False with these too, although nothing has gone wrong.
_WAITING = ("DependencyNotReady", "HealthCheckCanceled")


class Flux:
    name = "flux"

    def __init__(self, programs, sandbox, *, source_controller, kustomize_controller, sources):
        self.programs, self.sandbox, self._kustomize_controller = programs, sandbox, kustomize_controller
        self._env = {
            "KUBECONFIG": sandbox.kubeconfig_for(self.name, ["system:masters"]),
            "RUNTIME_NAMESPACE": NAMESPACE,
        }
        install_crds(sandbox, [file for source in sources for file in source.glob("config/crd/bases/*.yaml")])
        put(sandbox.cluster, thing("v1", "Namespace", NAMESPACE))
        storage = programs.address()
        flags = {"storage-path": programs.subfolder("artifacts"), "storage-addr": storage, "storage-adv-addr": storage}
        self._start("source-controller", source_controller, flags)
        self._start_kustomize_controller(cancels=True)
        programs.wait_until_listening(storage)

    @contextmanager
    def without_cancelling(self):
        """Runs Flux as it comes, without the feature gate that the guide advises."""
        self.programs.stop("kustomize-controller")
        self._start_kustomize_controller(cancels=False)
        try:
            yield
        finally:
            self.programs.stop("kustomize-controller")
            self._start_kustomize_controller(cancels=True)

    @contextmanager
    def deliver(self, repository, path, namespace=None):
        with self.bootstrap(repository, path), self.follow(repository, NAMESPACE) as delivery:
            yield delivery

    @contextmanager
    def bootstrap(self, repository, path):
        """Makes the two objects that `flux bootstrap` would. With no polling, a test decides when Flux fetches."""
        cluster = self.sandbox.cluster
        origin = {"url": repository.url, "ref": {"branch": "main"}, "interval": "24h"}
        source = thing(SOURCE.api_version, SOURCE.kind, SOURCE.name, namespace=NAMESPACE, spec=origin)
        spec = {"sourceRef": {"kind": SOURCE.kind, "name": SOURCE.name}, "path": path, "prune": True, "interval": "10m"}
        root = thing(API, ROOT.kind, ROOT.name, namespace=NAMESPACE, spec=spec)
        put(cluster, source)
        try:
            # A Kustomization whose source has not been fetched yet reports a failure, whatever it is to apply.
            self.programs.wait_for(lambda: dig(cluster.get(SOURCE), "status", "artifact"))
            put(cluster, root)
            yield
        finally:
            remove(cluster, root)
            remove(cluster, source, *cluster.list(API, "Kustomization"))

    @contextmanager
    def follow(self, repository, namespace):
        phases = Phases(self.programs, repository, self.sandbox.cluster, namespace)
        with Informer(self.sandbox.cluster, API, "Kustomization", on_change=phases.note):
            yield phases

    def _start_kustomize_controller(self, *, cancels):
        flags = {"no-remote-bases": "true", "requeue-dependency": "1s"}
        gates = {"feature-gates": "CancelHealthCheckOnNewRevision=true"} if cancels else {}
        self._start("kustomize-controller", self._kustomize_controller, flags | gates)

    def _start(self, name, program, flags):
        listeners = {f"{listener}-addr": self.programs.address() for listener in ("metrics", "health")}
        self.programs.start(name, program, flags=flags | listeners, env=self._env)


class Phases(Delivery):
    """The Kustomizations in one namespace, and the root that applies them."""

    def __init__(self, programs, repository, cluster, namespace):
        super().__init__(programs, repository)
        self._cluster, self._namespace, self._live = cluster, namespace, {}

    def refresh(self):
        """Does what a Git webhook does."""
        self._request(SOURCE)
        self.wait_until_noticed()

    def reconcile(self):
        """Returns when each phase has compared the cluster with Git, as it does at every interval."""
        for address in list(self._live):
            self._request(address)

    def note(self, change, kustomization):
        address = Address.of(kustomization)
        if address == ROOT or address.namespace == self._namespace:
            self._live[address] = kustomization
            if change == "DELETED":
                del self._live[address]
            self.history.append(self._verdict())

    def _request(self, address):
        token = secrets.token_hex(4)
        self._cluster.patch(address, {"metadata": {"annotations": {"reconcile.fluxcd.io/requestedAt": token}}})
        self.wait_for(lambda: dig(self._cluster.get(address), "status", "lastHandledReconcileAt") == token)

    def _verdict(self):
        commit = _commit(self._live.get(ROOT, {}), "lastAttemptedRevision")
        failures, waits = [], []
        for phase in self._live.values():
            ready = next(
                (each for each in dig(phase, "status", "conditions", default=()) if each["type"] == "Ready"), {}
            )
            said = f"{name_of(phase)}: {ready.get('reason')}: {ready.get('message')}"
            has_failed = ready.get("status") == "False" and ready["reason"] not in _WAITING
            if has_failed and _commit(phase, "lastAttemptedRevision") == commit:
                failures.append(said)
            elif ready.get("status") != "True" or _commit(phase, "lastAppliedRevision") != commit:
                waits.append(said)
        if failures:
            return Verdict(commit, FAILED, "\n".join(failures))
        return Verdict(commit, PROGRESSING if waits or len(self._live) < 2 else HEALTHY, "\n".join(waits))


def _commit(kustomization, key):
    return dig(kustomization, "status", key, default="").rpartition(":")[2]
