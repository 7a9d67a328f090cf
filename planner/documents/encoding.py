"""Turns a file's bytes into text, however an editor or a shell saved it."""

import json

from planner.documents.limits import input_error
from planner.errors import Location


def decode(data: bytes, file: str) -> str:
    """Returns the text of a file in UTF-8, UTF-16 or UTF-32."""
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = 1 + error.object[: error.start].decode(error.encoding).count("\n")
        message = f"this is not {error.encoding.upper()} text"
        raise input_error(Location(file, line), message, "save the file as UTF-8") from None


def normalize_lines(text: str) -> str:
    """Returns the text with a line feed at the end of every line, and a byte-order mark at the start of none.

    Joining files with `cat` leaves each file's mark at the start of a line.
    """
    text = text.replace("\r\n", "\n").replace("\r", "\n").removeprefix("\ufeff").replace("\n\ufeff", "\n")
    return text if text.endswith("\n") else text + "\n"
