"""Gives an unquoted YAML scalar the value that kubectl gives it.

kubectl reads with go-yaml v2 and converts the result to JSON, which matches neither YAML 1.1 nor 1.2. ruamel.yaml's own
rules would read the file mode `0644` as 644 or, for YAML 1.1, `12:30` as 750.
"""

import json
import math
import re
from decimal import Decimal
from functools import lru_cache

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
    """Returns the value of an unquoted scalar. It may be infinite or NaN, which JSON cannot express."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in _NUMBER_STARTS:
        return text
    number = _number(text)
    return text if number is None else as_json_number(number)


def as_json_number(number: int | float) -> int | float:
    """Returns the number as Go's JSON would read it back: 1.0 is 1, and an integer beyond 64 bits is a float."""
    if isinstance(number, int):
        return number if number in _INT64 else float(number)
    if number.is_integer() and (whole := int(Decimal(repr(number)))) in _INT64:
        return whole
    return number


@lru_cache(maxsize=4096)  # Manifests repeat the same few keys.
def key_text(text: str) -> str | None:
    """Returns the JSON key that an unquoted key becomes: `true` for `yes`. None for null, which cannot be a key."""
    value = resolve(text)
    if value is None or isinstance(value, str):
        return value
    return json.dumps(value) if math.isfinite(value) else text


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
