"""Random releases and removals: whatever is needed stays, and all else goes. The test draws the needs itself."""

import os
import random
from pathlib import Path

import pytest

from planner import api
from planner.engine.connection import Connection
from planner.engine.multicluster import plan_operation
from planner.engine.run import Runtime
from planner.engine.run_plans import run_plans
from planner.kube.objects import Address, is_deleting, uid_of
from planner.release.operations import RollBack, Uninstall
from planner.render.sources.files import read_paths
from tests.support.manifests import V1, bound_volume, config_map, deployment, secret, template, thing

SEEDS = range(int(os.environ.get("REMOVAL_SEEDS", "4")))
RIGHTS = Path(__file__).parents[2] / "docs/integrations/in-cluster/rbac.yaml"
SETTINGS = api.Settings(soak=0, timeout=90)
KINDS = {"c": "ConfigMap", "s": "Secret", "a": "ServiceAccount"}
NAMES = [f"{letter}{number}" for letter in KINDS for number in range(3)]


def needing(names, chance):
    """Returns the fields of a pod that needs these objects, each in one of the ways that there are."""
    pod, env = {"volumes": [], "imagePullSecrets": []}, []
    for name in names:
        field = "configMap" if name[0] == "c" else "secret"
        match "account" if name[0] == "a" else chance.choice(["env", "volume", *["pull"] * (name[0] == "s")]):
            case "account":
                pod["serviceAccountName"] = name
            case "env":
                env.append({"name": name, "valueFrom": {f"{field}KeyRef": {"name": name, "key": "k"}}})
            case "volume":
                pod["volumes"].append({"name": name, "projected": {"sources": [{field: {"name": name}}]}})
            case "pull":
                pod["imagePullSecrets"].append({"name": name})
    return pod | {"container": {"env": env}}


class World:
    def __init__(self, app, seed):
        self.app, self.chance = app, random.Random(seed)
        self.pulls = {
            name: self.chance.sample(["s0", "s1", "s2"], self.chance.randint(0, 1)) for name in NAMES if name[0] == "a"
        }
        self.needed_outside = set()

    def some(self, names):
        """A pod has only one account."""
        return [
            self.chance.choice(each)
            for letter in KINDS
            if (each := [n for n in names if n[0] == letter]) and self.chance.random() < 0.6
        ]

    def release(self, names, reads):
        made = {
            "c": lambda name: config_map(name, k="v"),
            "s": lambda name: secret(name, k="value"),
            "a": self._account,
        }
        return [*(made[name[0]](name) for name in names), deployment(V1, **needing(reads, self.chance))]

    def _account(self, name):
        return thing(
            "v1", "ServiceAccount", name, imagePullSecrets=[{"name": each} for each in self.pulls[name]] or None
        )

    def add_outsiders(self, tidied):
        cluster, namespace = self.app.cluster, self.app.namespace
        reads, for_volume, owner = self.some(NAMES), self.chance.choice(["s0", "s1", "s2"]), self.chance.choice(NAMES)
        pod = template("theirs", V1, **needing(reads, self.chance))
        cron = {
            "schedule": "0 0 1 1 *",
            "jobTemplate": {"spec": {"template": pod | {"spec": pod["spec"] | {"restartPolicy": "Never"}}}},
        }
        user = self.chance.choice(
            [thing("v1", "Pod", "theirs", spec=pod["spec"]), thing("batch/v1", "CronJob", "theirs", spec=cron)]
        )
        volume, claim = bound_volume(namespace, "example.test", namespace)
        volume["spec"]["csi"]["nodeStageSecretRef"] = {"name": for_volume, "namespace": namespace}
        claim["metadata"]["ownerReferences"] = [
            {"apiVersion": "v1", "kind": KINDS[owner[0]], "name": owner, "uid": uid_of(self._live(owner))}
        ]
        user["metadata"]["namespace"] = namespace
        for manifest in (user, tidied(volume), claim):
            cluster.create(manifest)
        self.needed_outside, self.claim = {*reads, for_volume, owner}, Address.of(claim)

    def _live(self, name):
        return self.app.get(KINDS[name[0]], name, "v1")

    def check(self, wanted, reads):
        staying = {*wanted, *reads, *self.needed_outside}
        staying |= {pull for name in staying for pull in self.pulls.get(name, ())}
        assert {name for name in NAMES if self._live(name)} == staying
        assert not is_deleting(self.app.cluster.get(self.claim))


def least_rights(sandbox, namespace, tidied):
    for document in read_paths([str(RIGHTS)]):
        manifest = document.content
        manifest["metadata"] |= {"namespace": namespace} if "namespace" in manifest["metadata"] else {}
        for subject in manifest.get("subjects", ()):
            subject["namespace"] = namespace
        sandbox.cluster.apply(tidied(manifest), manager="admin")
    return sandbox.kubeconfig_for(f"system:serviceaccount:{namespace}:planner")


@pytest.mark.parametrize("seed", SEEDS)
def test_what_is_needed_stays_and_all_else_goes(sandbox, app, tidied, seed):
    world = World(app, seed)
    kubeconfig = least_rights(sandbox, app.namespace, tidied) if seed % 2 else app.kubeconfig
    connection, chance = Connection(kubeconfig=str(kubeconfig)), world.chance

    def apply(names, reads):
        app.given(world.release(names, reads))
        assert api.apply(api.Release(app.file, app.name, app.namespace), connection, SETTINGS).state == "Ready"

    def run(operation):
        with plan_operation(app.name, app.namespace, operation, connection, SETTINGS) as plans:
            assert run_plans(plans, Runtime()).is_success

    def with_what_they_pull(names):
        return sorted({*names, *(pull for name in names for pull in world.pulls.get(name, ()))})

    first = with_what_they_pull(chance.sample(NAMES, 3))
    first_reads = world.some(first)
    apply(first, first_reads)
    apply(NAMES, world.some(NAMES))
    world.add_outsiders(tidied)

    run(RollBack())
    world.check(first, first_reads)
    apply(NAMES, [])
    fewer, reads = chance.sample(NAMES, 3), world.some(NAMES)
    fewer = sorted({*fewer, *(name for name in reads if name[0] == "a")})  # Without its account, it would be blocked.
    apply(fewer, reads)
    world.check(fewer, reads)
    run(Uninstall())
    world.check([], [])
