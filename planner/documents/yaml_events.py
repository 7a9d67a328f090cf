"""Parses one YAML document into ruamel.yaml's events, and explains its syntax errors in plain words.

planner builds values from events because the library's C loader recurses, so that deep nesting would crash the process.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError

from planner.documents.limits import input_error
from planner.errors import InputError, Location

T = TypeVar("T")
NextEvent = Callable[[], Any]

QUOTE_IT = "put the value in quotes"

# `YAML.parse` runs this same parser, but defines a class at each call, which slows the reading of many small documents.
_C_PARSER = YAML(typ="safe").Parser
_COLON_IN_BRACKETS = "found unexpected ':'"
_READ_AS_PLAIN_TEXT = re.compile(r"^\s*/[/*]|:\xa0")

# A pattern for the failing line, the likely cause, and the remedy. The line may contain a secret, so it is never shown.
_CAUSES = (
    (r"^(<{7}|={7}|>{7})", "a merge conflict marker", "resolve the conflict"),
    (r"^[ -]*\t", "a tab in the indentation", "indent with spaces"),
    (r"^ *\xa0", "a no-break space in the indentation", "indent with plain spaces"),
    (r":\xa0", "a no-break space after a colon", "type a plain space there"),
    (r"^```", "a Markdown code fence", "remove the lines that start with ```"),
    (r"^\s*(//|/\*)", "a comment in a form that neither YAML nor JSON has", "remove it, or start it with '#'"),
    (r"\{\{|\{%", "template syntax", "render the template first, or put the value in quotes"),
    (r"[:-] +[@`%*&!]", "a value that starts with a character that YAML reserves", QUOTE_IT),
)
_REMEDIES = {
    "mapping values are not allowed": "check the indentation, and quote any value that contains ': '",
    "unknown escape": "use single quotes, or double each backslash",
    "quoted scalar": "close the quotes, and check each backslash in them",
    "flow ": "close the bracket, and quote any value in it that has punctuation",
    "could not find expected ':'": "write 'key: value', with a space after the colon",
    "character '\\t'": "replace the tab with a space",
}


@dataclass(frozen=True, slots=True)
class DocumentText:
    """The text of one document, and where in its file it starts."""

    text: str
    file: str
    first_line: int

    def line_of(self, event: Any) -> int:
        return int(self.first_line + event.start_mark.line)

    def locate(self, event: Any) -> Location:
        return Location(self.file, self.line_of(event))


def read_events(source: DocumentText, reader: Callable[[NextEvent], T]) -> T:
    """Returns what `reader` makes of the document's events. Raises InputError for a syntax error."""
    try:
        return _parse(source.text, reader)
    except MarkedYAMLError as error:
        raise _syntax_error(error, source) from None
    except ReaderError as error:
        line = source.first_line + source.text.partition(chr(error.character))[0].count("\n")
        remedy = "remove it, or write it as an escape in double quotes"
        raise input_error(Location(source.file, line), "a control character cannot stand in YAML", remedy) from None
    except (ValueError, OverflowError):
        location = Location(source.file, source.first_line)
        raise input_error(
            location, "this document has a character or an escape that is not Unicode", "remove it"
        ) from None


def _parse(text: str, reader: Callable[[NextEvent], T]) -> T:
    try:
        return reader(_C_PARSER(text).get_event)
    except MarkedYAMLError as error:
        if error.problem != _COLON_IN_BRACKETS:
            raise
    # `[unix:///csi.sock]` is valid, and kubectl reads it, but the C parser has a libyaml from before
    # https://github.com/yaml/libyaml/pull/104. The Python parser reads it, and is too slow to use for everything.
    return reader(YAML(typ="safe", pure=True).parse(text).__next__)


def _syntax_error(error: MarkedYAMLError, source: DocumentText) -> InputError:
    reported = f"{error.problem} {error.context or ''}".strip()
    noticed = error.problem_mark.line
    began = error.context_mark.line if error.context_mark else noticed
    # An open quote or bracket, or a missing colon, is noticed only on some later line.
    culprit = began if re.search("quoted scalar|flow |simple key", reported) else noticed
    lines = source.text.split("\n", noticed + 1)
    # A `//` comment, for one, is read as the start of a multi-line scalar, so the parser fails on a later line.
    above = [index for index in range(len(lines))[:noticed][-2:] if _READ_AS_PLAIN_TEXT.search(lines[index])]
    for index in (noticed, culprit, *above):
        line = "".join(lines[index : index + 1])[:1000]
        for pattern, cause, remedy in _CAUSES:
            if re.search(pattern, line):
                return input_error(Location(source.file, source.first_line + index), f"invalid YAML: {cause}", remedy)
    remedy = next(
        (remedy for words, remedy in _REMEDIES.items() if words in reported),
        "check the indentation and the quotes on this line and the one before",
    )
    return input_error(Location(source.file, source.first_line + culprit), f"invalid YAML: {reported}", remedy)
