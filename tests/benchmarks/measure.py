"""Times real commands, turn by turn, on a machine that has come to rest."""

import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import median

from planner.sandbox.sandbox import Sandbox
from tests.support.tools import Tools

_LAUNCH = Path(__file__).with_name("launch.py")
_AT_REST = 0.15  # The share of all cores that may be busy when a run starts.
_LONGEST_REST = 15


@dataclass(frozen=True)
class Sample:
    seconds: float
    cpu: float
    megabytes: float
    output: str = ""


@dataclass(frozen=True)
class Line:
    """A line of the table, with its targets. A benchmark yields these, or fails if a command did not do its work."""

    work: str
    ours: Sample
    peer: Sample | None = None
    most_times: float | None = None
    most_cpu: float | None = None  # Against the peer's.
    most_growth: float | None = None  # Of memory, against the peer's.
    most_seconds: float | None = None
    most_megabytes: float | None = None
    writes: int | None = None  # Counted where there must be none.


@dataclass(frozen=True)
class Bench:
    sandbox: Sandbox
    folder: Path
    runs: int
    mix: str
    busy_at_starts: list[float] = field(default_factory=list)

    @contextmanager
    def on_new_sandbox(self, **options):
        with Sandbox(**options) as sandbox:
            yield replace(self, sandbox=sandbox)

    def planner(self, *arguments, **options):
        return self.run(Path(sys.executable).with_name("planner"), *arguments, **options)

    def kubectl(self, *arguments, **options):
        return self.run(Tools().kubectl, *arguments, **options)

    def helm(self, *arguments, **options):
        return self.run(Tools().helm, *arguments, **options)

    def run(self, *command, code=0, kubeconfig=None):
        output = self.folder / "output"
        launcher = [sys.executable, "-I", "-S", _LAUNCH, output, *command]
        said = subprocess.check_output(launcher, env=self._variables(kubeconfig), stdin=subprocess.DEVNULL)
        ended_with, seconds, cpu, kibibytes = map(float, said.split())
        text = output.read_text()
        assert ended_with == code, f"{' '.join(map(str, command))} exited with {ended_with:.0f}:\n{text[-3000:]}"
        return Sample(seconds, cpu, kibibytes * 1024 / 1e6, text)

    @contextmanager
    def running(self, *arguments, kubeconfig):
        """Keeps a planner command running, and yields a function that gives its CPU time and peak memory so far."""
        command = [Path(sys.executable).with_name("planner"), *arguments]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(command, env=self._variables(kubeconfig), **quiet) as process:

            def usage():
                folder = Path(f"/proc/{process.pid}")
                ticks = sum(map(int, (folder / "stat").read_text().rpartition(")")[2].split()[11:13]))
                kibibytes = int(re.search(r"VmHWM:\s*(\d+)", (folder / "status").read_text())[1])
                return Sample(0, ticks / os.sysconf("SC_CLK_TCK"), kibibytes * 1024 / 1e6)

            try:
                yield usage
            finally:
                process.terminate()

    def _variables(self, kubeconfig):
        """Python's bytecode and kubectl's discovery are cached in the folder, as they would be on a user's machine."""
        return {
            "PATH": os.environ["PATH"],
            "LANG": "C.UTF-8",
            "HOME": self.folder,
            "PYTHONPYCACHEPREFIX": self.folder / "bytecode",
            "KUBECONFIG": kubeconfig or self.sandbox.kubeconfig,
        }

    def in_turns(self, *contenders, runs=None, warm_up=True):
        """Each contender's median time and highest peak. Who goes first alternates."""
        for contender in contenders if warm_up else ():
            contender()
        samples = {contender: [] for contender in contenders}
        for turn in range(runs or self.runs):
            for contender in reversed(contenders) if turn % 2 else contenders:
                self.busy_at_starts.append(_rest())
                samples[contender].append(contender())
        return [_summary(taken) for taken in samples.values()]


def _summary(samples):
    return Sample(median(s.seconds for s in samples), median(s.cpu for s in samples), max(s.megabytes for s in samples))


def _rest():
    """Lets the controllers finish what the last run gave them to do. Returns how busy the machine still is."""
    deadline = time.monotonic() + _LONGEST_REST
    while (busy := _busy_share()) > _AT_REST and time.monotonic() < deadline:
        pass
    return busy


def _busy_share():
    def ticks():
        counts = [int(word) for word in Path("/proc/stat").read_text().split()[1:9]]
        return sum(counts), counts[3] + counts[4]

    total, idle = ticks()
    time.sleep(0.2)
    total_after, idle_after = ticks()
    return 1 - (idle_after - idle) / max(total_after - total, 1)
