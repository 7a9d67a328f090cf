"""Runs the real `planner` command as a subprocess."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass


@dataclass(frozen=True)
class Result:
    code: int
    out: str
    err: str

    def json(self):
        return json.loads(self.out)

    def events(self):
        return [json.loads(line) for line in self.out.splitlines()]


class Running(subprocess.Popen):
    def finish(self, stdin=None, timeout=300):
        """Waits for the end. The result holds the output that has not been read yet."""
        try:
            out, err = self.communicate(stdin.encode() if isinstance(stdin, str) else stdin, timeout)
        except subprocess.TimeoutExpired:
            self.kill()
            out, err = self.communicate()
            raise AssertionError(f"{self.args} still ran after {timeout} s:\n{out.decode()}\n{err.decode()}") from None
        return Result(self.returncode, out.decode(), err.decode())

    def events(self):
        """The events of `-o json`, as they come."""
        return map(json.loads, self.stdout)


class Planner:
    """It sees a cluster only if given a kubeconfig. In `env`, None unsets a variable."""

    def __init__(self):
        self._started = []

    def __call__(self, *arguments, stdin=None, timeout=300, **options):
        return self.start(*arguments, **options).finish(stdin, timeout)

    def start(self, *arguments, kubeconfig=None, env=None, cwd=None):
        variables = {**os.environ, "PLANNER_TRACEBACK": "1", **(env or {})}
        if kubeconfig:
            variables["KUBECONFIG"] = kubeconfig
        process = Running(
            [sys.executable, "-P", "-m", "planner", *map(str, arguments)],
            bufsize=0,  # So that `finish` loses nothing that `events` had read ahead.
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env={name: str(value) for name, value in variables.items() if value is not None},
            cwd=cwd,
        )
        self._started.append(process)
        return process

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._started:
            with process:
                process.kill()
