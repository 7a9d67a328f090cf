"""The benchmarks that need no cluster."""

import re
import shutil
from dataclasses import replace
from functools import partial

import click

from tests.benchmarks import offline_inputs
from tests.benchmarks.commands import DRIVER, release, rendered, write_chart, write_file
from tests.benchmarks.measure import Line
from tests.benchmarks.oversized import OVERSIZED


def render(bench):
    manifests = rendered(bench, DRIVER).read_text()
    chart = write_chart(bench, re.sub(r"(?<=namespace: )\S+", "{{ .Release.Namespace }}", manifests))
    contenders = partial(bench.planner, "render", "-f", DRIVER), partial(bench.helm, "template", "driver", chart)
    yield Line("`render` of one driver", *bench.in_turns(*contenders, runs=bench.runs * 3), 3)


def refusals(bench):
    """One line for the slowest of them and the largest peak, which need not come from the same input."""
    file, taken = bench.folder / "oversized", {}
    for name, (make, words) in OVERSIZED.items():
        file.write_text(make())

        def refuse(words=words):
            sample = bench.planner("render", *release(file, "bench"), code=2)
            assert words in sample.output, sample.output[:3000]
            return sample

        (taken[name],) = bench.in_turns(refuse, warm_up=not taken)
    slowest = max(taken, key=lambda name: taken[name].seconds)
    worst = replace(taken[slowest], megabytes=max(sample.megabytes for sample in taken.values()))
    work = f"Refusing input past a limit: the slowest of {len(taken)} ({slowest})"
    yield Line(work, worst, most_seconds=2, most_megabytes=300)


def offline_scale(bench):
    """It writes what a CI job needs: the comment and the JSON."""
    for what, sides, size, shows in (
        ("objects", offline_inputs.objects, 1000, "{tenth:,} to update, {tenth:,} to rename"),
        ("lines of one file", offline_inputs.lines, 6000, "+   limit5 = 6"),
        ("items in each of three lists", offline_inputs.list_items, 1000, "--limit-10 11"),
    ):
        flags = "-o", "markdown", "--json-file", bench.folder / "diff.json"
        contenders = [
            partial(_offline_diff, bench, _sides(bench, sides, count), shows.format(tenth=count // 10), *flags)
            for count in (size * 10, size)
        ]
        contenders[1]()
        timed = bench.in_turns(*contenders, warm_up=False)
        yield Line(f"Offline `diff`, {size * 10:,} {what} against {size:,}", *timed, 12, most_growth=12)


def offline_dyff(bench):
    """conda-forge has no dyff, so it is taken from PATH."""
    if not (dyff := shutil.which("dyff")):
        click.echo("offline-dyff is not measured: dyff is not on PATH", err=True)
        return
    files = _sides(bench, offline_inputs.deployments, 1000)

    def by_dyff():
        sample = bench.run(dyff, "between", *files)
        assert "returned 1000 differences" in sample.output, sample.output[:3000]
        return sample

    timed = bench.in_turns(partial(_offline_diff, bench, files, "1,000 to update"), by_dyff)
    yield Line("Offline `diff` of 1,000 changed Deployments", *timed, 1)


def _offline_diff(bench, files, shows, *flags):
    sample = bench.planner("diff", "--base", files[0], *release(files[1], "bench"), *flags, code=1)
    assert shows in sample.output, sample.output[:3000]
    return sample


def _sides(bench, sides, count):
    return [write_file(bench, sides(count, is_later)) for is_later in (False, True)]
