"""The benchmarks of `diff` and `apply` on a cluster with few nodes."""

import re
from functools import partial

from planner.cluster.parallel import parallel_map
from tests.benchmarks.commands import (
    DRIVER,
    PLANNER_APPLY,
    new_namespace,
    planner_apply,
    release,
    rendered,
    write_chart,
    write_file,
)
from tests.benchmarks.inputs import MIXES, with_ten_changes
from tests.benchmarks.measure import Line
from tests.support.manifests import V1, thing
from tests.support.proxy import FaultProxy, Faults

KUBECTL_DIFF = ("diff", "--server-side", "--concurrency=8")
KUBECTL_APPLY = ("apply", "--server-side")
_DRIVER_NAMESPACE = "ibm-spectrum-scale-csi-driver"
_STRANGERS = 50_000
_UNTHROTTLED = ("--qps=10000", "--burst-limit=10000")  # By default, Helm spends its time in its own rate limiter.


def driver_diff(bench):
    _install_driver(bench)
    with FaultProxy(bench.sandbox.kubeconfig, Faults(latency=0.05)) as proxy:
        for case, flags, code in (("nothing changed", (), 0), ("an upgrade", ("--version", "2.11.1"), 1)):
            manifests, far = rendered(bench, DRIVER, *flags), {"kubeconfig": proxy.kubeconfig, "code": code}
            timed = bench.in_turns(
                partial(bench.planner, "diff", "-f", DRIVER, *flags, **far),
                partial(bench.kubectl, *KUBECTL_DIFF, "--force-conflicts", "-f", manifests, **far),
            )
            yield Line(f"`diff` of one driver at 50 ms, {case}", *timed, 0.7)


def diff(bench):
    file, changed = _objects(bench, 1000), _objects(bench, 1000, with_ten_changes)
    ours, theirs = new_namespace(bench), new_namespace(bench)
    planner_apply(bench, file, ours)
    _kubectl_apply(bench, file, theirs)

    def by_kubectl():
        sample = bench.kubectl(*KUBECTL_DIFF, "-f", changed, "-n", theirs, code=1)
        assert len(re.findall("^diff ", sample.output, re.MULTILINE)) == 10, sample.output
        return sample

    timed = bench.in_turns(partial(_planner_diff, bench, changed, ours), by_kubectl)
    yield Line("`diff` of 1,000 objects, 10 changed", *timed, 0.12)


def idle_apply(bench):
    file, ours, theirs, helms = _objects(bench, 1000), *(new_namespace(bench) for _ in range(3))
    chart = write_chart(bench, file.read_text())
    planner_apply(bench, file, ours)
    _kubectl_apply(bench, file, theirs)
    _helm_upgrade(bench, chart, helms, *_UNTHROTTLED)
    writes = []

    def by_planner():
        before = len(bench.sandbox.writes())
        sample = planner_apply(bench, file, ours)
        writes.extend(bench.sandbox.writes()[before:])
        return sample

    peers = partial(_kubectl_apply, bench, file, theirs), partial(_helm_upgrade, bench, chart, helms, *_UNTHROTTLED)
    planner, kubectl, helm = bench.in_turns(by_planner, *peers, warm_up=False)
    yield Line("`apply` of 1,000 objects, nothing changed, against kubectl", planner, kubectl, 0.17, writes=len(writes))
    yield Line("The same, against Helm with no rate limit", planner, helm, 1)


def first_apply(bench):
    file = _objects(bench, 1000)
    chart = write_chart(bench, file.read_text())
    planner, kubectl, helm = bench.in_turns(
        lambda: planner_apply(bench, file, new_namespace(bench)),
        lambda: _kubectl_apply(bench, file, new_namespace(bench)),
        lambda: _helm_upgrade(bench, chart, new_namespace(bench), *_UNTHROTTLED),
    )
    yield Line("First `apply` of 1,000 objects, against kubectl", planner, kubectl, 1)
    yield Line("The same, against Helm with no rate limit", planner, helm, 1)
    (helm,) = bench.in_turns(lambda: _helm_upgrade(bench, chart, new_namespace(bench)), runs=1, warm_up=False)
    yield Line("The same, against one run of Helm as it comes", planner, helm, 1)


def crowd(bench):
    """Half of the strangers are in the driver's own namespace. No scheduler takes the pods, so none starts."""
    with bench.on_new_sandbox() as crowded, bench.on_new_sandbox() as empty:
        for each in (crowded, empty):
            _install_driver(each)
        homes = _DRIVER_NAMESPACE, new_namespace(crowded)
        pod = {"schedulerName": "nobody", "containers": [{"name": "main", "image": V1}]}
        strangers = [
            thing("v1", kind, f"stranger-{number}", **content)
            for kind, content in (("Pod", {"spec": pod}), ("Secret", {"stringData": {"password": "x" * 40}}))
            for number in range(_STRANGERS)
        ]
        for number, manifest in enumerate(strangers):
            manifest["metadata"]["namespace"] = homes[number % 2]
        parallel_map(crowded.sandbox.cluster.create, strangers)
        upgrade = "diff", "-f", DRIVER, "--version", "2.11.1"
        timed = bench.in_turns(*(partial(each.planner, *upgrade, code=1) for each in (crowded, empty)))
    work = (
        f"`diff` of a driver's upgrade among {_STRANGERS:,} pods and {_STRANGERS:,} Secrets, against an empty cluster"
    )
    yield Line(work, *timed, 1.5, most_growth=1.5)


def scale(bench):
    sizes, homes = (10_000, 1000), {}
    files = {size: _objects(bench, size) for size in sizes}
    changed = {size: _objects(bench, size, with_ten_changes) for size in sizes}
    warm = new_namespace(bench)
    planner_apply(bench, _objects(bench, 100), warm)
    _planner_diff(bench, _objects(bench, 100, with_ten_changes), warm)

    def install(size):
        homes[size] = new_namespace(bench)
        return planner_apply(bench, files[size], homes[size])

    for work, contender in (
        ("first `apply`", install),
        ("`apply`, nothing changed", lambda size: planner_apply(bench, files[size], homes[size])),
        ("`diff`, 10 changed", lambda size: _planner_diff(bench, changed[size], homes[size])),
    ):
        timed = bench.in_turns(*(partial(contender, size) for size in sizes), warm_up=False)
        yield Line(f"10,000 objects against 1,000: {work}", *timed, 12, most_megabytes=1000, most_growth=12)


def _install_driver(bench):
    new_namespace(bench, _DRIVER_NAMESPACE)
    bench.planner(*PLANNER_APPLY, "-f", DRIVER, "--accept", "primary-fileset")


def _helm_upgrade(bench, chart, namespace, *flags):
    return bench.helm("upgrade", "--install", "--wait", "bench", chart, "-n", namespace, *flags)


def _kubectl_apply(bench, file, namespace):
    return bench.kubectl(*KUBECTL_APPLY, "-f", file, "-n", namespace)


def _planner_diff(bench, file, namespace):
    sample = bench.planner("diff", *release(file, namespace), code=1)
    # Among services, two more Deployments restart for a changed ConfigMap.
    assert re.search(r"^1[02] to update", sample.output, re.MULTILINE), sample.output
    return sample


def _objects(bench, count, edit=list):
    return write_file(bench, edit(MIXES[bench.mix](count)))
