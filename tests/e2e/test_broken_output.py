"""Output that cannot be written never ends a run, and never passes for a result."""

import os
import subprocess
import sys

import pytest

from tests.support.app import QUICK
from tests.support.manifests import V1, V2, config_map, daemonset

NO_READER = ""  # With no redirection, standard output is a pipe whose reader has left.
needs_dev_full = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has /dev/full")


def command_line(app, arguments, redirection, **variables):
    """Returns the arguments of `subprocess.Popen` that run planner under a shell's redirection."""
    shell = ["sh", "-c", f'exec "$@" {redirection}', "sh"]
    return {
        "args": [*shell, sys.executable, "-P", "-m", "planner", *map(str, arguments)],
        "env": {**os.environ, "KUBECONFIG": str(app.kubeconfig), "PYTHONUNBUFFERED": "", **variables},
        "stdin": subprocess.DEVNULL,
        "stderr": subprocess.PIPE,
    }


def run(app, redirection, *arguments, **variables):
    """Returns the exit code and what came on standard error."""
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer) as stdout:
        done = subprocess.run(**command_line(app, arguments, redirection, **variables), stdout=stdout, timeout=300)
    return done.returncode, done.stderr.decode()


@needs_dev_full
@pytest.mark.parametrize(
    ("redirection", "output", "unbuffered"),
    [(">/dev/full 2>&1", "text", ""), ("<&- >&- 2>&-", "text", ""), ("2>&1", "json", "1")],
    ids=["full", "closed", "no reader"],
)
def test_runs_finish_and_keep_their_exit_codes(app, redirection, output, unbuffered):
    def code(command, *arguments):
        flags = ("--yes", "-o", output, *QUICK)
        return run(app, redirection, command, *flags, *arguments, PYTHONUNBUFFERED=unbuffered)[0]

    release = (app.name, "-n", app.namespace)
    assert code("apply", *app.given([daemonset(V1)])) == 0
    assert code("apply", *app.given([daemonset(V2)])) == 0
    assert set(app.images().values()) == {V2}
    assert code("apply", *app.given([daemonset("example.test/agent:crash")]), "--grace", "1s") == 3
    assert code("rollback", *release, "--to", "99") == 2
    assert code("rollback", *release, "--to", "1") == 0
    assert set(app.images().values()) == {V1}
    assert code("restart", *release) == 0
    assert code("uninstall", *release) == 0
    assert app.get("DaemonSet", "agent") is None


@needs_dev_full
def test_a_result_that_cannot_be_written_is_an_error(app):
    app.install([config_map(a="1")])
    given, release = app.given([config_map(a="2")]), (app.name, "-n", app.namespace)
    full = (2, "error: cannot write to standard output: No space left on device\n")
    for arguments in (
        *[(command, *given) for command in ("render", "diff", "plan")],
        *[(command, *release) for command in ("status", "history")],
        ("diff", *given, "-o", "json"),
        ("facts",),
        ("bundles",),
        ("--help",),
    ):
        assert run(app, ">/dev/full", *arguments) == full, arguments
    assert run(app, ">&-", "diff", *given) == (2, "error: cannot write to standard output: Bad file descriptor\n")
    assert run(app, NO_READER, "diff", *given) == (2, "")
    assert run(app, NO_READER, "--version") == (2, "")


@needs_dev_full
@pytest.mark.parametrize("stderr", ["2>/dev/full", "2>&-"])
def test_a_lost_message_changes_no_exit_code(app, stderr):
    given = app.given([config_map(a="1")])
    assert run(app, f">/dev/null {stderr}", "diff", *given)[0] == 1
    assert run(app, f">/dev/null {stderr}", "diff", "--no-such-flag")[0] == 2
    assert run(app, f">/dev/null {stderr} <&-", "apply", *given)[0] == 2


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_result_that_is_cut_short_is_an_error(app, unbuffered):
    arguments = ("render", *app.given([config_map(a="x" * 500_000)]))
    options = command_line(app, arguments, "", PYTHONUNBUFFERED=unbuffered)
    with subprocess.Popen(**options, stdout=subprocess.PIPE) as process:
        process.stdout.read(1)
        process.stdout.close()
        assert (process.wait(60), process.stderr.read()) == (2, b"")


def test_a_non_blocking_pipe_gets_the_whole_result(app):
    arguments = ("render", *app.given([config_map(a="x" * 500_000)]))
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    with os.fdopen(reader) as output, subprocess.Popen(**command_line(app, arguments, ""), stdout=writer) as process:
        os.close(writer)
        assert "x" * 500_000 in output.read()
        assert process.wait(60) == 0
