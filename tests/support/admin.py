"""Puts objects into a cluster and takes them out, as an admin would."""

import subprocess

from planner.documents.parse import parse
from planner.kube.objects import Address, uid_of
from tests.support.tools import Tools
from tests.support.waiting import eventually


def load(text):
    return [document.content for document in parse(text, "the test's input")]


def kubectl(sandbox, *arguments, stdin=None):
    command = [Tools().kubectl, "--kubeconfig", sandbox.kubeconfig, *arguments]
    done = subprocess.run(command, input=stdin, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def install_crds(sandbox, files):
    kubectl(sandbox, "create", *(f"--filename={file}" for file in files))
    wait_for_crds(sandbox)


def wait_for_crds(sandbox):
    def is_established(crd):
        conditions = crd.get("status", {}).get("conditions") or ()
        return any((each["type"], each["status"]) == ("Established", "True") for each in conditions)

    cluster = sandbox.cluster
    eventually(lambda: all(map(is_established, cluster.list("apiextensions.k8s.io/v1", "CustomResourceDefinition"))))
    cluster.refresh_discovery()


def put(cluster, *objects):
    for manifest in objects:
        cluster.apply(manifest, manager="admin")


def remove(cluster, *objects):
    """Deletes the objects, last first, and returns when they are gone."""
    live = [
        found for each in reversed(objects) if _is_served(cluster, each) if (found := cluster.get(Address.of(each)))
    ]
    for manifest in live:
        cluster.delete(Address.of(manifest), uid=uid_of(manifest))
    for manifest in live:
        eventually(lambda manifest=manifest: not cluster.get(Address.of(manifest)), timeout=300)


def _is_served(cluster, manifest):
    return cluster.resource(manifest["apiVersion"], manifest["kind"])
