"""Reads the file that `planner facts` wrote."""

from pathlib import Path

from planner.documents.limits import MAX_INPUT_BYTES, input_error
from planner.errors import Location
from planner.render.facts import Facts, parse_facts


def read_facts(path: Path | str) -> Facts:
    try:
        with Path(path).open("rb") as stream:
            return parse_facts(stream.read(MAX_INPUT_BYTES + 1), str(path))
    except OSError as error:
        raise input_error(Location(str(path)), f"cannot read it: {error.strerror}", "check the path") from None
