"""The archive of `doctor --report`."""

import io
import platform
import zipfile
from collections.abc import Iterable
from pathlib import Path

from planner import __version__
from planner.cli.output.status import history_json, status_json
from planner.documents.write import to_json, to_yaml_stream
from planner.engine.report import ReleaseReport
from planner.errors import PlannerError
from planner.kube.objects import Manifest
from planner.private_files import write_private


def check_destination(path: Path) -> None:
    if path.exists():
        raise PlannerError(f"{path} exists", remedy="give --report a new path, such as report.zip")


def write_report(
    path: Path, *, server: Manifest, doctor: Manifest, nodes: list[Manifest], releases: Iterable[ReleaseReport]
) -> list[str]:
    """Returns the names of the files in the archive."""
    versions = {"planner": __version__, "python": platform.python_version(), "kubernetes": server.get("gitVersion")}
    files = {"versions.json": to_json(versions), "doctor.json": to_json(doctor), "nodes.json": to_json(nodes)}
    for each in releases:
        folder = f"releases/{each.record.namespace}/{each.record.name}"
        files[f"{folder}/status.json"] = to_json(status_json(each.status))
        files[f"{folder}/history.json"] = to_json(history_json(each.record))
        files[f"{folder}/objects.yaml"] = to_yaml_stream(each.objects)
        files[f"{folder}/events.json"] = to_json(each.events)
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    try:
        write_private(path, content.getvalue())
    except OSError as error:
        raise PlannerError(f"cannot write {path}: {error.strerror}", remedy="give --report another path") from None
    return list(files)
