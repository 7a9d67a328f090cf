"""Runs a command, and prints its exit code, seconds, CPU seconds and peak memory in KiB.

Linux counts a parent's memory towards its child's peak, so the parent must be as small as this one: about 8 MB.
"""

import os
import sys
import time

output, *command = sys.argv[1:]
redirect = [(os.POSIX_SPAWN_OPEN, 1, output, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), (os.POSIX_SPAWN_DUP2, 1, 2)]
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(command[0], command, os.environ, file_actions=redirect), 0)
seconds = time.perf_counter() - started
print(os.waitstatus_to_exitcode(status), seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
