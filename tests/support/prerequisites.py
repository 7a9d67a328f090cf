"""What the bundles need in a cluster. Other projects' CRDs and cert-manager have stand-ins."""

from contextlib import contextmanager

from planner.cluster.informer import Informer
from planner.kube.objects import Address
from tests.support.admin import put, wait_for_crds
from tests.support.manifests import open_crd, thing

_NAMESPACES = ("ibm-spectrum-scale-csi-driver", "isilon", "mobility", "powermax", "powerstore", "unity", "vxflexos")


@contextmanager
def prerequisites(sandbox):
    cluster = sandbox.cluster
    put(
        cluster,
        *(thing("v1", "Namespace", name) for name in _NAMESPACES),
        thing("v1", "Secret", "digitalocean", namespace="kube-system", stringData={"access-token": "dummy"}),
        open_crd("cert-manager.io", "Certificate"),
        open_crd("cert-manager.io", "Issuer"),
        open_crd("velero.io", "BackupStorageLocation"),
        _unapproved(open_crd("snapshot.storage.k8s.io", "VolumeSnapshotClass", "Cluster", "volumesnapshotclasses")),
    )
    wait_for_crds(sandbox)

    def issue(change, resource):
        if change == "ADDED":
            address = Address.of(resource)
            if secret := resource["spec"].get("secretName"):
                keys = dict.fromkeys(("ca.crt", "tls.crt", "tls.key"), "dummy")
                put(cluster, thing("v1", "Secret", secret, namespace=address.namespace, stringData=keys))
            cluster.patch(address, {"status": {"conditions": [{"type": "Ready", "status": "True", "message": "ok"}]}})

    with (
        Informer(cluster, "cert-manager.io/v1", "Issuer", on_change=issue),
        Informer(cluster, "cert-manager.io/v1", "Certificate", on_change=issue),
    ):
        yield


def _unapproved(crd):
    """The API server asks for this of every CRD in a group of Kubernetes' own."""
    crd["metadata"]["annotations"] = {"api-approved.kubernetes.io": "unapproved, a stand-in"}
    return crd
