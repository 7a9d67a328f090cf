"""The manual and the --help examples say what the product does."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit

import click
import pytest
from markdown_it import MarkdownIt

from planner.cli.main import COMMANDS
from planner.cli.main import planner as root_command

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "plans/README.md", *sorted(ROOT.glob("docs/**/*.md"))]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def tokens(page):
    for token in MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8")):
        yield token
        yield from token.children or ()


def scripts(page):
    for token in tokens(page):
        if token.type == "fence" and token.info == "sh":
            yield token.content
        elif token.type == "fence":  # A transcript, or a CI file.
            yield from re.findall(r"^(?:\$|[ -]*run:) (.*)", token.content, re.MULTILINE)


def invocations(script):
    """The arguments of each planner command in some shell text."""
    for line in script.replace("\\\n", " ").splitlines():
        for inner in re.findall(r"\$\((.*?)\)", line):
            yield from invocations(inner)
        lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        words = []
        for word in [*lexer, ";"] if "planner" in line else ():
            if word and not word.strip(lexer.punctuation_chars):
                # Only the shell's completion runs planner with no arguments.
                if words[:1] == ["planner"] and words[1:]:
                    yield words[1:]
                words = []
            elif words or not re.match(r"\w+=", word):
                words.append(word)


def parse(arguments, command=root_command, parent=None):
    """Checks commands, flags, values and required arguments as a run would, and runs nothing."""
    context = click.Context(command, parent, command.name, **command.context_settings)
    if not isinstance(command, click.Group):
        command.parse_args(context, list(arguments))
    elif rest := click.Command.parse_args(command, context, list(arguments)):
        _, subcommand, rest = command.resolve_command(context, rest)
        parse(rest, subcommand, context)


def check_mention(arguments):
    """Prose may leave values out, or put a word in capitals in their place."""
    command, words = root_command, list(arguments)
    while isinstance(command, click.Group) and words and re.fullmatch("[a-z][a-z-]*", words[0]):
        _, command, words = command.resolve_command(click.Context(command), words)
    # click remembers a command's help option, so the first context must have planner's own names for it.
    context = click.Context(command, **root_command.context_settings)
    known = {name for option in command.get_params(context) for name in option.opts}
    for flag in (word.partition("=")[0] for word in words if re.match("--?[a-z]", word)):
        if flag not in known:
            raise click.NoSuchOption(flag)


def faults(check, lines):
    found = []
    for arguments in lines:
        try:
            check(arguments)
        except click.UsageError as error:
            found.append(f"planner {shlex.join(arguments)}: {error.format_message()}")
    return found


def commands(command=root_command, path=()):
    yield pytest.param(command, list(path), id=" ".join(("planner", *path)))
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from commands(command.get_command(context, name), (*path, name))


def anchors(page):
    """As GitHub makes them from headings."""
    found, stream = set(), tokens(page)
    for token in stream:
        if token.type == "heading_open":
            text = "".join(part.content for part in next(stream).children)
            slug = re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-")
            found.add(next(name for name in (slug, *(f"{slug}-{n}" for n in range(1, 99))) if name not in found))
    return found


def broken_links(page):
    for token in tokens(page):
        link = urlsplit(token.attrGet("href") or token.attrGet("src") or "")
        if link.scheme or not link.geturl():
            continue
        target = page.parent / unquote(link.path) if link.path else page
        if not target.exists() or (link.fragment and unquote(link.fragment) not in anchors(target)):
            yield link.geturl()


@pytest.fixture(autouse=True)
def _the_examples_files_need_not_exist(monkeypatch):
    monkeypatch.setattr(click.Path, "convert", lambda self, value, *_: self.coerce_path_result(value))


@pytest.fixture
def bash(tmp_path):
    """Runs a script in an empty folder, with this checkout as `planner` and a sandbox lock of its own."""
    program, folder = tmp_path / "bin/planner", tmp_path / "work"
    program.parent.mkdir()
    folder.mkdir()
    program.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -P -m planner "$@"\n')
    program.chmod(0o755)
    (folder / "templates").symlink_to(ROOT / "templates")
    env = os.environ | {"PATH": f"{program.parent}:{os.environ['PATH']}", "XDG_STATE_HOME": str(tmp_path / "state")}

    def run(script):
        command = ["bash", "-e", "-o", "pipefail", "-c", script]
        done = subprocess.run(
            command, cwd=folder, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=600
        )
        assert done.returncode == 0, done.stdout[-2000:] + done.stderr
        return done

    return run


@every_page
def test_documented_commands_parse(page):
    assert faults(parse, [line for script in scripts(page) for line in invocations(script)]) == []


@every_page
def test_commands_and_flags_named_in_prose_exist(page):
    spans = [token.content for token in tokens(page) if token.type == "code_inline"]
    assert faults(check_mention, [line for span in spans for line in invocations(span)]) == []


@pytest.mark.parametrize(("command", "path"), list(commands()))
def test_help_has_an_example_that_parses(command, path):
    _, _, example = command.help.partition("Example")
    lines = list(invocations(example))
    assert any(line[: len(path)] == path for line in lines)
    assert faults(parse, lines) == []


@pytest.mark.parametrize(
    ("check", "script"),
    [
        (parse, "planner aply -f x"),
        (parse, "helm template . | A=b planner apply -f - --yess"),
        (parse, 'eval "$(planner sandbox start)"'),
        (parse, "planner apply -f x \\\n  --soak 10  # no unit"),
        (parse, "planner restart > log"),
        (check_mention, "planner bundles new DIR"),
        (check_mention, "planner diff --save"),
    ],
)
def test_a_wrong_command_would_be_noticed(check, script):
    assert len(faults(check, invocations(script))) == 1


@every_page
def test_links_resolve(page):
    assert list(broken_links(page)) == []


def test_a_broken_link_would_be_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# The `-f` flag\n\n[a](page.md#the--f-flag) [b](#gone) ![c](gone.svg) [d](https://example.test)")
    assert list(broken_links(page)) == ["#gone", "gone.svg"]


def test_bash_completes_commands_and_flags(bash):
    (setup,) = re.findall(r"^eval .*bash_source.*", (ROOT / "docs/commands.md").read_text(), re.MULTILINE)

    def offered(*words):
        # The way in which bash calls a completion function, less the terminal.
        typed = f"COMP_WORDS=(planner {shlex.join(words)}); COMP_CWORD={len(words)}"
        call = "$(complete -p planner | sed 's/.*-F //')"
        return bash(f'{setup}\n{typed}\n{call}\necho "${{COMPREPLY[@]}}"').stdout.split()

    assert sorted(offered("")) == sorted(COMMANDS)
    assert offered("sandbox", "d") == ["down"]
    assert offered("apply", "--pause") == ["--pause-after-canary"]
    assert offered("apply", "--on-failure", "h") == ["halt"]


@every_page
def test_a_piped_chart_brings_its_crds(page):
    pipes = re.findall(r"helm template [^|`\n]+\| planner", page.read_text(encoding="utf-8"))
    assert [pipe for pipe in pipes if "--include-crds" not in pipe] == []


def test_the_quick_start_works(bash):
    (script,) = [script for script in scripts(ROOT / "README.md") if script.startswith("cp -r templates")]
    try:
        # Every line must exit 0: so the diff is empty, and the status is Ready.
        done = bash(script)
    finally:
        bash("planner sandbox down")
    assert "kind: DaemonSet" in done.stdout
    assert "The sandbox is stopped." in done.stderr
