"""What unquoted text means to kubectl, whose YAML is neither 1.1 nor 1.2 but go-yaml v2 turned into JSON."""

import math
import re
import struct
from decimal import Decimal

Scalar = str | int | float | bool | None

_WORDS: dict[str, Scalar] = {
    spelling: value
    for words, value in (
        (("y", "yes", "true", "on"), True),
        (("n", "no", "false", "off"), False),
        (("", "~", "null"), None),
    )
    for word in words
    for spelling in (word, word.capitalize(), word.upper())
}
_WORDS |= {sign + word: float(f"{sign}inf") for sign in ("", "+", "-") for word in (".inf", ".Inf", ".INF")}
_WORDS |= dict.fromkeys((".nan", ".NaN", ".NAN"), math.nan)

_NUMBER_STARTS = frozenset("+-.0123456789")
_INTEGER = re.compile(r"[-+]?(?:0[xX][0-9a-fA-F]+|0[oO][0-7]+|0[bB][01]+|(?P<octal>0[0-7]*)|[1-9][0-9]{0,19})")
_SIGNED_BINARY = re.compile(r"0b[-+][01]{1,63}")
_FLOAT = re.compile(r"[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?")
_FRACTION = re.compile(r"\.[0-9]+(?:_[0-9]+)*(?:[eE][-+]?[0-9]+(?:_[0-9]+)*)?")
_INT64 = range(-(2**63), 2**63)


def resolve(text: str) -> Scalar:
    """The value of an unquoted scalar. It may be infinite or NaN, which JSON cannot hold."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in _NUMBER_STARTS:
        return text
    number = _number(text)
    return text if number is None else as_json_number(number)


def as_json_number(number: int | float) -> int | float:
    """What is left of a number after a trip through Go's JSON: 1.0 is 1, and an integer has 64 bits."""
    if isinstance(number, int):
        return number if number in _INT64 else float(number)
    if number.is_integer() and (whole := int(Decimal(repr(number)))) in _INT64:
        return whole
    return number


def key_text(text: str) -> str | None:
    """The JSON key that an unquoted key becomes, or None if it cannot be one."""
    value = resolve(text)
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bool):
        return str(value).lower()
    number = _number(text)
    return str(number) if isinstance(number, int) else _float_key(value if number is None else number)


def _number(text: str) -> int | float | None:
    if text[0] == "." and not _FRACTION.fullmatch(text):
        return None
    digits = text.replace("_", "")
    if match := _INTEGER.fullmatch(digits):
        whole = int(digits, 8 if match["octal"] else 0)
        if whole in _INT64 or (0 < whole < 2**64 and digits[0] != "+"):
            return whole
    if _SIGNED_BINARY.fullmatch(digits):
        return int(digits[2:], 2)
    if _FLOAT.fullmatch(digits) and math.isfinite(number := float(digits)):
        return number
    return None


def _float_key(number: float) -> str:
    """Go's shortest spelling of the nearest 32-bit float."""
    if math.isnan(number):
        return ".nan"
    single = _single(number)
    if math.isinf(single):
        return ".inf" if single > 0 else "-.inf"
    digits = next(count for count in range(1, 10) if _single(float(f"{single:.{count}g}")) == single)
    shortest = f"{single:.{digits - 1}e}"
    return f"{Decimal(shortest):f}" if -4 <= int(shortest.partition("e")[2]) < 6 else shortest


def _single(number: float) -> float:
    try:
        return float(struct.unpack("<f", struct.pack("<f", number))[0])
    except OverflowError:
        return math.copysign(math.inf, number)
