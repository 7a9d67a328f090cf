"""Objects on which a sync would wait for ever, or never be in sync, if planner rendered them as they are."""

import base64
import subprocess

import pytest

from planner.documents.write import to_yaml_stream
from planner.kube.objects import Address
from tests.gitops_tools.delivery import HEALTHY, PROGRESSING
from tests.gitops_tools.flux import NAMESPACE
from tests.support.admin import load, put, remove
from tests.support.manifests import V1, secret, thing, widget_crd, workload
from tests.support.tools import Tools


def test_a_claim_made_ahead_and_a_crd_with_a_field_that_the_server_drops(tool, driver, stack):
    request = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    request["storageClassName"] = driver.namespace  # It binds a claim only once a pod needs that.
    claim = thing("v1", "PersistentVolumeClaim", "data-db-0", spec=request)
    spec = {"serviceName": "db", "volumeClaimTemplates": [thing("v1", "PersistentVolumeClaim", "data", spec=request)]}
    mounts = {"container": {"volumeMounts": [{"name": "data", "mountPath": "/data"}]}}
    crd = widget_crd(f"{driver.namespace}.example")
    crd["spec"]["preserveUnknownFields"] = False
    stack.callback(remove, driver.cluster, crd)

    driver.push("v1", more=[claim, workload("StatefulSet", "db", V1, spec, None, mounts), crd])
    driver.delivery.wait_until_healthy()
    assert driver.delivery.states() == [PROGRESSING, HEALTHY]
    assert driver.cluster.get(Address("v1", claim["kind"], driver.namespace, "data-db-0"))["status"]["phase"] == "Bound"


@pytest.mark.parametrize("running_tool", ["flux"], indirect=True, scope="session")
def test_flux_decrypts_a_sops_secret(tool, driver, stack, tmp_path):
    def output(*command):
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    keygen, key, plain = Tools().age.with_name("age-keygen"), tmp_path / "key.txt", tmp_path / "secret.yaml"
    output(keygen, "-o", key)
    plain.write_text(to_yaml_stream([secret(password="open sesame")]))
    flags = ("--age", output(keygen, "-y", key).strip(), "--encrypted-regex", "^(data|stringData)$")
    keys = thing("v1", "Secret", "sops-age", namespace=NAMESPACE, stringData={"age.agekey": key.read_text()})
    put(driver.cluster, keys)
    stack.callback(remove, driver.cluster, keys)

    driver.push("v1", more=load(output(Tools().sops, "--encrypt", *flags, plain)))
    driver.delivery.wait_until_healthy()
    live = driver.cluster.get(Address("v1", "Secret", driver.namespace, "credentials"))
    assert base64.b64decode(live["data"]["password"]) == b"open sesame"
