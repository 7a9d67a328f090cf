"""The paths by which a diff names fields, such as `spec.containers[driver].image` and `data["app.conf"]`."""

import json
import re

_PLAIN_KEY = re.compile(r"[\w-]+")
_STEP = re.compile(r'\["(?:[^"\\]|\\.)*"\]|\[[^\]]*\]|\.?[^.\[]+|.')
# The keys by which a path names a list's item, in order of preference.
ITEM_KEYS = ("name", "mountPath", "containerPort", "port", "ip", "path")


def key_step(key: str) -> str:
    """Returns what a map's key adds to a path."""
    return f".{key}" if _PLAIN_KEY.fullmatch(key) else f"[{json.dumps(key)}]"


def steps_of(path: str) -> list[str]:
    """Returns the pieces of a path, each with its dot or its brackets."""
    return _STEP.findall(path)


def is_item(step: str) -> bool:
    """Whether the step names a list's item, and not a map's key."""
    return step.startswith("[") and not step.startswith('["')


def bare(step: str) -> str:
    """Returns the key or the item's name in a step, without its punctuation."""
    return step.removeprefix(".").removeprefix("[").removesuffix("]").strip('"')
