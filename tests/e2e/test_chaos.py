"""Seeded installs and upgrades through a faulty network: never a false Failed, never an early Ready.

`make chaos` runs the full set.
"""

import os
import random

import pytest

from planner.sandbox.behaviour import Behaviour
from tests.support.app import succeeded
from tests.support.manifests import V1, V2, config_map, daemonset, deployment
from tests.support.observer import Observer, is_up
from tests.support.proxy import FaultProxy, Faults

SEEDS = int(os.environ.get("CHAOS_SEEDS", "4"))


@pytest.mark.parametrize("seed", range(SEEDS))
def test_an_install_and_an_upgrade_under_faults(sandbox, app, seed):
    chance = random.Random(seed)
    budget, replicas = chance.choice([1, 2]), chance.choice([1, 2, 3])
    sandbox.behave(Behaviour(jitter=0.4, seed=seed, stop_delay=chance.uniform(0, 0.2)), namespace=app.namespace)

    def release(image):
        return [config_map(image=image), daemonset(image, budget, reads="settings"), deployment(image, replicas)]

    def apply_and_look(image):
        succeeded(app.apply(release(image), kubeconfig=proxy.kubeconfig))
        for name, count in (("agent", 3), ("web", replicas)):
            pods = [pod for pod in app.pods(name) if not pod["metadata"].get("deletionTimestamp")]
            assert [(pod["spec"]["containers"][0]["image"], is_up(pod)) for pod in pods] == [(image, True)] * count

    with FaultProxy(sandbox.kubeconfig, Faults.all(0.04), seed=seed) as proxy:
        apply_and_look(V1)
        with Observer(app.cluster, app.namespace) as observer:
            apply_and_look(V2)
    assert observer.peak <= budget
    assert observer.restarts == dict.fromkeys(sandbox.nodes, 1)
    assert proxy.injected.total() > 0
