"""The benchmarks on many nodes. Each has a sandbox of its own, since removing the nodes would take long."""

import itertools
import time

from planner.cluster.parallel import parallel_map
from planner.kube.objects import Address
from planner.sandbox.nodes import ZONES
from tests.benchmarks.commands import new_namespace, planner_apply, write_file
from tests.benchmarks.measure import Line, Sample
from tests.support.controller import ACCOUNT, Gated, install
from tests.support.manifests import PAUSE, csi_driver, daemonset

_DRIVER = "bench.example.test"
_IDLE = 20.0


def rollout(bench):
    with bench.on_new_sandbox(nodes=1000) as own:
        plugin = _Plugin(own)
        on_a_thousand, by_controller = own.in_turns(plugin.roll_by_planner, plugin.roll_by_controller, warm_up=False)
    yield Line("Rollout on 1,000 nodes at 10%", on_a_thousand, by_controller, 1.08, most_megabytes=150)
    with bench.on_new_sandbox(nodes=5000) as own:
        (largest,) = own.in_turns(_Plugin(own).roll_by_planner, runs=1, warm_up=False)
    yield Line("Rollout on 5,000 nodes against 1,000, one run", largest, on_a_thousand, most_cpu=6, most_growth=6)


class _Plugin:
    """A node plugin that planner has installed. Each roll gives it another image."""

    def __init__(self, bench):
        self._bench, self._home = bench, new_namespace(bench)
        self._images = (f"{PAUSE}:{number}" for number in itertools.count())
        self.roll_by_planner()

    def roll_by_planner(self):
        objects = [csi_driver(_DRIVER), daemonset(next(self._images), "10%", driver=_DRIVER)]
        return self._finished(planner_apply(self._bench, write_file(self._bench, objects), self._home))

    def roll_by_controller(self):
        change = self._bench.kubectl("set", "image", "-n", self._home, "daemonset/agent", f"main={next(self._images)}")
        wait = self._bench.kubectl("rollout", "status", "-n", self._home, "daemonset/agent")
        return self._finished(Sample(change.seconds + wait.seconds, change.cpu + wait.cpu, wait.megabytes))

    def _finished(self, sample):
        sandbox = self._bench.sandbox
        status = sandbox.cluster.get(Address("apps/v1", "DaemonSet", self._home, "agent"))["status"]
        assert status["updatedNumberScheduled"] == len(sandbox.nodes), status
        return sample


def controller(bench):
    with bench.on_new_sandbox() as own:
        yield from _controller(own)


def _controller(bench):
    sandbox, cluster, namespace = bench.sandbox, bench.sandbox.cluster, new_namespace(bench)
    parallel_map(
        lambda number: sandbox.add_node(f"fleet-{number:04}", {"group": str(number // 20)}, ZONES[number % len(ZONES)]),
        range(1000 - len(sandbox.nodes)),
    )
    install(cluster)
    rolling, *idle = everyone = [Gated(cluster, namespace, f"agent-{number}") for number in range(50)]
    with bench.running("controller", "run", kubeconfig=sandbox.kubeconfig_for(ACCOUNT)) as usage:
        rolling.commit(csi_driver(_DRIVER), daemonset(f"{PAUSE}:1", name=rolling.name, driver=_DRIVER))
        for number, each in enumerate(idle):
            each.commit(daemonset(name=each.name, nodeSelector={"group": str(number)}))
        for each in everyone:
            each.reaches("Ready", timeout=600)
        before, began = usage(), time.monotonic()
        rolling.commit(daemonset(f"{PAUSE}:2", name=rolling.name, driver=_DRIVER), maxUnavailable="10%")
        bench.planner("rollout", "status", rolling.name, "-n", namespace)
        seconds, after = time.monotonic() - began, usage()
        assert rolling.images() == [f"{PAUSE}:2"] * 1000
        time.sleep(_IDLE / 4)  # The DaemonSet's own status may be a moment behind.
        rested, written = usage(), len(sandbox.writes(user=ACCOUNT))
        time.sleep(_IDLE)
        writes = [each for each in sandbox.writes(user=ACCOUNT)[written:] if each.resource != "leases"]
        at_rest = Sample(_IDLE, usage().cpu - rested.cpu, usage().megabytes)
    work = "The controller, 50 NodeRollouts on 1,000 nodes"
    yield Line(
        f"{work}: one rolls at 10%", Sample(seconds, after.cpu - before.cpu, after.megabytes), most_megabytes=400
    )
    yield Line(f"{work}: idle", at_rest, most_megabytes=400, writes=len(writes))
