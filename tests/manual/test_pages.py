"""The manual and the --help examples say what the product does."""

import os
import re
import shlex
from urllib.parse import unquote, urlsplit

import click
import pytest
from markdown_it import MarkdownIt

from planner.cli.main import COMMANDS
from planner.cli.main import planner as root_command
from planner.reasons import Reason
from tests.manual.generated import commands, regenerated
from tests.manual.transcripts import ROOT, Shell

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


@every_page
def test_generated_parts_are_up_to_date(page):
    wanted = regenerated(page.read_text(encoding="utf-8"))
    if os.environ.get("UPDATE_MANUAL"):
        page.write_text(wanted, encoding="utf-8")
    assert page.read_text(encoding="utf-8") == wanted, "run this test with UPDATE_MANUAL=1"


def test_every_reason_is_explained():
    listed = re.findall(r"^- `(\w+)`: \S", (ROOT / "docs/reference/reasons.md").read_text(), re.MULTILINE)
    assert listed == list(Reason)


def test_every_page_is_linked_from_the_readme():
    linked = {ROOT / token.attrGet("href").partition("#")[0] for token in tokens(PAGES[0]) if token.attrGet("href")}
    assert set(PAGES[2:]) - linked == set()


def test_the_pages_that_the_code_names_exist():
    files = [*ROOT.glob("planner/**/*.py"), *ROOT.glob("tests/**/*.py"), ROOT / "Makefile"]
    named = {page for file in files for page in re.findall(r"\bdocs/[\w/-]+\.md", file.read_text(encoding="utf-8"))}
    assert [page for page in named if not (ROOT / page).exists()] == []


@every_page
def test_documented_commands_parse(page):
    assert faults(parse, [line for script in scripts(page) for line in invocations(script)]) == []


@every_page
def test_commands_and_flags_named_in_prose_exist(page):
    spans = [token.content for token in tokens(page) if token.type == "code_inline"]
    assert faults(check_mention, [line for span in spans for line in invocations(span)]) == []


@pytest.mark.parametrize(("command", "path"), list(commands()), ids=[" ".join(path) for _, path in commands()])
def test_help_has_an_example_that_parses(command, path):
    _, _, example = command.help.partition("Example")
    lines = list(invocations(example))
    assert any(tuple(line[: len(path)]) == path for line in lines)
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


def test_the_changelogs_links_resolve():
    assert list(broken_links(ROOT / "CHANGELOG.md")) == []


def test_a_broken_link_would_be_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# The `-f` flag\n\n[a](page.md#the--f-flag) [b](#gone) ![c](gone.svg) [d](https://example.test)")
    assert list(broken_links(page)) == ["#gone", "gone.svg"]


def test_bash_completes_commands_and_flags(tmp_path):
    shell = Shell(tmp_path)
    (setup,) = re.findall(r"^eval .*bash_source.*", (ROOT / "docs/reference/commands.md").read_text(), re.MULTILINE)

    def offered(*words):
        # The way in which bash calls a completion function, less the terminal.
        typed = f"COMP_WORDS=(planner {shlex.join(words)}); COMP_CWORD={len(words)}"
        call = "$(complete -p planner | sed 's/.*-F //')"
        return shell.run(f'{setup}\n{typed}\n{call}\necho "${{COMPREPLY[@]}}"').split()

    assert sorted(offered("")) == sorted(COMMANDS)
    assert offered("sandbox", "d") == ["down"]
    assert offered("apply", "--pause") == ["--pause-after-canary"]
    assert offered("apply", "--on-failure", "h") == ["halt"]


@every_page
def test_a_piped_chart_brings_its_crds(page):
    pipes = re.findall(r"helm template [^|`\n]+\| planner", page.read_text(encoding="utf-8"))
    assert [pipe for pipe in pipes if "--include-crds" not in pipe] == []
