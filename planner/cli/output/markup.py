"""Markdown in which users' text stays text.

GitHub finds @mentions, #references and links after it has undone escapes. Only code is left alone, so whatever is
not a plain word becomes code.
"""

import html
import re
from collections.abc import Iterable
from itertools import groupby

from planner.cli.output.terminal import printable

_PLAIN_WORD = re.compile(r"\(?[A-Za-z0-9]+(?:,[0-9]{3})*(?:['-][A-Za-z]+)*%?\)?[,.;:]?")
_WORD = re.compile(r"`(?:planner|helm) [\w -]+`[,.;:]?|\S+")
_PUNCTUATED = re.compile(r"(.+?)([,.;:]?)")


def one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n")


def code(text: str) -> str:
    text = one_line(text)
    ticks = _longer_than_any_in(text, 1)
    padding = " " * ("`" in text or not text)
    return f"{ticks}{padding}{text}{padding}{ticks}"


def prose(text: str) -> str:
    pieces = []
    for kind, words in groupby(_WORD.findall(printable(text)), key=_kind):
        run = " ".join(words)
        if kind == "code" and (match := _PUNCTUATED.fullmatch(run)):
            run = code(match[1]) + match[2]
        pieces.append(run)
    return " ".join(pieces)


def html_code(text: str) -> str:
    """For the inside of an HTML block, where Markdown's own code is not read."""
    return f"<code>{html.escape(one_line(text))}</code>"


def fenced(language: str, lines: Iterable[str]) -> str:
    body = "\n".join(map(one_line, lines))
    fence = _longer_than_any_in(body, 3)
    return f"{fence}{language}\n{body}\n{fence}"


def folded(summary: str, body: str) -> str:
    return f"<details><summary>{summary}</summary>\n\n{body}\n\n</details>"


def mermaid_label(lines: Iterable[str]) -> str:
    escaped = (re.sub(r"[^A-Za-z0-9 ,.-]", lambda match: f"#{ord(match[0])};", one_line(line)) for line in lines)
    return '"' + "<br>".join(escaped) + '"'


def _kind(word: str) -> str:
    # Only a command that our own messages quote can hold a space.
    return "plain" if " " in word or _PLAIN_WORD.fullmatch(word) else "code"


def _longer_than_any_in(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
