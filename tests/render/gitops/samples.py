"""Inputs, and ways to look at output, that the tests here share."""

import os
import subprocess
import sysconfig
from pathlib import Path

from planner.documents.package_data import package_folder
from planner.documents.parse import parse
from planner.kube.objects import Ref
from planner.render.release import BundleRules, RenderedRelease

EXAMPLES = package_folder("templates") / "ibm-spectrum-scale" / "examples"
DRIVER, OVERRIDES, SECRET = (EXAMPLES / f"{name}.yaml" for name in ("driver", "overrides", "secret"))
DOCS = Path(__file__).parents[3] / "docs"
PATH_WITH_PLANNER = sysconfig.get_path("scripts") + os.pathsep + os.defpath


def thing(kind, name, annotations=None, *, api="v1", namespace="store", **fields):
    metadata = {"name": name, "namespace": namespace, "annotations": annotations}
    return {"apiVersion": api, "kind": kind, "metadata": {k: v for k, v in metadata.items() if v}, **fields}


def deployment(name, wave=None, **pod):
    annotations = None if wave is None else {"argocd.argoproj.io/sync-wave": str(wave)}
    return thing("Deployment", name, annotations, api="apps/v1", spec={"template": {"spec": pod}})


def hook(name, events):
    return thing("Job", name, {"helm.sh/hook": events}, api="batch/v1", spec={"ttlSecondsAfterFinished": 1})


def release(*objects, **rules):
    return RenderedRelease(name="app", namespace="store", objects=objects, rules=BundleRules(**rules))


def load(text):
    return [document.content for document in parse(text, "output")]


def by_ref(objects):
    return {Ref.of(manifest): manifest for manifest in objects}


def files_in(folder):
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def yaml_blocks(page):
    return [block.partition("```")[0] for block in (DOCS / page).read_text().split("```yaml\n")[1:]]
