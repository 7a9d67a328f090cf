"""A script that waits for its input to close, then kills its process group and removes a folder.

The kernel closes the pipe however the sandbox's owner ends, SIGKILL included.
"""

import os
import shutil
import signal
import sys
import time
from pathlib import Path


def reap(folder: Path) -> None:
    sys.stdin.buffer.read()
    group = os.getpgrp()
    if os.fork():
        os.wait()
        return
    os.setsid()  # Leave the group, to outlive it.
    os.killpg(group, signal.SIGKILL)
    for _ in range(20):  # A dying server may still add a file.
        shutil.rmtree(folder, ignore_errors=True)
        if not folder.exists():
            return
        time.sleep(0.1)


if __name__ == "__main__":
    reap(Path(sys.argv[1]))
