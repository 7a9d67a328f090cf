import socket
import subprocess
import sys
from pathlib import Path

import pytest

from planner.errors import PlannerError
from planner.sandbox.processes import Processes
from tests.sandbox.procfs import processes_in
from tests.support.waiting import eventually

OWNER = """
import sys
from pathlib import Path
from planner.sandbox.processes import Processes
processes = Processes(Path(sys.argv[1]), Path(sys.argv[2]))
processes.start("server", {})
print("started", flush=True)
sys.stdin.read()
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "state").mkdir()
    return tmp_path / "state"


def write_server(folder: Path, script):
    (folder / "server").write_text(f"#!/bin/sh\n{script}\n")
    (folder / "server").chmod(0o755)


def test_nothing_outlives_an_owner_that_is_killed(tmp_path, folder):
    write_server(tmp_path, "trap '' TERM; exec sleep 600")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", OWNER, tmp_path, folder], **pipes) as owner:
        assert owner.stdout.readline() == b"started\n"
        assert processes_in(folder)
        owner.kill()
    eventually(lambda: not processes_in(folder) and not folder.exists())


def test_a_server_that_exits_is_reported_with_the_end_of_its_log(tmp_path, folder):
    write_server(tmp_path, 'echo "unknown flag $1"; exit 3')
    processes = Processes(tmp_path, folder)
    processes.start("server", {"colour": "red"})
    with pytest.raises(PlannerError, match="server exited with 3:\nunknown flag --colour=red"):
        eventually(processes.check)
    processes.close()


def test_a_reserved_port_stays_bound_yet_a_server_can_listen_on_it(tmp_path, folder):
    processes = Processes(tmp_path, folder)
    address = ("127.0.0.1", processes.reserve_port())
    socket.create_server(address).close()
    with socket.socket() as other, pytest.raises(OSError, match="in use"):
        other.bind(address)
    processes.close()
