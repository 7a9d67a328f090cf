"""Runs the templates and schemas of a user's bundle in a worker process with limited time and memory.

Jinja's sandbox keeps a template from files and code, but not from a loop that never ends or a text that doubles; a
schema's pattern can take years too. Only the operating system can bound those.
"""

import atexit
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

from planner.documents.limits import MIB, input_error
from planner.errors import InputError, Location, PlannerError

T = TypeVar("T")

CPU_SECONDS = 1.2
MEMORY_BYTES = 256 * MIB
LIMITS = f"a bundle may use {CPU_SECONDS} s of processor time and {MEMORY_BYTES // MIB} MiB for each step"

_LAST_RESORT_SECONDS = 120  # By the wall clock, for systems that cannot limit processor time.
_ONE_AT_A_TIME = threading.Lock()


class OutOfTimeError(Exception):
    """Raised inside whatever the worker is doing, so that the error can name the template's line."""


def run_in_worker(source: str, function: Callable[..., T], *arguments: object) -> T:
    """Returns `function(*arguments)`, called in the worker. All must pickle. An error at a limit names `source`."""
    with _ONE_AT_A_TIME:
        worker = _worker()
        assert worker.stdin
        assert worker.stdout
        deadline = threading.Timer(_LAST_RESORT_SECONDS, worker.kill)
        deadline.start()
        try:
            worker.stdin.write(pickle.dumps((function, arguments)))
            worker.stdin.flush()
            outcome, value = pickle.load(worker.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            _stop(worker)
            outcome, value = "exhausted", None
        except BaseException:
            _stop(worker)  # Otherwise its late answer would be read as the answer to the next call.
            raise
        finally:
            deadline.cancel()
    if outcome == "exhausted":
        raise input_error(Location(source), "this needs too much time or memory", f"do less: {LIMITS}")
    if outcome == "problems":
        raise InputError(value)
    if outcome == "error":
        raise PlannerError(value)
    return cast(T, value)


@cache
def _worker() -> "subprocess.Popen[bytes]":
    # The working folder may be an untrusted checkout, so -P keeps it off the import path. The environment may contain
    # credentials, so the worker gets almost none of it.
    environment = {name: os.environ[name] for name in ("SYSTEMROOT", "LD_LIBRARY_PATH") if name in os.environ}
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, sys.path))
    command = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"]
    worker = subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=environment
    )
    atexit.register(_stop, worker)
    return worker


def _stop(worker: "subprocess.Popen[bytes]") -> None:
    _worker.cache_clear()
    if worker.returncode is None:
        worker.kill()
        worker.communicate()


def serve() -> None:
    """The worker's main function: answers calls until its standard input closes."""
    import jsonschema  # noqa: F401  Imported here so that the import does not count towards a step's time.

    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    while True:
        try:
            function, arguments = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        sys.stdout.buffer.write(pickle.dumps(_attempt(function, arguments)))
        sys.stdout.buffer.flush()


def _attempt(function: Callable[..., Any], arguments: tuple[Any, ...]) -> tuple[str, Any]:
    try:
        _limit_time(CPU_SECONDS)
        try:
            return "value", function(*arguments)
        finally:
            _limit_time(0)
    except InputError as error:
        return "problems", error.problems
    except PlannerError as error:
        return "error", str(error)
    except (OutOfTimeError, MemoryError, RecursionError):
        return "exhausted", None
    except Exception as error:
        return "error", f"a bug in planner ({type(error).__name__} in {function.__name__}); please report it"


def _limit_time(seconds: float) -> None:
    def interrupt(*_: object) -> None:
        raise OutOfTimeError

    if sys.platform != "win32":
        signal.signal(signal.SIGPROF, interrupt)
        signal.setitimer(signal.ITIMER_PROF, seconds)
        # This timer's signal has no handler, so it kills a worker that is stuck where Python cannot interrupt it.
        signal.setitimer(signal.ITIMER_VIRTUAL, seconds * 1.15)
