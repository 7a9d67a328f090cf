"""Child processes, their ports and their folder, none of which outlive this process."""

import os
import shutil
import socket
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from planner.errors import PlannerError
from planner.sandbox import reaper

LOOPBACK = "127.0.0.1"


class Processes:
    def __init__(self, programs: Path, folder: Path) -> None:
        self._programs = programs
        self._folder = folder
        self._running: dict[str, subprocess.Popen[bytes]] = {}
        self._reservations: list[socket.socket] = []
        self._reaper = subprocess.Popen(
            [sys.executable, "-I", "-S", reaper.__file__, folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            process_group=0,
        )

    def reserve_port(self) -> int:
        """Returns a free port that no other process is given, even while its server restarts.

        The port is bound but not listened on. The kernel then never assigns it, yet lets our server listen on it.
        """
        reservation = socket.socket()
        reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reservation.bind((LOOPBACK, 0))
        self._reservations.append(reservation)
        return int(reservation.getsockname()[1])

    def start(self, program: str, flags: Mapping[str, object], env: Mapping[str, str] | None = None) -> None:
        with self._log(program).open("ab") as log:
            self._running[program] = subprocess.Popen(
                [self._programs / program, *(f"--{flag}={value}" for flag, value in flags.items())],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self._folder,
                # The user's proxies and credentials are not passed on. GOGC is, since it trades memory for speed.
                env={"HOME": str(self._folder), "GOGC": os.environ.get("GOGC", "100"), **(env or {})},
                process_group=self._reaper.pid,
            )

    def kill(self, program: str) -> None:
        process = self._running.pop(program)
        process.kill()
        process.wait()

    def check(self) -> None:
        """Raises if a program has ended by itself."""
        for program, process in list(self._running.items()):
            if process.poll() is not None:
                raise PlannerError(f"the sandbox's {program} exited with {process.returncode}:\n{self.tail(program)}")

    def tail(self, program: str) -> str:
        return "\n".join(self._log(program).read_text(errors="replace").splitlines()[-10:])

    def close(self) -> None:
        for program in reversed(list(self._running)):
            self.kill(program)
        self._reaper.kill()
        self._reaper.communicate()
        for reservation in self._reservations:
            reservation.close()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _log(self, program: str) -> Path:
        return self._folder / f"{program}.log"
