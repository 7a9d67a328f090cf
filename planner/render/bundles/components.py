"""A bundle's components: the folders that each hold one driver or one module."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from planner.kube.objects import Manifest
from planner.render.bundles.rows import independent_rows
from planner.render.bundles.versions import Version

COMPONENT_FILE = "component.yaml"


@dataclass(frozen=True, slots=True, kw_only=True)
class Slot:
    """An entry of `components` in `bundle.yaml`: where a resource asks for components. The paths are dotted."""

    folder: str
    noun: str = "component"
    each: str = ""  # A list in the resource. The other paths then start at each of its items.
    name: str = ""  # Its value names a folder inside `folder`. Without it, `folder` itself is the component.
    when: str = ""
    version: str = ""

    def holds(self, folder: str) -> bool:
        return (folder.rpartition("/")[0] if self.name else folder) == self.folder


@dataclass(frozen=True, slots=True, kw_only=True)
class Component:
    """The content of a `component.yaml`. Its files are named by their paths in the bundle."""

    name: str
    folder: str
    title: str
    schema: str | None = None
    templates: tuple[str, ...] = ()
    extends: tuple[str, ...] = ()  # It works only beside one of these components.
    requires: tuple[str, ...] = ()  # These are rendered with it, whatever the resource says of them.
    data: Manifest = field(default_factory=dict)
    versions: tuple[Version, ...] = ()


def component_folders(files: Iterable[str]) -> dict[str, str]:
    """Returns the folder of each component by its name, which is the folder's last part."""
    folders = (folder for folder, _, name in (file.rpartition("/") for file in files) if name == COMPONENT_FILE)
    return {folder.rpartition("/")[2]: folder for folder in folders if folder}


def component_from(folder: str, content: Manifest, bundle: Manifest) -> Component:
    """Returns the component that a `component.yaml` describes. `bundle` is the content of `bundle.yaml`."""
    name = folder.rpartition("/")[2]
    return Component(
        name=name,
        folder=folder,
        title=content.get("title", name),
        schema=f"{folder}/{content['schema']}" if "schema" in content else None,
        templates=tuple(f"{folder}/{template}" for template in content.get("templates", ())),
        extends=tuple(content.get("extends", ())),
        requires=tuple(content.get("requires", ())),
        data=content.get("data", {}),
        versions=tuple(independent_rows(content.get("versions", ()), bundle, content)),
    )
