"""Finds a sandbox's server processes and their sockets in /proc."""

import socket
from contextlib import suppress
from pathlib import Path

_LISTENING = "0A"


def _target(link):
    with suppress(OSError):  # The process has ended, or is somebody else's.
        return str(link.readlink())
    return ""


def processes_in(folder):
    """Returns the /proc folders of the processes whose working directory is this folder, even if it was removed."""
    processes = (entry for entry in Path("/proc").iterdir() if entry.name.isdigit())
    return [process for process in processes if _target(process / "cwd").startswith(str(folder))]


def listening_addresses(processes):
    theirs = {_target(descriptor) for process in processes for descriptor in (process / "fd").iterdir()}
    rows = [line.split() for table in Path("/proc/net").glob("tcp*") for line in table.read_text().splitlines()[1:]]
    found = [row[1].partition(":")[0] for row in rows if row[3] == _LISTENING and f"socket:[{row[9]}]" in theirs]
    return {socket.inet_ntoa(bytes.fromhex(text)[::-1]) if len(text) == 8 else text for text in found}
