"""`make bench`: prints a Markdown table. docs/reference/benchmarks.md explains it."""

import os
import platform
import re
import tempfile
from pathlib import Path
from statistics import median

import click

from planner.sandbox.sandbox import Sandbox
from tests.benchmarks import objects, offline, rollouts
from tests.benchmarks.inputs import MIXES
from tests.benchmarks.measure import Bench

# The largest load on the shared sandbox comes last.
ROWS = {
    row.__name__.replace("_", "-"): row
    for row in (
        *(offline.render, offline.refusals, offline.offline_scale, offline.offline_dyff),
        *(rollouts.rollout, rollouts.controller),
        *(objects.crowd, objects.driver_diff, objects.diff, objects.idle_apply, objects.first_apply, objects.scale),
    )
}
_COLUMNS = ("Work", "planner", "Its CPU", "Peer", "Ratio", "Peak memory (peer's)", "Target", "Holds")


@click.command()
@click.argument("rows", nargs=-1, type=click.Choice(list(ROWS)))
@click.option("--runs", type=click.IntRange(1), default=3, show_default=True, help="Timed runs of each command.")
@click.option("--mix", type=click.Choice(list(MIXES)), default="services", show_default=True, help="The objects.")
def main(rows, runs, mix):
    """Time planner beside kubectl, Helm and dyff: the named rows, or all. Exits 1 if a target is missed."""
    load, all_hold = os.getloadavg()[0], True
    with tempfile.TemporaryDirectory(prefix="planner-bench-") as folder, Sandbox() as sandbox:
        bench = Bench(sandbox, Path(folder), runs, mix)
        click.echo(f"{_setting(bench)}\n\n| {' | '.join(_COLUMNS)} |\n{'|---' * len(_COLUMNS)}|")
        for line in (line for name, row in ROWS.items() if name in rows or not rows for line in row(bench)):
            targets = _targets(line)
            all_hold &= all(targets.values())
            click.echo(f"| {' | '.join(_cells(line, targets))} |")
    busy = bench.busy_at_starts or [0]
    click.echo(f"\nLoad average at the start: {load:.2f}.", nl=False)
    click.echo(f" CPU in use just before a timed run: median {median(busy):.0%}, at most {max(busy):.0%}.")
    raise SystemExit(0 if all_hold else 1)


def _targets(line):
    ours, peer = line.ours, line.peer
    targets = {f"{line.most_times} times": ours.seconds <= line.most_times * peer.seconds} if line.most_times else {}
    if line.most_cpu:
        targets[f"{line.most_cpu} times the CPU"] = ours.cpu <= line.most_cpu * peer.cpu
    if line.most_seconds:
        targets[f"{line.most_seconds} s"] = ours.seconds <= line.most_seconds
    if line.most_growth:
        targets[f"{line.most_growth} times the memory"] = ours.megabytes <= line.most_growth * peer.megabytes
    if line.most_megabytes:
        targets[f"{line.most_megabytes:,} MB"] = ours.megabytes < line.most_megabytes
    if line.writes is not None:
        targets["no write"] = line.writes == 0
    return targets


def _cells(line, targets):
    ours, peer = line.ours, line.peer
    missed = [target for target, holds in targets.items() if not holds]
    return (
        line.work,
        _seconds(ours.seconds),
        _seconds(ours.cpu),
        *((_seconds(peer.seconds), f"{ours.seconds / peer.seconds:.2f}") if peer else ("", "")),
        f"{ours.megabytes:.0f} MB" + (f" ({peer.megabytes:.0f})" if peer else ""),
        ", ".join(targets),
        f"**no**: {', '.join(missed)}" if missed else "yes",
    )


def _seconds(seconds):
    return f"{seconds:.{3 if seconds < 0.1 else 2}f} s"


def _setting(bench):
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    kubectl = re.search(r"v[\d.]+", bench.kubectl("version", "--client").output)[0]
    helm = re.search(r"v[\d.]+", bench.helm("version", "--short").output)[0]
    return (
        f"{len(os.sched_getaffinity(0))} cores of {processor[1] if processor else platform.machine()}, "
        f"{memory:.0f} GiB. Python {platform.python_version()}, "
        f"Kubernetes {bench.sandbox.cluster.version()['gitVersion']}, kubectl {kubectl}, Helm {helm}. "
        f"Mix: {bench.mix}. Medians of {bench.runs}."
    )


main()
