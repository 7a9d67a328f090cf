"""Digests of what `planner render` prints."""

import hashlib
import json

from tests.released.files import documents

TOOLS = ((), ("--for", "argocd"), ("--for", "flux"))
WHOLE = "the whole output"


def digests(render, arguments):
    """Returns, for each object and for the whole output's bytes, three digests: plain, for Argo CD and for Flux.

    `render` takes a command line, and returns what it prints when run in the fixtures' folder.
    """
    columns = [_digests_of(render(["render", *arguments, *tool])) for tool in TOOLS]
    names = dict.fromkeys(name for column in columns for name in column)
    return {name: " ".join(column.get(name, "absent") for column in columns) for name in names}


def _digests_of(text):
    objects = {_name(each): _digest(json.dumps(each, sort_keys=True, default=str)) for each in documents(text)}
    return objects | {WHOLE: _digest(text)}


def _name(manifest):
    metadata = manifest["metadata"]
    return "/".join(filter(None, (manifest["kind"], metadata.get("namespace"), metadata["name"])))


def _digest(text):
    return hashlib.sha256(text.encode()).hexdigest()[:8]
