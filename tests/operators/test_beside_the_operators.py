"""Planner beside Dell's and IBM's real operators. docs/contributing.md says how to run this, and what it has shown."""

from collections import Counter
from contextlib import ExitStack

import pytest

from planner.errors import InputError
from planner.kube.objects import Address, Ref, uid_of
from tests.operators import dell_cases, ibm_cases
from tests.operators.bench import Bench
from tests.operators.departures import explained_by
from tests.operators.differences import differences
from tests.operators.vendors import Dell, Ibm
from tests.render.helpers import NAME, NAMESPACE, config_map, manifest, rendered
from tests.support.app import App
from tests.support.ibm_gui import run_job
from tests.support.manifests import owned_by
from tests.support.observer import is_up
from tests.support.programs import Programs
from tests.support.stories import no_writes, templates
from tests.support.waiting import eventually

NO_SUCH_UNITY = "samples/ocp/1.11.2/storage_csm_unity_v2160.yaml"  # It asks for v2.16.2, which Unity never had.
OLD_PROXY = "samples/ocp/1.8.1/storage_csm_powermax_v2130.yaml"  # Its proxy is older than its driver.


@pytest.fixture
def checkout(pytestconfig):
    def of(vendor, tag):
        if not (given := pytestconfig.getoption("--operators")):
            pytest.skip(
                "the vendors' operators are not ours to ship: give --operators=DIR, as docs/contributing.md says"
            )
        folder = given.resolve() / vendor.name / tag
        return folder if (folder / "manager").exists() else pytest.skip(f"--operators has no {vendor.name}/{tag}")

    return of


@pytest.fixture
def bench_for(checkout, new_sandbox):
    with ExitStack() as stack:

        def start(vendor, tag, nodes=0):
            return Bench(vendor(checkout(vendor, tag)), new_sandbox(nodes), stack.enter_context(Programs()))

        yield start


class Verdicts:
    def __init__(self, bench):
        self.bench, self.counts, self.unexplained = bench, Counter(), []

    def judge(self, case):
        found = differences(*self.bench.both(case))
        names = [explained_by(case, self.bench.vendor.tag, each) for each in found]
        self.unexplained += [f"{case.name}: {each}" for each, name in zip(found, names, strict=True) if not name]
        self.counts.update(["resources", *(set(filter(None, names)) if found else ["equal"])])

    def conclude(self):
        print(self.bench.vendor.name, self.bench.vendor.tag, dict(self.counts))
        assert self.counts["resources"]
        assert not self.unexplained, "\n".join(self.unexplained)


@pytest.mark.parametrize("tag", ["v1.12.1", "v1.9.1"])
def test_dells_samples(checkout, bench_for, tag):
    samples = dell_cases.samples(checkout(Dell, "v1.12.1"))
    assert len(samples) == 79
    verdicts = Verdicts(bench_for(Dell, tag))
    for case in samples:
        if case.name not in (NO_SUCH_UNITY, OLD_PROXY) and dell_cases.judge_of(case) == tag:
            verdicts.judge(case)
    verdicts.conclude()


def test_the_operator_too_refuses_the_sample_that_planner_does(checkout, bench_for):
    (case,) = (each for each in dell_cases.samples(checkout(Dell, "v1.12.1")) if each.name == NO_SUCH_UNITY)
    with pytest.raises(InputError, match=r"no Unity v2\.16\.2"):
        case.request()
    bench = bench_for(Dell, "v1.12.1")
    for each in (manifest("v1", "Namespace", case.namespace), *case.given):
        bench.cluster.create(each)
    with pytest.raises(AssertionError, match=r"cannot install it.*v2\.16\.2"), bench.operator_for(case):
        pass


@pytest.mark.parametrize("tag", ["v1.8.1", "v1.9.1"])
def test_no_operator_can_install_the_sample_with_an_old_proxy(checkout, bench_for, tag):
    (case,) = (each for each in dell_cases.samples(checkout(Dell, "v1.12.1")) if each.name == OLD_PROXY)
    bench = bench_for(Dell, tag)
    bench.prepare(case)
    assert bench.with_defaults(bench.rendered(case), case)
    with pytest.raises(AssertionError, match=r"cannot install it.*duplicate entries"), bench.operator_for(case):
        pass


@pytest.mark.parametrize("tag", dell_cases.COUNTS)
def test_random_resources_for_dell(bench_for, tag):
    verdicts = Verdicts(bench_for(Dell, tag))
    for case in dell_cases.random_cases(tag):
        verdicts.judge(case)
    verdicts.conclude()


@pytest.mark.parametrize("tag", ibm_cases.COUNTS)
def test_random_resources_for_ibm(bench_for, tag, tmp_path):
    verdicts = Verdicts(bench_for(Ibm, tag))
    for seed in range(ibm_cases.COUNTS[tag]):
        with ibm_cases.site(tmp_path, is_remote=ibm_cases.is_remote(seed)) as at:
            verdicts.judge(ibm_cases.random_case(tag, seed, at))
    verdicts.conclude()


@pytest.mark.parametrize("tag", ["v2.9.0", "v2.14.3"])
def test_the_filesets_job_makes_the_operators_changes(bench_for, tag, tmp_path):
    bench, with_job = bench_for(Ibm, tag), config_map(f"{NAME}-planner", NAMESPACE, createPrimaryFileset="true")
    for is_remote, primary in [(False, {}), (False, {"primaryFset": "mine", "inodeLimit": "2048"}), (True, {})]:
        with ibm_cases.site(tmp_path, is_remote=is_remote) as theirs:
            bench.both(ibm_cases.plain_case(tag, theirs, **primary))
        with ibm_cases.site(tmp_path, is_remote=is_remote) as ours:
            case = ibm_cases.plain_case(tag, ours, **primary)
            for _ in range(2):
                done = run_job(rendered(case.resource, *case.given, with_job, version=tag), tmp_path)
                assert done.returncode == 0, done.stderr
                # 2.9.0 does not look whether a fileset that it has just made is linked. The mock's is not.
                made = [each for each in ours.storage.changes if tag != "v2.9.0" or not each[1].endswith("/link")]
                assert made == theirs.storage.changes != []


def take_over(bench, case, planner, tmp_path):
    """Lets the operator install, stops it, adopts, and deletes its resource."""
    cluster, namespace = bench.cluster, case.namespace
    app = App(planner, bench.sandbox.kubeconfig, cluster, namespace, tmp_path, case.resource["metadata"]["name"])

    def settled_pods():
        workloads = [each for kind in ("DaemonSet", "Deployment") for each in cluster.list("apps/v1", kind, namespace)]
        wanted = sum(
            each["status"].get("desiredNumberScheduled") or each["spec"].get("replicas", 99) for each in workloads
        )
        pods = cluster.list("v1", "Pod", namespace)
        return len(pods) == wanted and all(map(is_up, pods)) and set(map(uid_of, pods))

    bench.prepare(case)
    with bench.operator_for(case):
        eventually(settled_pods)
    pods, before, objects = eventually(settled_pods), templates(cluster, namespace), bench.written()
    flags = ("--version", case.version) if case.version else ()
    app.install([case.resource], "--accept", "adopt:*", *flags)

    # Once the collector has taken the bait, it has dealt with the resource's deletion.
    resource = cluster.get(Address.of(case.resource))
    bait = cluster.create(owned_by(resource, manifest("v1", "ConfigMap", "bait", namespace)))
    cluster.delete(Address.of(resource), uid=uid_of(resource), propagation="Foreground")
    eventually(lambda: not cluster.get(Address.of(resource)) and not cluster.get(Address.of(bait)))
    left = {uid_of(live) for each in objects if (live := cluster.get(Address.of(each)))}
    assert [Ref.of(each) for each in objects if uid_of(each) not in left] == []
    assert (settled_pods(), templates(cluster, namespace)) == (pods, before)
    with no_writes(bench.sandbox):
        assert app.diff([case.resource], *flags).code == 0


@pytest.mark.parametrize("driver", ["powerscale", "powerflex", "powerstore", "powermax", "unity"])
def test_taking_over_from_dell(checkout, bench_for, driver, planner, tmp_path):
    samples = dell_cases.samples(checkout(Dell, "v1.12.1"))
    case = max((each for each in samples if f"v2.17.0/storage_csm_{driver}_" in each.name), key=lambda each: each.name)
    take_over(bench_for(Dell, "v1.12.1", 2), case, planner, tmp_path)


@pytest.mark.parametrize("tag", ["v2.14.3", "v3.0.0"])
def test_taking_over_from_ibm(bench_for, tag, planner, tmp_path):
    with ibm_cases.site(tmp_path, is_remote=False) as at:
        take_over(bench_for(Ibm, tag, 2), ibm_cases.plain_case(tag, at), planner, tmp_path)
