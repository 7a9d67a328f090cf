"""Finds the templates and schemas that come with planner."""

from importlib.resources import files
from pathlib import Path
from typing import Literal


def package_folder(name: Literal["templates", "schemas"]) -> Path:
    """Returns a data folder of the package. In a checkout, that is a link to the top-level folder of the same name."""
    return Path(str(files("planner") / name)).resolve()
