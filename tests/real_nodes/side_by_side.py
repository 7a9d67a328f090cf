"""The same upgrades by Helm and by planner, on real nodes. It prints the tables of docs/reference/benchmarks.md."""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import click

from planner.cluster.connect import connect
from planner.documents.write import to_yaml_stream
from planner.errors import PlannerError
from tests.real_nodes import enter, launch, manifests
from tests.real_nodes.images import FAULTS
from tests.real_nodes.site import PATIENCE, Site
from tests.support.manifests import config_map
from tests.support.namespaces import temporary_namespace
from tests.support.tools import Tools
from tests.support.waiting import eventually

_RELEASE = "disk"
# Both tools' defaults are minutes long, which would only make a stall take longer to report.
_TIMEOUT, _GRACE = "150s", "30s"


def by_helm(objects, namespace, folder):
    (folder / "templates").mkdir(exist_ok=True)
    (folder / "Chart.yaml").write_text(f"apiVersion: v2\nname: {_RELEASE}\nversion: 1.0.0\n")
    (folder / "templates/driver.yaml").write_text(to_yaml_stream(objects))
    flags = ("--install", "--wait", "--rollback-on-failure", f"--timeout={_TIMEOUT}")
    return ["helm", "upgrade", _RELEASE, folder, "-n", namespace, *flags]


def by_planner(objects, namespace, folder):
    (folder / "driver.yaml").write_text(to_yaml_stream(objects))
    flags = ("--yes", f"--timeout={_TIMEOUT}", f"--grace={_GRACE}")
    return ["planner", "apply", "-f", folder / "driver.yaml", "--release", _RELEASE, "-n", namespace, *flags]


@contextlib.contextmanager
def installed(cluster, tool):
    """Yields a driver at v1 with a writer on each node, and a function that upgrades it."""
    with temporary_namespace(cluster) as namespace, tempfile.TemporaryDirectory() as folder:
        site = Site(cluster, namespace)

        def upgrade(tag, *more, check=False):
            """Returns the exit code and the seconds."""
            command = tool([*manifests.driver(namespace, tag), *more], namespace, Path(folder))
            began = time.monotonic()
            done = subprocess.run(command, capture_output=True, text=True)
            if check and done.returncode:
                raise click.ClickException(f"a good upgrade failed:\n{done.stdout}{done.stderr}")
            return done.returncode, time.monotonic() - began

        try:
            upgrade("v1", check=True)
            site.start_writers()
            yield site, upgrade
        finally:
            site.tear_down(manifests.driver(namespace))


def bad_upgrade(cluster, tool, fault):
    """Returns the cells: nodes reached, nodes left on the bad version, and exit code."""
    with installed(cluster, tool) as (site, upgrade):
        with site.observe() as observer:
            code, _ = upgrade(fault)
        left = sum(pod["spec"]["containers"][0]["image"].endswith(fault) for pod in site.plugins())
        return [len(observer.restarts), left, code]


def good_upgrades(cluster, runs):
    """Returns the seconds of each run, by the value of `volumeCheck`. The two take turns."""
    seconds = {"auto": [], "off": []}
    with installed(cluster, by_planner) as (site, upgrade):
        for run in range(runs):
            for tag, setting in zip(("v2", "v1"), sorted(seconds, reverse=run % 2 == 1), strict=True):
                policy = config_map(f"{_RELEASE}-planner", volumeCheck=setting)
                seconds[setting].append(upgrade(tag, policy, check=True)[1])
                eventually(lambda: not site.leftovers(), PATIENCE)
    return seconds


def report(faults, runs):
    cluster = connect()
    if faults:
        click.echo("| Plugin | Tool | Nodes reached | Left on it | Exit code |\n|---|---|---|---|---|")
    for fault in faults:
        for name, tool in (("Helm", by_helm), ("planner", by_planner)):
            click.echo(f"| `{fault}` | {name} | {' | '.join(map(str, bad_upgrade(cluster, tool, fault)))} |")
    if runs:
        seconds = good_upgrades(cluster, runs)
        click.echo("\n| `volumeCheck` | Median | Runs |\n|---|---|---|")
        for setting, times in seconds.items():
            click.echo(f"| `{setting}` | {median(times):.1f} s | {', '.join(f'{each:.1f}' for each in times)} |")
        click.echo(f"\nThe volume check adds {median(seconds['auto']) - median(seconds['off']):.1f} s.")
    click.echo(f"\nLoad average over the last five minutes: {os.getloadavg()[1]:.1f}.")


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice([*FAULTS, "good"]))
@click.option("--runs", type=click.IntRange(1), default=3, show_default=True, help="Good upgrades of each kind.")
def main(parts, runs):
    if enter.entered_cluster():
        parts = parts or (*FAULTS, "good")
        report([part for part in parts if part != "good"], runs if "good" in parts else 0)
        return
    if reason := launch.why_unavailable():
        raise PlannerError(reason)
    programs = [Tools().helm.parent, Path(sys.executable).parent]
    with launch.temporary_cluster() as state:
        again = [sys.executable, "-m", __spec__.name, *sys.argv[1:]]
        sys.exit(enter.run_in_network(state, again, programs=programs).returncode)


if __name__ == "__main__":
    try:
        main()
    except PlannerError as error:
        sys.exit(str(error))
