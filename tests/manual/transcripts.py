"""Follows a page as its reader would: saves its files, and types the commands of its `console` blocks.

A YAML block that starts with `# PATH` is a file. A command must exit 0, or as its `# exits N` says. The lines under it
must be in its output, in that order; in them, `...` stands for any text.
"""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]


class Typed(NamedTuple):
    command: str
    code: int = 0
    shows: tuple[str, ...] = ()


class Shell:
    """Runs scripts in an empty folder, with this checkout as `planner` and a sandbox lock of its own."""

    def __init__(self, home, *programs):
        program, self.folder, self._exports = home / "bin/planner", home / "work", home / "exports"
        program.parent.mkdir()
        self.folder.mkdir()
        self._exports.touch()
        program.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -P -m planner "$@"\n')
        program.chmod(0o755)
        (self.folder / "templates").symlink_to(ROOT / "templates")
        path = os.pathsep.join([*(str(each.parent) for each in (program, *programs)), os.environ["PATH"]])
        self.env = os.environ | {"PATH": path, "XDG_STATE_HOME": str(home / "state")}

    def run(self, script, code=0):
        """Returns stdout and stderr together, as a terminal has them. What a script exports, the next one has."""
        exports = shlex.quote(str(self._exports))
        done = subprocess.run(
            ["bash", "-e", "-o", "pipefail", "-c", f". {exports}\n{script}\nexport -p > {exports}"],
            cwd=self.folder,
            env=self.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=600,
        )
        assert done.returncode == code, f"{script}\n{done.stdout[-4000:]}"
        return done.stdout

    def save(self, files):
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text)

    def follow(self, page):
        for block in _blocks(page):
            self.save(_file_in(block))
            for typed in _typed_in(block):
                output = self.run(typed.command, typed.code)
                assert not_shown(typed.shows, output) == [], f"{typed.command}\n{output[-4000:]}"


def files_of(page):
    return {name: text for block in _blocks(page) for name, text in _file_in(block).items()}


def has_commands(page):
    return any(block.info == "console" for block in _blocks(page))


def not_shown(expected, output):
    lines = iter(output.splitlines())
    patterns = {line: ".*".join(map(re.escape, line.split("..."))) for line in expected}
    return [line for line in expected if not any(re.fullmatch(patterns[line], each) for each in lines)]


def _blocks(page):
    return [token for token in MarkdownIt().parse(page.read_text(encoding="utf-8")) if token.type == "fence"]


def _file_in(block):
    named = block.info == "yaml" and re.match(r"# (\S+\.yaml)\n", block.content)
    return {named[1]: block.content} if named else {}


def _typed_in(block):
    for part in re.split(r"^\$ ", block.content, flags=re.MULTILINE)[1:] if block.info == "console" else ():
        command, *shows = part.splitlines()
        code = re.search(r"# exits (\d+)$", command)
        yield Typed(command, int(code[1]) if code else 0, tuple(shows))
