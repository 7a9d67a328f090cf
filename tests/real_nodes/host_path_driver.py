"""kubernetes-csi's host-path driver, from a folder of its programs and deploy files."""

from pathlib import Path

from ruamel.yaml import YAML

from planner.errors import PlannerError
from tests.real_nodes import oci
from tests.real_nodes.cache import cached
from tests.real_nodes.images import image, shell_layer
from tests.real_nodes.kit import debian_tools


def archive(folder):
    """Returns an archive with the image NAME:TAG for each file programs/NAME/TAG/NAME."""
    programs = sorted(folder.glob("programs/*/*/*"))
    if not programs:
        raise PlannerError(f"there are no programs in {folder}", remedy="lay it out as docs/contributing.md says")
    names = [image(f"{program.name}:{program.parent.name}") for program in programs]
    tools = debian_tools()

    def build(target):
        shell = shell_layer(tools)  # The driver runs `mount` and `umount`.
        images = [oci.Image([shell, oci.tar({program.name: program})], [f"/{program.name}"]) for program in programs]
        oci.write_archive(target / "images.tar", dict(zip(names, images, strict=True)))

    ingredients = [tools.name, Path(__file__), Path(oci.__file__), *names, *programs]
    return cached("host-path", ingredients, build) / "images.tar"


def release(folder, which, namespace):
    """Returns the objects of `old` or `new`, in which only the namespace and the images' registry are changed."""
    files = sorted((folder / which).glob("*.yaml"))
    objects = [found for file in files for found in YAML(typ="safe").load_all(file.read_text()) if found]
    for manifest in objects:
        for part in (manifest["metadata"], *manifest.get("subjects", ())):
            if "namespace" in part:
                part["namespace"] = namespace
    for container in daemonset(objects)["spec"]["template"]["spec"]["containers"]:
        container["image"] = image(container["image"].rpartition("/")[2])
    return objects


def plugin_container(objects):
    containers = daemonset(objects)["spec"]["template"]["spec"]["containers"]
    return next(container for container in containers if container["name"] == "hostpath")


def daemonset(objects):
    (found,) = (manifest for manifest in objects if manifest["kind"] == "DaemonSet")
    return found
