"""The work behind `planner bundles init`."""

import re
import shutil
from pathlib import Path

from planner.documents.package_data import package_folder
from planner.documents.write import to_yaml
from planner.errors import PlannerError
from planner.render.bundles.description import BUNDLE_FILE


def start_bundle(folder: Path) -> list[Path]:
    """Copies the starter bundle into a new folder, and returns the files that it wrote."""
    try:
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise PlannerError(f"{folder} exists, and is not an empty folder", remedy="name a new one")
        starter = package_folder("templates") / "starters" / "csi-driver"
        written = []
        for source in sorted(path for path in starter.rglob("*") if path.is_file()):
            written.append(folder / source.relative_to(starter))
            written[-1].parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, written[-1])
        name = re.sub("[^a-z0-9]+", "-", folder.resolve().name.lower())[:63].strip("-")
        description = folder / BUNDLE_FILE
        text = description.read_text("utf-8").replace("name: my-driver\n", to_yaml({"name": name or "my-driver"}))
        description.write_text(text, "utf-8")
    except OSError as error:
        raise PlannerError(f"cannot write {error.filename}: {error.strerror}", remedy="name another folder") from None
    return written
