import pytest

from planner.sandbox.registration import driver_for, socket_folder

DRIVERS = ["csi-flex.vendor.test", "csi-nas.vendor.test", "disk.one.test"]
FOLDERS = {
    "named after the driver": ("disk.one.test", "disk.one.test"),
    "with no domain": ("csi-nas", "csi-nas.vendor.test"),
    "with a suffix": ("csi-diskplugin", "disk.one.test"),
    "with an older name": ("flex.old.vendor.test", "csi-flex.vendor.test"),
    "another vendor's, with no CSIDriver": ("disk.two.test", "disk.two.test"),
    "no name that a driver could have": ("$(UNSET)", None),
}


@pytest.mark.parametrize(("folder", "driver"), FOLDERS.values(), ids=FOLDERS)
def test_driver_for(folder, driver):
    assert driver_for(folder, DRIVERS) == driver


@pytest.mark.parametrize(
    ("args", "folder"),
    [
        (["--kubelet-registration-path=$(SOCKET)"], "disk"),
        (["--v=5", "-kubelet-registration-path", "$(ROOT)/nas/csi.sock"], "nas"),
        (["--csi-address=$(SOCKET)"], None),
    ],
)
def test_socket_folder(args, folder):
    env = [{"name": "ROOT", "value": "/plugins"}, {"name": "SOCKET", "value": "$(ROOT)/disk/csi.sock"}]
    spec = {"containers": [{"name": "plugin"}, {"name": "registrar", "args": args, "env": env}]}
    assert socket_folder({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "spec": spec}) == folder
