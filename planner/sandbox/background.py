"""Starts and stops the sandbox of `planner sandbox up`. Run with `python -m`, this module is its process."""

import json
import os
import signal
import struct
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from planner.errors import PlannerError
from planner.sandbox.programs import control_plane_programs, require_support

_FLOCK = struct.Struct("hhqqi4x")  # C's `struct flock`: type, whence, start, length, pid.
_STOP_SECONDS = 30


def start(nodes: int, kubernetes: str, node_labels: Mapping[str, str]) -> Path:
    """Starts the sandbox in a new process, and returns its kubeconfig once it is ready."""
    control_plane_programs(kubernetes)  # Downloaded in this process, where the user sees the progress.
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, json.dumps([nodes, kubernetes, node_labels])],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    )
    assert process.stdout
    try:
        with process.stdout:
            said = process.stdout.read().strip()
    except KeyboardInterrupt:
        process.kill()
        raise
    last_line = said.rpartition("\n")[2]
    if not last_line.startswith("ready "):
        process.wait()
        raise PlannerError(said or "the sandbox ended before it was ready")
    return Path(last_line.removeprefix("ready "))


def stop() -> bool:
    """Stops the sandbox, and returns whether one was running."""
    require_support()
    owner = _owner()
    if owner is None:
        return False
    for ending in (signal.SIGTERM, signal.SIGKILL):
        with suppress(ProcessLookupError):
            os.kill(owner, ending)
        deadline = time.monotonic() + _STOP_SECONDS
        while time.monotonic() < deadline:
            if _owner() != owner:
                return True
            time.sleep(0.05)
    raise PlannerError(f"the sandbox's process {owner} does not end")


def _lock_file() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "planner" / "sandbox.lock"


def _owner() -> int | None:
    """Returns the pid that has the lock file locked. The kernel is asked, because a stored pid may have been reused."""
    import fcntl

    if not _lock_file().exists():
        return None
    with _lock_file().open("rb") as lock:
        question = _FLOCK.pack(fcntl.F_WRLCK, os.SEEK_SET, 0, 0, 0)
        lock_type, _, _, _, pid = _FLOCK.unpack(fcntl.fcntl(lock, fcntl.F_GETLK, question))
    if lock_type == fcntl.F_UNLCK:
        return None
    if pid <= 0:
        raise PlannerError("the sandbox runs in another container", remedy="run `planner sandbox down` there")
    return int(pid)


def _take_lock() -> None:
    """Locks the lock file until this process ends, so that only one sandbox runs in the background."""
    import fcntl

    try:
        _lock_file().parent.mkdir(parents=True, exist_ok=True)
        fcntl.lockf(os.open(_lock_file(), os.O_WRONLY | os.O_CREAT, 0o600), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError as error:
        raise PlannerError("a sandbox is already running", remedy="stop it with `planner sandbox down`") from error
    except OSError as error:
        remedy = "set XDG_STATE_HOME to a writable folder"
        raise PlannerError(f"cannot lock {_lock_file()}: {error.strerror}", remedy=remedy) from error


def _serve(nodes: int, kubernetes: str, node_labels: dict[str, str]) -> None:
    from planner.sandbox.sandbox import DEFAULT_NODE_LABELS, Sandbox

    signal.signal(signal.SIGTERM, lambda *_: sys.exit("the sandbox was stopped"))
    _take_lock()
    with Sandbox(nodes, kubernetes=kubernetes, node_labels=DEFAULT_NODE_LABELS | node_labels) as sandbox:
        print(f"ready {sandbox.kubeconfig}", flush=True)
        # `start` reads our output until the pipe closes, so further output goes to a file.
        with (sandbox.folder / "simulator.log").open("w") as log:
            os.dup2(log.fileno(), sys.stdout.fileno())
            os.dup2(log.fileno(), sys.stderr.fileno())
        while True:
            time.sleep(0.5)  # An endless sleep would miss a signal that is delivered to another thread.


if __name__ == "__main__":
    try:
        _serve(*json.loads(sys.argv[1]))
    except PlannerError as failure:
        sys.exit(str(failure))
