"""ruamel.yaml's C parser as a source of events, with its errors in plain words.

Only its event interface is used: that has no recursion, so no nesting can overflow the C stack.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from _ruamel_yaml import CParser
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.events import ScalarEvent
from ruamel.yaml.reader import ReaderError

from planner.documents.encoding import SAVE_AS_UTF8
from planner.documents.limits import refusal
from planner.errors import InputError, Location

T = TypeVar("T")
NextEvent = Callable[[], Any]

QUOTE_IT = "put the value in quotes"

_COLON_IN_BRACKETS = "found unexpected ':'"
_RUNS_ON = re.compile(rb"^\s*/[/*]|:\xc2\xa0")
_INNER_COLON = re.compile(rb""":(?<=[^\s"'\[\]{},]:)(?=\S)""")

# What a failing line may hold, the cause in words, and the remedy. The line itself may be secret and is never shown.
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
    "mapping values are not allowed": "check the indentation, and quote any value that holds ': '",
    "unknown escape": "use single quotes, or double each backslash",
    "quoted scalar": "close the quotes, and check each backslash in them",
    "flow ": "close the bracket, and quote any value in it that holds punctuation",
    "could not find expected ':'": "write 'key: value', with a space after the colon",
    _COLON_IN_BRACKETS: QUOTE_IT,
}


@dataclass(frozen=True, slots=True)
class Source:
    """The text of one document."""

    text: bytes
    file: str
    first_line: int

    def line_of(self, event: Any) -> int:
        return int(self.first_line + event.start_mark.line)

    def locate(self, event: Any) -> Location:
        return Location(self.file, self.line_of(event))


def consume(source: Source, reader: Callable[[NextEvent], T]) -> T:
    """Runs the reader over the source's events. It may be started twice."""
    try:
        try:
            return reader(CParser(source.text).get_event)
        except MarkedYAMLError as error:
            if error.problem != _COLON_IN_BRACKETS:
                raise
        return reader(_with_colons_hidden(source.text))
    except MarkedYAMLError as error:
        raise _syntax_error(error, source) from None
    except ReaderError as error:
        location = Location(source.file, source.first_line + source.text.count(b"\n", 0, error.position))
        if "control" in error.reason:
            remedy = "remove it, or write it as an escape in double quotes"
            raise refusal(location, "a control character cannot stand in YAML", remedy) from None
        raise refusal(location, "this is not UTF-8 text", SAVE_AS_UTF8) from None
    except UnicodeError:
        raise refusal(Location(source.file, source.first_line), "a tag is not valid text", QUOTE_IT) from None


def _with_colons_hidden(text: bytes) -> NextEvent:
    """kubectl reads `[unix:///csi.sock]` and `{image: a:1}`, but the libyaml in this parser predates that."""
    lowered = text.lower()
    unused = (
        chr(code) for code in range(0xFDD0, 0xFDF0) if chr(code).encode() not in text and b"%x" % code not in lowered
    )
    stand_in = next(unused, ":")
    get_event = CParser(_INNER_COLON.sub(stand_in.encode(), text)).get_event

    def next_event() -> Any:
        event = get_event()
        if type(event) is ScalarEvent:
            event.value = event.value.replace(stand_in, ":")
        return event

    return next_event


def _syntax_error(error: MarkedYAMLError, source: Source) -> InputError:
    said = f"{error.problem} {error.context or ''}".strip()
    noticed = error.problem_mark.line
    began = error.context_mark.line if error.context_mark else noticed
    # An open quote or bracket, or a missing colon, is noticed only on some later line.
    culprit = began if re.search("quoted scalar|flow |simple key", said) else noticed
    lines = source.text.split(b"\n", noticed + 1)
    # A line that reads as plain text runs on into those below, and fails only there.
    above = [index for index in range(len(lines))[:noticed][-2:] if _RUNS_ON.search(lines[index])]
    for index in (noticed, culprit, *above):
        line = b"".join(lines[index : index + 1])[:1000].decode(errors="replace")
        for pattern, cause, remedy in _CAUSES:
            if re.search(pattern, line):
                return refusal(Location(source.file, source.first_line + index), f"invalid YAML: {cause}", remedy)
    remedy = next(
        (remedy for words, remedy in _REMEDIES.items() if words in said),
        "check the indentation and the quotes on this line and the one before",
    )
    return refusal(Location(source.file, source.first_line + culprit), f"invalid YAML: {said}", remedy)
