"""Brings text to one form, however an editor or a shell saved it."""

import codecs

from planner.documents.limits import refusal
from planner.errors import Location

SAVE_AS_UTF8 = "save the file as UTF-8"

# UTF-32's little-endian mark begins with UTF-16's, so it is tried first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def normalised(data: bytes | str, file: str) -> bytes:
    """UTF-8 with no byte-order mark, in which every line ends with a line feed."""
    if isinstance(data, str):
        data = data.encode(errors="surrogatepass")
    elif encoding := _wide_encoding(data):
        try:
            data = data.decode(encoding).encode()
        except UnicodeError:
            raise refusal(Location(file), f"this is not valid {encoding.upper()} text", SAVE_AS_UTF8) from None
    data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    # Joining files with `cat` leaves their marks at the start of a line.
    data = data.removeprefix(codecs.BOM_UTF8).replace(b"\n" + codecs.BOM_UTF8, b"\n")
    return data if data.endswith(b"\n") else data + b"\n"


def _wide_encoding(data: bytes) -> str | None:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    zeros = [byte == 0 for byte in data[:4]]
    if zeros == [False, True, False, True]:
        return "utf-16-le"
    return "utf-16-be" if zeros == [True, False, True, False] else None
