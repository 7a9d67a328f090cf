"""The entry point: finds the command, and turns every way of ending into an exit code."""

import importlib
import io
import os
import sys
from typing import NoReturn

import click

from planner import __version__
from planner.cli import garbage
from planner.cli.interrupts import obey_sigterm
from planner.cli.output.terminal import OutputError, guard_streams, print_error, redacted, say
from planner.errors import BugWhileWritingError, PlannerError

# Each command is the function `command` in the module of that name, which is imported only when it is needed.
COMMANDS = (
    "render",
    "diff",
    "plan",
    "ci",
    "apply",
    "list",
    "status",
    "history",
    "show",
    "rollback",
    "restart",
    "uninstall",
    "forget",
    "doctor",
    "rollout",
    "controller",
    "images",
    "facts",
    "bundles",
    "plugin",
    "sandbox",
    "demo",
)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"planner.cli.{cmd_name}").command
        return command


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="planner")
def planner() -> None:
    """Install and upgrade software on Kubernetes, storage drivers first.

    \b
    Example:
      planner plan -f driver.yaml
      planner apply -f driver.yaml
    """


def main() -> NoReturn:
    guard_streams()
    obey_sigterm()
    garbage.expect_a_short_run()
    code = run(sys.argv[1:])
    garbage.skip_last_collection()
    sys.exit(code)


def run(arguments: list[str]) -> int:
    """Runs one command line and returns its exit code. An error never gives 1, which is kept for answers."""
    try:
        return int(planner.main(arguments, prog_name="planner", standalone_mode=False) or 0)
    except click.ClickException as error:
        error.show(usage := io.StringIO())
        say(redacted(usage.getvalue().rstrip()), err=True)
    except click.Abort:
        print_error("interrupted")
    except OutputError as error:
        if not error.reader_left:  # A reader that stops early, as `head` does, does so on purpose.
            print_error(str(error))
    except PlannerError as error:
        print_error(str(error))
    except Exception as error:
        if os.environ.get("PLANNER_TRACEBACK"):
            import traceback

            say(redacted(traceback.format_exc().rstrip()), err=True)
        # The exception's own text may quote a Secret, so only its type is shown.
        has_written = isinstance(error, BugWhileWritingError)
        name = type(error.__cause__ if has_written else error).__name__
        print_error(f"a bug in planner ({name}); run again with PLANNER_TRACEBACK=1 and report it")
        return 3 if has_written else 2
    return 2
