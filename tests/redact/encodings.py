"""The ways in which programs print a value."""

import base64
import html
import json
from urllib.parse import quote, quote_plus


def b64(text):
    return base64.b64encode(text.encode()).decode()


def _as_go_json(text):
    return json.dumps(text, ensure_ascii=False)[1:-1].translate({ord(c): f"\\u{ord(c):04x}" for c in "<>&"})


ENCODINGS = {
    "as it is": str,
    "base64": b64,
    "base64 with no padding": lambda text: b64(text).rstrip("="),
    "base64 for a URL": lambda text: base64.urlsafe_b64encode(text.encode()).decode(),
    "base64 with a line break": lambda text: b64(f"{text}\n"),
    "base64 after one byte": lambda text: b64(f":{text}"),
    "base64 after two bytes": lambda text: b64(f"u:{text}"),
    "hex": lambda text: text.encode().hex(),
    "URL": lambda text: quote(text, safe=""),
    "URL, as Go writes a user": lambda text: quote(text, safe="$&+,;="),
    "URL, twice": lambda text: quote(quote(text, safe=""), safe=""),
    "query": quote_plus,
    "JSON": lambda text: json.dumps(text)[1:-1],
    "JSON, as Go writes it": _as_go_json,
    "JSON, twice": lambda text: json.dumps(json.dumps(text)[1:-1])[1:-1],
    "Python": lambda text: repr(text)[1:-1],
    "HTML": html.escape,
}


def traces(core):
    """Returns texts of which one is in every encoding of any value that holds `core`, which is letters and digits."""
    return [core, core.encode().hex(), *(b64(core[skip:])[:12] for skip in range(3))]
