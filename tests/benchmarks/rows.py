"""The benchmarks. Each yields the lines of its row, and fails if a command did not do the work that is timed."""

import itertools
import re
import secrets
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from planner.cluster.parallel import parallel_map
from planner.documents.write import to_yaml_stream
from planner.kube.objects import Address
from planner.sandbox.nodes import ZONES
from tests.benchmarks.inputs import MIXES, with_ten_changes
from tests.benchmarks.measure import Sample
from tests.support.manifests import PAUSE, csi_driver, daemonset, thing
from tests.support.proxy import FaultProxy, Faults
from tests.support.waiting import eventually

DRIVER = Path(__file__).parents[2] / "templates/ibm-spectrum-scale/examples"
KUBECTL_DIFF = ("diff", "--server-side", "--concurrency=8")
KUBECTL_APPLY = ("apply", "--server-side")
PLANNER_APPLY = ("apply", "--yes", "--soak", "0s")


@dataclass(frozen=True)
class Line:
    work: str
    ours: Sample
    peer: Sample
    most_times: float
    most_megabytes: float | None = None
    most_growth: float | None = None  # Of memory, against the peer's.
    writes: int | None = None  # Counted where there must be none.


def render(bench):
    chart = bench.folder / "chart"
    (chart / "templates").mkdir(parents=True)
    (chart / "Chart.yaml").write_text("apiVersion: v2\nname: driver\nversion: 1.0.0\n")
    manifests = _rendered(bench, DRIVER).read_text()
    (chart / "templates/all.yaml").write_text(re.sub(r"(?<=namespace: )\S+", "{{ .Release.Namespace }}", manifests))
    contenders = partial(bench.planner, "render", "-f", DRIVER), partial(bench.helm, "template", "driver", chart)
    yield Line("`render` of one driver", *bench.in_turns(*contenders, runs=bench.runs * 3), 5)


def rollout(bench):
    sandbox, namespace = bench.sandbox, _namespace(bench)
    added = {f"fleet-{number:04}": ZONES[number % len(ZONES)] for number in range(len(sandbox.nodes), 1000)}
    parallel_map(lambda name: sandbox.add_node(name, zone=added[name]), added)
    images = (f"{PAUSE}:{number}" for number in itertools.count())

    def finished(sample):
        status = sandbox.cluster.get(Address("apps/v1", "DaemonSet", namespace, "agent"))["status"]
        assert status["updatedNumberScheduled"] == 1000, status
        return sample

    def by_planner():
        objects = [csi_driver("bench.example.test"), daemonset(next(images), "10%", driver="bench.example.test")]
        return finished(bench.planner(*PLANNER_APPLY, *_release(_file(bench, objects), namespace)))

    def by_controller():
        change = bench.kubectl("set", "image", "-n", namespace, "daemonset/agent", f"main={next(images)}")
        wait = bench.kubectl("rollout", "status", "-n", namespace, "daemonset/agent")
        return finished(Sample(change.seconds + wait.seconds, change.cpu + wait.cpu, wait.megabytes))

    by_planner()
    timed = bench.in_turns(by_planner, by_controller, warm_up=False)
    yield Line("Rollout on 1,000 nodes at 10%", *timed, 1.5, most_megabytes=300)
    bench.planner("uninstall", "bench", "-n", namespace, "--yes")
    parallel_map(sandbox.remove_node, added)


def driver_diff(bench):
    _namespace(bench, "ibm-spectrum-scale-csi-driver")
    bench.planner(*PLANNER_APPLY, "-f", DRIVER, "--accept", "primary-fileset")
    with FaultProxy(bench.sandbox.kubeconfig, Faults(latency=0.05)) as proxy:
        for case, flags, code in (("nothing changed", (), 0), ("an upgrade", ("--version", "2.11.1"), 1)):
            manifests, far = _rendered(bench, DRIVER, *flags), {"kubeconfig": proxy.kubeconfig, "code": code}
            timed = bench.in_turns(
                partial(bench.planner, "diff", "-f", DRIVER, *flags, **far),
                partial(bench.kubectl, *KUBECTL_DIFF, "--force-conflicts", "-f", manifests, **far),
            )
            yield Line(f"`diff` of one driver at 50 ms, {case}", *timed, 0.7)


def diff(bench):
    file, changed = _objects(bench, 1000), _objects(bench, 1000, with_ten_changes)
    ours, theirs = _namespace(bench), _namespace(bench)
    _planner_apply(bench, file, ours)
    _kubectl_apply(bench, file, theirs)

    def by_kubectl():
        sample = bench.kubectl(*KUBECTL_DIFF, "-f", changed, "-n", theirs, code=1)
        assert len(re.findall("^diff ", sample.output, re.MULTILINE)) == 10, sample.output
        return sample

    timed = bench.in_turns(partial(_planner_diff, bench, changed, ours), by_kubectl)
    yield Line("`diff` of 1,000 objects, 10 changed", *timed, 0.25)


def idle_apply(bench):
    file, ours, theirs = _objects(bench, 1000), _namespace(bench), _namespace(bench)
    _planner_apply(bench, file, ours)
    _kubectl_apply(bench, file, theirs)
    writes = []

    def by_planner():
        before = len(bench.sandbox.writes())
        sample = _planner_apply(bench, file, ours)
        writes.extend(bench.sandbox.writes()[before:])
        return sample

    timed = bench.in_turns(by_planner, partial(_kubectl_apply, bench, file, theirs), warm_up=False)
    yield Line("`apply` of 1,000 objects, nothing changed", *timed, 0.35, writes=len(writes))


def first_apply(bench):
    file = _objects(bench, 1000)
    timed = bench.in_turns(
        lambda: _planner_apply(bench, file, _namespace(bench)), lambda: _kubectl_apply(bench, file, _namespace(bench))
    )
    yield Line("First `apply` of 1,000 objects", *timed, 1.25)


def scale(bench):
    sizes, homes = (10_000, 1000), {}
    files = {size: _objects(bench, size) for size in sizes}
    changed = {size: _objects(bench, size, with_ten_changes) for size in sizes}
    warm = _namespace(bench)
    _planner_apply(bench, _objects(bench, 100), warm)
    _planner_diff(bench, _objects(bench, 100, with_ten_changes), warm)

    def install(size):
        homes[size] = _namespace(bench)
        return _planner_apply(bench, files[size], homes[size])

    for work, contender in (
        ("first `apply`", install),
        ("`apply`, nothing changed", lambda size: _planner_apply(bench, files[size], homes[size])),
        ("`diff`, 10 changed", lambda size: _planner_diff(bench, changed[size], homes[size])),
    ):
        timed = bench.in_turns(*(partial(contender, size) for size in sizes), warm_up=False)
        yield Line(f"10,000 objects against 1,000: {work}", *timed, 12, most_megabytes=1000, most_growth=12)


# In this order, no row's leftovers run pods on the thousand nodes, and the largest load on the server comes last.
ROWS = {
    row.__name__.replace("_", "-"): row for row in (render, rollout, driver_diff, diff, idle_apply, first_apply, scale)
}


def _planner_apply(bench, file, namespace):
    return bench.planner(*PLANNER_APPLY, *_release(file, namespace))


def _kubectl_apply(bench, file, namespace):
    return bench.kubectl(*KUBECTL_APPLY, "-f", file, "-n", namespace)


def _planner_diff(bench, file, namespace):
    sample = bench.planner("diff", *_release(file, namespace), code=1)
    # Among services, two more Deployments restart for a changed ConfigMap.
    assert re.search(r"^1[02] to update", sample.output, re.MULTILINE), sample.output
    return sample


def _release(file, namespace):
    return "-f", file, "--release", "bench", "-n", namespace


def _namespace(bench, name=None):
    name, cluster = name or f"bench-{secrets.token_hex(4)}", bench.sandbox.cluster
    cluster.apply(thing("v1", "Namespace", name))
    eventually(lambda: cluster.get(Address("v1", "ServiceAccount", name, "default")))
    return name


def _objects(bench, count, edit=list):
    return _file(bench, edit(MIXES[bench.mix](count)))


def _file(bench, objects):
    file = bench.folder / f"{secrets.token_hex(4)}.yaml"
    file.write_text(to_yaml_stream(objects))
    return file


def _rendered(bench, inputs, *flags):
    """Without the warnings, which share the stream."""
    output = bench.planner("render", "-f", inputs, *flags).output
    file = bench.folder / f"{secrets.token_hex(4)}.yaml"
    file.write_text(output[output.index("apiVersion:") :])
    return file
