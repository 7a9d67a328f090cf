"""The commands and files that several benchmarks share."""

import secrets
from pathlib import Path

from planner.documents.write import to_yaml_stream
from planner.kube.objects import Address
from tests.support.manifests import thing
from tests.support.waiting import eventually

DRIVER = Path(__file__).parents[2] / "templates/ibm-spectrum-scale/examples"
PLANNER_APPLY = ("apply", "--yes", "--soak", "0s")


def planner_apply(bench, file, namespace):
    return bench.planner(*PLANNER_APPLY, *release(file, namespace))


def release(file, namespace):
    return "-f", file, "--release", "bench", "-n", namespace


def new_namespace(bench, name=None):
    name, cluster = name or f"bench-{secrets.token_hex(4)}", bench.sandbox.cluster
    cluster.apply(thing("v1", "Namespace", name))
    eventually(lambda: cluster.get(Address("v1", "ServiceAccount", name, "default")))
    return name


def write_file(bench, objects):
    file = bench.folder / f"{secrets.token_hex(4)}.yaml"
    file.write_text(to_yaml_stream(objects))
    return file


def rendered(bench, inputs, *flags):
    """Without the warnings, which share the stream."""
    output = bench.planner("render", "-f", inputs, *flags).output
    file = bench.folder / f"{secrets.token_hex(4)}.yaml"
    file.write_text(output[output.index("apiVersion:") :])
    return file


def write_chart(bench, templates):
    chart = bench.folder / secrets.token_hex(4)
    (chart / "templates").mkdir(parents=True)
    (chart / "Chart.yaml").write_text("apiVersion: v2\nname: bench\nversion: 1.0.0\n")
    (chart / "templates/all.yaml").write_text(templates)
    return chart
