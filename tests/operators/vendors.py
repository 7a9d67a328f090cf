"""How each vendor's operator is started from a checkout of one tag, and how one sees that it has finished."""

import re

from planner.kube.objects import Address, dig


class Dell:
    name = "dell"

    def __init__(self, folder):
        self.folder, self.tag = folder, folder.name
        self.crds = sorted(folder.glob("config/crd/bases/*.yaml"))

    def start(self, programs, name, kubeconfig, case):
        # It finds its templates through the working directory.
        flags = {"metrics-bind-address": 0, "health-probe-bind-address": 0}
        command = ("env", f"--chdir={self.folder}", self.folder / "manager")
        programs.start(name, *command, flags=flags, env={"KUBECONFIG": kubeconfig})

    def is_done(self, cluster, case, log):
        """With no pod ready, it calls even a whole pass a failure. Only its events, which it logs, tell them apart."""
        if refusal := re.search(r"(?i)failed pre-?checks?[^\n]*", log):
            raise AssertionError(f"the operator cannot install it: {refusal[0]}")
        if (errors := re.findall(r"Failed install: ([^\n]*)", log))[5:] and len(set(errors[-5:])) == 1:
            assert "CSM state is failed" in errors[-1], f"the operator cannot install it: {errors[-1]}"
        return "Failed install: CSM state is failed" in log or "completed OK" in log


class Ibm:
    name = "ibm"

    def __init__(self, folder):
        self.folder, self.tag = folder, folder.name
        self.crds = sorted(folder.glob("operator/config/crd/bases/*.yaml"))

    def start(self, programs, name, kubeconfig, case):
        installer = (self.folder / "generated/installer/ibm-spectrum-scale-csi-operator.yaml").read_text()
        images = dict(re.findall(r"name: (CSI_\w+_IMAGE)\s+value: (\S+)", installer))
        env = {"KUBECONFIG": kubeconfig, "WATCH_NAMESPACE": case.namespace, **images}
        programs.start(name, self.folder / "manager", flags={"metrics-bind-address": 0}, env=env)

    def is_done(self, cluster, case, log):
        conditions = dig(cluster.get(Address.of(case.resource)), "status", "conditions", default=())
        return any((each["type"], each["status"]) == ("Success", "True") for each in conditions)
