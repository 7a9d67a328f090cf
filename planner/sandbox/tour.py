"""The steps of `planner demo`, as the commands that a user would type."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from planner.documents.package_data import package_folder
from planner.documents.write import to_yaml

_BUNDLE = "ibm-spectrum-scale"
_RELEASE = "ibm-spectrum-scale-csi"
_BAD_IMAGE = "registry.example/scale-csi-driver:flaky"  # The sandbox makes it Ready, and crashes it 4 s later.


@dataclass(frozen=True, slots=True)
class Stop:
    """One step of the demo."""

    title: str
    commands: tuple[tuple[tuple[str, ...], int], ...]  # Each command's arguments and expected exit code.


def prepare(folder: Path) -> None:
    shutil.copytree(package_folder("templates") / _BUNDLE / "examples", folder, dirs_exist_ok=True)
    patch = {"spec": {"template": {"spec": {"containers": [{"name": _RELEASE, "image": _BAD_IMAGE}]}}}}
    patches = [{"target": {"kind": "DaemonSet", "name": _RELEASE}, "patch": patch}]
    overrides = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": f"{_RELEASE}-planner"}}
    data = {"maxUnavailable": "90%", "patches": to_yaml(patches)}
    (folder / "bad-image.yaml").write_text(to_yaml(overrides | {"data": data}))


def stops() -> list[Stop]:
    def given(version: str, *more: str) -> tuple[str, ...]:
        return (
            *(word for file in ("driver.yaml", "secret.yaml", *more) for word in ("-f", file)),
            "--version",
            version,
        )

    def change(title: str, inputs: tuple[str, ...], *flags: str) -> Stop:
        return Stop(title, ((("apply", *inputs, *flags, "--soak", "2s", "--yes"), 0), (("diff", *inputs), 0)))

    bad = ("apply", *given("2.10.0", "bad-image.yaml"), "--grace", "3s", "--yes")
    return [
        change(
            "Install IBM Spectrum Scale CSI 2.9.0 on the empty cluster", given("2.9.0"), "--accept", "primary-fileset"
        ),
        change("Add the override ConfigMap: log level TRACE, maxUnavailable 90%", given("2.9.0", "overrides.yaml")),
        change("Upgrade to 2.10.0", given("2.10.0", "overrides.yaml")),
        change("Delete the override ConfigMap: the defaults return", given("2.10.0")),
        change("Apply once more: there is nothing to do", given("2.10.0")),
        Stop(
            "A bad image at maxUnavailable 90%: Ready at first, crashing seconds later. It reaches one node",
            ((bad, 3), (("status", _RELEASE), 0), (("history", _RELEASE), 0)),
        ),
    ]
