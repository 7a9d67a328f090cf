"""Long-running programs that see nothing of the developer's environment, and end with the tests."""

import os
import shlex
import socket
import sys
import tempfile
from pathlib import Path

from planner.sandbox.processes import LOOPBACK, Processes
from tests.support.waiting import eventually

ROOT = Path(__file__).parents[2]


class Programs:
    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="programs-"))  # Short, since it holds Unix sockets.
        self._bin = self.subfolder("bin")
        self._processes = Processes(self._bin, self.folder)
        self.put_on_path("planner", "env", f"PYTHONPATH={ROOT}", sys.executable, "-P", "-m", "planner")
        self.path = f"{self._bin}{os.pathsep}{os.environ['PATH']}"
        return self

    def __exit__(self, *_):
        self._processes.close()

    def subfolder(self, name):
        (self.folder / name).mkdir(exist_ok=True)
        return self.folder / name

    def port(self):
        return self._processes.reserve_port()

    def address(self):
        return f"{LOOPBACK}:{self.port()}"

    def put_on_path(self, name, *command):
        script = self._bin / name
        script.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n')
        script.chmod(0o755)

    def start(self, name, *command, flags=None, env=None):
        self.put_on_path(name, *command)
        private = {
            "HOME": self.subfolder(f"{name}-home"),
            "TMPDIR": self.subfolder(f"{name}-tmp"),
            "KUBECONFIG": self.folder / "no-kubeconfig",
            "PATH": self.path,
        }
        self._processes.start(name, flags or {}, {key: str(value) for key, value in (private | (env or {})).items()})

    def stop(self, name):
        self._processes.kill(name)

    def wait_for(self, predicate, timeout=180):
        """As `eventually`, but it fails at once, with the log, if a program has ended."""
        __tracebackhide__ = True
        return eventually(lambda: self._processes.check() or predicate(), timeout)

    def wait_until_listening(self, address):
        def listens():
            host, _, port = address.partition(":")
            with socket.socket() as probe:
                return probe.connect_ex((host, int(port))) == 0

        self.wait_for(listens)

    def log(self, name):
        return (self.folder / f"{name}.log").read_text(errors="replace")

    def logs(self):
        return {log.stem: self._processes.tail(log.stem) for log in sorted(self.folder.glob("*.log"))}
