"""Dell's replication: one plan over two clusters, the second known by a name that DNS does not have."""

import json
import signal

from planner.documents.package_data import package_folder
from planner.documents.parse import parse
from planner.kube.objects import Address, dig
from tests.support.app import QUICK, checked, succeeded
from tests.support.manifests import thing

HOST = "api.east.invalid"
HOME = "dell-replication-controller"
SETTINGS = Address("v1", "ConfigMap", HOME, f"{HOME}-config")
RESOLVE = ("--resolve", f"{HOST}=127.0.0.1")


def test_replication_is_installed_on_both_clusters_or_on_neither(new_sandbox, planner, tmp_path):
    west, east = new_sandbox(2), new_sandbox(2, serving_names=[HOST])
    remote = parse(east.kubeconfig.read_bytes(), "kubeconfig")[0].content
    server = remote["clusters"][0]["cluster"]

    def point_at(url):
        """As Dell's repctl does: the target's kubeconfig, in a Secret on the source."""
        server["server"] = url
        west.cluster.apply(thing("v1", "Secret", "east", namespace=HOME, stringData={"data": json.dumps(remote)}))

    given = ("-f", package_folder("templates") / "dell-csm/examples/replication")

    def run(command, *flags):
        return planner(command, *given, "-o", "json", *RESOLVE, *flags, kubeconfig=west.kubeconfig)

    west.cluster.create(thing("v1", "Namespace", HOME))
    point_at(f"https://{HOST}:1")
    writes = west.writes()
    down = run("apply", "--yes")
    assert (down.code, west.writes()) == (2, writes)
    assert "target cluster east" in down.err
    assert "TCP failed" in down.err
    assert "--cluster east=typo: the kubeconfig has no such context" in run("plan", "--cluster", "east=typo").err
    watching = planner.start("apply", *given, "--watch", "--yes", "-o", "json", *RESOLVE, kubeconfig=west.kubeconfig)
    first = next(watching.events())
    watching.send_signal(signal.SIGINT)
    watching.finish()
    assert (first["state"], "target cluster east" in first["message"]) == ("Progressing", True)

    point_at(east.server.replace("127.0.0.1", HOST))
    assert run("plan", "--save", tmp_path / "plan.yaml", *QUICK).code == 0
    succeeded(
        checked(planner("apply", "--plan", tmp_path / "plan.yaml", "--yes", "-o", "json", kubeconfig=west.kubeconfig))
    )
    for sandbox in (west, east):
        status = planner("status", "isilon", "-o", "json", kubeconfig=sandbox.kubeconfig)
        assert status.json()["state"] == "Ready"
        assert ("leaves out the target cluster east" in status.err) == (sandbox is west)
        manager = sandbox.cluster.get(Address("apps/v1", "Deployment", HOME, f"{HOME}-manager"))
        assert manager["spec"]["template"]["spec"]["hostAliases"] == [{"ip": "127.0.0.1", "hostnames": [HOST]}]

    filled_in = {"config.yaml": "clusterId: east\ntargets: [{clusterId: west, secretRef: west}]\n"}
    west.cluster.patch(SETTINGS, {"data": {"config.yaml": "clusterId: west\n"}}, manager="repctl")
    assert "target cluster east: replication will not work" in run("apply", "--yes").err
    east.cluster.patch(SETTINGS, {"data": filled_in}, manager="repctl")
    writes = west.writes(), east.writes()
    assert run("diff").code == 0
    succeeded(run("apply", "--yes"))
    assert (west.writes(), east.writes()) == writes
    assert east.cluster.get(SETTINGS)["data"] == filled_in

    unconfirmed = planner("uninstall", "isilon", "-n", "isilon", kubeconfig=west.kubeconfig)
    assert "leaves the target cluster east as it is" in unconfirmed.err


def test_render_gives_a_targets_manager_the_name_too(planner):
    given = ("-f", package_folder("templates") / "dell-csm/examples/replication")
    result = planner("render", *given, "--for-cluster", "east", "--resolve", "api.west.invalid=192.0.2.7", "-o", "json")
    aliases = [dig(item, "spec", "template", "spec", "hostAliases") for item in result.json()["items"]]
    assert list(filter(None, aliases)) == [[{"ip": "192.0.2.7", "hostnames": ["api.west.invalid"]}]]


def test_a_target_that_leaves_the_list_is_named(planner):
    base = package_folder("templates") / "dell-csm/examples/replication/driver.yaml"
    alone = base.read_text().replace("value: east", "value: self")
    assert "east is no longer a target" in planner("diff", "-f", "-", "--base", base, stdin=alone).err
