"""The example fleet of docs/guides/gitops.md, on three sandboxes. The first also runs the tool."""

import os
import shutil
import subprocess
from contextlib import ExitStack, contextmanager

from planner.kube.objects import Address, uid_of
from tests.gitops_tools.driver import quick, versions
from tests.support.admin import load, put, remove
from tests.support.manifests import thing
from tests.support.observer import Observer
from tests.support.programs import ROOT

CLUSTERS = ("staging", "europe", "america")
_PODS = {"namespace": "storage", "labels": "app=plugin"}


class Fleet:
    def __init__(self, tool, repository, sandboxes, planner):
        self.tool, self.repository = tool, repository
        self.sandboxes = dict(zip(CLUSTERS, sandboxes, strict=True))
        shutil.copytree(ROOT / "docs/integrations/fleet", repository.folder, dirs_exist_ok=True)
        for name, sandbox in self.sandboxes.items():
            facts = planner("facts", kubeconfig=sandbox.kubeconfig)
            assert facts.code == 0, facts.err
            (repository.folder / f"clusters/{name}/facts.yaml").write_text(facts.out)
            system = sandbox.cluster.get(Address("v1", "Namespace", "", "kube-system"))
            self._override(name, clusterId=uid_of(system), maxUnavailable="90%")

    @contextmanager
    def delivered(self):
        self._commit("v1")
        with ExitStack() as stack:
            for sandbox in self.sandboxes.values():
                stack.callback(remove, sandbox.cluster, *self._driver()[:2])
            self.deliveries = {"argocd": self._with_argocd, "flux": self._with_flux}[self.tool.name](stack)
            yield

    def push(self, version, *, noticed_by=CLUSTERS, **keys):
        self._commit(version, **keys)
        self.refresh(noticed_by)

    def refresh(self, names=CLUSTERS):
        for name in names:
            self.deliveries[name].refresh()

    def wait_until_healthy(self):
        for delivery in self.deliveries.values():
            delivery.wait_until_healthy()

    def render(self):
        command = [self.repository.folder / "render.sh", self.tool.name]
        env = os.environ | {"PATH": self.tool.programs.path}
        return subprocess.run(command, env=env, capture_output=True, text=True)

    def versions(self):
        return [versions(sandbox.cluster, **_PODS) for sandbox in self.sandboxes.values()]

    def observers(self, stack):
        return [stack.enter_context(Observer(sandbox.cluster, **_PODS)) for sandbox in self.sandboxes.values()]

    def _driver(self):
        return load((self.repository.folder / "driver/driver.yaml").read_text())

    def _commit(self, version, **keys):
        driver = self._driver()
        driver[-1]["spec"]["template"]["spec"]["containers"][0]["image"] = f"registry.example.com/disk-plugin:{version}"
        self.repository.write("driver/driver.yaml", driver)
        for name in CLUSTERS:
            self._override(name, **quick(**keys))
        rendered = self.render()
        assert rendered.returncode == 0, rendered.stderr
        self.repository.commit()

    def _override(self, name, **keys):
        path = f"clusters/{name}/overrides.yaml"
        (overrides,) = load((self.repository.folder / path).read_text())
        self.repository.write(path, [overrides | {"data": overrides["data"] | keys}])

    def _with_argocd(self, stack):
        tool, hub = self.tool, self.tool.sandbox.cluster
        secrets = [tool.cluster_secret(name, sandbox) for name, sandbox in self.sandboxes.items()]
        (applications,) = load((self.repository.folder / "argocd/applicationset.yaml").read_text())
        applications["spec"]["template"]["spec"]["source"]["repoURL"] = self.repository.url
        put(hub, *secrets, applications)
        stack.callback(remove, hub, *secrets)
        stack.callback(lambda: remove(hub, *hub.list(applications["apiVersion"], "Application")))
        stack.callback(remove, hub, applications)
        return {name: stack.enter_context(tool.follow(self.repository, f"storage-{name}")) for name in CLUSTERS}

    def _with_flux(self, stack):
        for name, sandbox in self.sandboxes.items():
            secret = thing("v1", "Secret", "kubeconfig", namespace=name)
            secret["stringData"] = {"value": sandbox.kubeconfig.read_text()}
            put(self.tool.sandbox.cluster, thing("v1", "Namespace", name), secret)
        stack.enter_context(self.tool.bootstrap(self.repository, "flux"))
        return {name: stack.enter_context(self.tool.follow(self.repository, name)) for name in CLUSTERS}
