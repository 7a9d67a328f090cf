"""Recognises what is plainly a credential, by its name or by its shape. Only `redact` uses it.

Text may come from a pull request or a pod, so no pattern here takes more than linear time on it.
"""

import base64
import re
from collections.abc import Container, Iterator
from enum import Enum, auto
from functools import lru_cache

Span = tuple[int, int]


class Naming(Enum):
    """What the name of a key, an env var or a flag says about its value."""

    ORDINARY = auto()
    CREDENTIAL = auto()
    CREDENTIAL_OR_NAME = auto()  # As `tlsSecret` and `credentials`, which more often name a Secret.


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_HINT = re.compile(r"pass|pwd|token|secret|key|cred|auth")
_NAME_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_PASSWORD = re.compile(r"\w*(?:passwords?|passwd|passphrase|requirepass)")
_LAST_WORD = re.compile(r"pass|pwd|keyring|\w*token|\w*(?:api|access|secret|private)key|(?:client|app)secret")
_QUALIFIERS = _words("base b value data string plain text hash hex old new")
# After "password", these words make the value something about a password.
_ABOUT = _words(
    "age algorithm annotation attempts auth authentication change command days dir enabled encoder encryption env "
    "expiration expiry field file filename format from header id interval key label length location max method min "
    "mode name namespace param path policy prompt provider ref regex required reset rotation secret source store "
    "timeout ttl type uri url var "
    "conf html ini js json lua properties py sh sql toml tpl xml yaml yml"  # A file's settings are judged one by one.
)
_KINDS_OF_KEY = _words(
    "access account admin api app auth client crypt encrypt encryption hmac jwt licence license master preshared "
    "private secret session shared signing ssh storage user"
)
_KINDS_OF_SECRET = _words("access api app chap client consumer cookie hmac jwt key oauth session shared signing")

_NO_CREDENTIAL = re.compile(
    r"(?i:true|false|yes|no|on|off|none|null|nil|enabled|disabled|required|optional|auto)|~|\d{0,3}|\*+"
    r"|(?:\.{0,2}|~|file://)/[a-z_.][a-z0-9_.-]*(?:/[\w.@$(){}-]*)*|[A-Z]:\\[\w\\. -]*"  # A path.
    r"|\$\(.*\)|\$\{\w+\}|\$[A-Z_][A-Z0-9_]*|\{\{.*\}\}|<[\w -]+>|\(hidden(?:, changed)?\).*"  # It stands for one.
)
_NAME_PART = r"(?:[A-Za-z][a-z]*|[A-Z]+)(?:\d{1,3}[a-z]{0,3})?|\d{1,4}"
_NAME_OR_URL = re.compile(rf"(?:{_NAME_PART})(?:[-./,](?:{_NAME_PART}))*|https?://[^@?]*")

_KEY = r"(?<![\w./-])(?P<key>[\w.-]{3,80}+)"
_QUOTED = r"""\\"(?P<escaped>(?:(?!\\").)*+)|"(?P<double>(?:[^"\\\n]|\\.)*+)|'(?P<single>[^'\n]*+)"""
_VALUE_GROUPS = ("escaped", "double", "single", "bare")
_SETTING = re.compile(rf"""{_KEY}(?P<close>\\?["'])?(?P<separator>[ \t]*(?:=>|=|:)[ \t]*|[ \t]+)""")
_VALUE = re.compile(rf"""{_QUOTED}|(?P<bare>[^\s"'][^\s"'&;]*+)""")
_REST_OF_LINE = re.compile(rf"{_QUOTED}|(?P<bare>\S++(?:(?<!;)[ \t]++(?!#|--?[A-Za-z]|[\w.-]++=|&&|\|)\S++)*+)")
_LINE_START = re.compile(r"[ \t]*(?:- |export |# ?)?")
_COLLECTION = re.compile(r"""\{\s*+(?:\}|["']?[\w.-]++["']?:)|\[\]""")
_BLOCK = re.compile(r"[|>][+-]?[ \t]*\n(?P<indent>[ \t]++)(?P<bare>.*+(?:\n(?P=indent).*+)*+)")
_PROSE = _words("and are argument but can cannot flag for has is may must needs not option or requires to was with")
# An env var as JSON, as YAML, or as Go prints it.
_NAME_AND_VALUE = re.compile(
    r"""[Nn]ame\\?"?: ?\\?["']?(?P<key>[\w.-]{3,80}+)\\?["']?,?\s{0,80}+\\?"?[Vv]alue\\?"?: ?"""
)
_ELEMENT = re.compile(r"<(?P<key>[\w.-]{3,80}+)>(?P<bare>[^<\n]++)</")
_SHAPES = (
    # A password may hold a bare @ or /, so it runs to the last @. A port before a path is no password.
    ("://", r"""://(?!\[)([^\s/:"'<>]*+:(?!\d{1,5}[/,?])(?:(?!://)[^\s"<>]){1,512})@"""),
    ("://", r"://([\w.~%+=-]{20,}+)@"),  # A token in place of the user.
    ("@", r"""(?<![^\s"'=(])([\w.%-]++:(?!//)[^\s"'/]{1,256})@(?=tcp\(|unix\(|(?!sha\d)[\w.-]++:\d)"""),
    (
        "PRIVATE KEY",
        r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,10}-----(?:\s|\\n)*+"
        r"((?:(?:\s|\\[nr])*+(?!-----)[\w+/=:,-](?:(?!-----)[\w+/=:,-])*+)++)",
    ),
    ("Bearer ", r"\bBearer ((?=[\w.~+/-]{0,80}\d)[\w.~+/-]{8,}+=*)"),
    ("Basic ", r"""(?i:authorization)["':=\[ ]{1,6}Basic ([\w+/]{6,}+=*)"""),
    ("eyJ", r"(?<![\w-])(eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]*+)"),  # A JSON Web Token.
    ("AGE-SECRET-KEY-", r"AGE-SECRET-KEY-(\w{20,})"),
)
_COMPILED_SHAPES = [(hint, re.compile(pattern)) for hint, pattern in _SHAPES]
_PEM_IN_BASE64 = re.compile(r"LS0tLS1CRUdJTi[A-Za-z0-9+/]{50,}+=*")


@lru_cache(maxsize=8192)
def naming(name: str) -> Naming:
    if not _HINT.search(name.lower()):
        return Naming.ORDINARY
    words = [word.lower() for word in _NAME_WORD.findall(name)]
    while len(words) > 1 and words[-1] in _QUALIFIERS:
        words.pop()
    if not words or words[0] in ("checksum", "existing") or words[-2:] == ["from", "secret"]:
        return Naming.ORDINARY
    last, before = words[-1], words[-2] if words[1:] else ""
    if (
        _LAST_WORD.fullmatch(last)
        or (last == "key" and before in _KINDS_OF_KEY)
        or (last == "secret" and before in _KINDS_OF_SECRET)
        or any(_PASSWORD.fullmatch(word) and _ABOUT.isdisjoint(words[at:]) for at, word in enumerate(words))
    ):
        return Naming.CREDENTIAL
    is_either = last in ("secret", "credential", "credentials", "creds", "auth")
    return Naming.CREDENTIAL_OR_NAME if is_either else Naming.ORDINARY


def is_credential(name: str, value: str, public: Container[str] = ()) -> bool:
    """Whether a value is a credential by its name. `public` has the names of objects, which a value may refer to."""
    kind = naming(name)
    if kind is Naming.ORDINARY or _NO_CREDENTIAL.fullmatch(value := value.strip()):
        return False
    if kind is Naming.CREDENTIAL_OR_NAME:
        return value not in public and len(value.split()) == 1 and not _NAME_OR_URL.fullmatch(value)
    # `secretKey: password` says which key of a Secret to read, and `proxy_pass` is followed by a plain URL.
    return not (name.lower().endswith(("key", "pass")) and _NAME_OR_URL.fullmatch(value) and _is_reference(value))


def credentials_in(text: str, public: Container[str] = ()) -> Iterator[Span]:
    """Yields where the text has a credential: in a URL, a setting, a flag, a header or a private key."""
    for hint, pattern in _COMPILED_SHAPES:
        if hint in text:
            yield from (found.span(1) for found in pattern.finditer(text) if not _stands_in(found[1]))
    if "LS0tLS1CRUdJTi" in text:
        keys = (found for found in _PEM_IN_BASE64.finditer(text) if b"PRIVATE" in base64.b64decode(found[0][:64]))
        yield from (found.span() for found in keys)
    if not _HINT.search(text.lower()):
        return
    for key, (start, end) in _named_values(text):
        if is_credential(key, text[start:end], public):
            yield start, end


def _is_reference(value: str) -> bool:
    return "://" in value or (naming(value) is not Naming.ORDINARY and not re.search(r"\d", value))


def _stands_in(user_info: str) -> bool:
    """Whether a URL's password is a reference such as `$(PASSWORD)`, or has been hidden already."""
    password = user_info.partition(":")[2]
    return password.startswith(("$", "{{", "(hidden", "<")) and bool(_NO_CREDENTIAL.fullmatch(password))


def _named_values(text: str) -> Iterator[tuple[str, Span]]:
    """Yields each name that may be a credential's, with the place of its value."""
    for pattern in (_SETTING, _NAME_AND_VALUE):
        done = 0
        for found in pattern.finditer(text):
            if found.start() < done or naming(found["key"]) is Naming.ORDINARY:
                continue
            if pattern is _SETTING:
                value = _setting_value(text, found)
            else:
                value = (_REST_OF_LINE if "\n" in found[0] else _VALUE).match(text, found.end())
            if value:
                yield found["key"], _span(value)
                done = value.end()
    yield from ((found["key"], found.span("bare")) for found in _ELEMENT.finditer(text))


def _setting_value(text: str, setting: re.Match[str]) -> re.Match[str] | None:
    """Returns the value after a key, unless this reads as prose, such as "cannot get a token: timed out"."""
    separator, key, at = setting["separator"].strip(), setting["key"], setting.end()
    lead = text[max(setting.start() - 200, 0) : setting.start()].rpartition("\n")[2]
    starts_line = bool(_LINE_START.fullmatch(lead)) and not setting["close"]
    if starts_line and separator:
        if block := _BLOCK.match(text, at):
            return block
        return None if _COLLECTION.match(text, at) else _REST_OF_LINE.match(text, at)
    may_lack_separator = key.startswith("--") or (starts_line and naming(key) is Naming.CREDENTIAL)
    if not separator and (setting["close"] or not may_lack_separator):
        return None
    value = _VALUE.match(text, at)
    if not value or (bare := value["bare"]) is None or separator == "=":
        return value
    is_in_a_map = separator and (
        (setting["separator"] == ":" and not lead.endswith(":")) or lead.rfind("{") > lead.rfind("}")
    )
    if setting["close"] or is_in_a_map:
        return None if bare.startswith(("{", "[")) else value
    if key.startswith("--") and not separator:
        return None if bare.startswith("-") or bare in _PROSE else value
    if not separator and key.lower() not in ("password", "token") and text[value.end() : value.end() + 1] in "\n":
        return value  # A directive, such as `requirepass VALUE`.
    is_unlike_a_word = len(bare) >= 6 and re.search(r"\d", bare) and re.search("[A-Za-z]", bare)
    return value if is_unlike_a_word and not bare.endswith(":") and not bare.startswith(("{", "[")) else None


def _span(value: re.Match[str]) -> Span:
    """Returns the place of a value without its quotes, or the punctuation that follows it."""
    group = next(name for name in _VALUE_GROUPS if value.groupdict().get(name) is not None)
    start, end = value.span(group)
    if group == "bare" and not _NO_CREDENTIAL.fullmatch(value[group]):
        end = start + len(value[group].rstrip(",.;)]}` \t"))
    return start, end
