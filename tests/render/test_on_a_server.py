"""Checks that a real API server accepts what the bundles render."""

import subprocess

import pytest

from planner.documents.write import to_json
from tests.render.helpers import IBM_VERSIONS, ibm, ibm_config, manifest, rendered, storage_cluster


def dry_run(tools, kubeconfig, objects):
    command = [tools.kubectl, "--kubeconfig", kubeconfig, "create", "--dry-run=server", "--validate=strict", "-f", "-"]
    text = to_json({"apiVersion": "v1", "kind": "List", "items": list(objects)})
    result = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    # "Already exists" counts as accepted, since the server checks that only after it has validated the object.
    return [line for line in result.stderr.splitlines() if "AlreadyExists" not in line and "Warning" not in line]


@pytest.mark.parametrize("version", IBM_VERSIONS)
def test_ibm_passes_strict_validation(version, tools, kubeconfig, namespace):
    clusters = [storage_cluster(), storage_cluster(id="2", secrets="r", primary=None, secureSslMode=True, cacert="ca")]
    resource = ibm(version, clusters=clusters, tolerations=[{"operator": "Exists"}], csipspname="p")
    config = ibm_config(VAR_DRIVER_LOGLEVEL="TRACE", DRIVER_UPGRADE_MAXUNAVAILABLE="90%", DRIVER_CPU_LIMITS=1)
    resource["metadata"]["namespace"] = config["metadata"]["namespace"] = namespace
    assert dry_run(tools, kubeconfig, rendered(resource, config).objects) == []


def test_the_dry_run_does_find_invalid_objects(tools, kubeconfig, namespace):
    assert "unknown field" in dry_run(tools, kubeconfig, [manifest("v1", "ConfigMap", "a", namespace, dta={})])[0]
