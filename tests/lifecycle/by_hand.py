"""The moves that people and other tools make, through the API server alone, so that they serve both worlds."""

from planner.kube.objects import Address, name_of, uid_of
from tests.lifecycle import moves
from tests.lifecycle.inputs import AGENT, KEYS, WEB, image_name, manifest_of
from tests.lifecycle.view import RECORD

TAINT = {"key": "example.test/maintenance", "effect": "NoSchedule"}


def make(move, world, view):
    """Makes the move, or nothing if what it needs is absent. It notes in `view` what becomes of the nodes."""
    cluster = world.cluster
    match move:
        case moves.Taint(node=index, is_on=is_on):
            set_taint(cluster, world.nodes[index], is_on)
            view.tainted = _toggled(view.tainted, world.nodes[index], is_on)
        case moves.NodeDown(node=index, is_on=is_on):
            world.set_node_ready(world.nodes[index], not is_on)
            view.dead = _toggled(view.dead, world.nodes[index], is_on)
        case moves.Mend(image=image):
            world.mend(image_name(image))
        case moves.InstallByOthers(input=given, keys=keys):
            for key, content in given.contents().items():
                if key in (keys or KEYS) and key not in view.manifests:
                    cluster.apply(manifest_of(key, content, world.namespace, world.pool), manager="helm")
        case moves.Hotfix(key=key, value=value) if key in view.contents:
            _hotfix(world, key, value, Address.of(view.manifests[key]))
        case moves.DeleteObject(key=key) if key in view.contents:
            _delete(cluster, view.manifests[key])
        case moves.LoseRecord() if view.has_record:
            _delete(cluster, cluster.get(Address("v1", "ConfigMap", world.namespace, RECORD)))
        case moves.LoseRevision(back=back) if back < len(view.revisions):
            name = f"{RECORD}.v{sorted(view.revisions)[-1 - back]}"
            _delete(cluster, cluster.get(Address("v1", "Secret", world.namespace, name)))


def set_taint(cluster, name, is_on):
    address = Address("v1", "Node", "", name)
    others = [taint for taint in cluster.get(address)["spec"].get("taints", ()) if taint["key"] != TAINT["key"]]
    cluster.patch(address, {"spec": {"taints": [*others, *[TAINT] * is_on]}}, manager="kubectl-taint")


def wipe(world, view):
    """Deletes the release's objects and planner's own, and returns them as a backup would hold them."""
    cluster = world.cluster
    stored = [each for kind in ("ConfigMap", "Secret") for each in cluster.list("v1", kind, world.namespace)]
    backup = [each for each in stored if name_of(each).startswith("planner.")]
    backup += [view.manifests[key] for key in KEYS if key in view.manifests]
    for manifest in reversed(backup):
        _delete(cluster, manifest)
    return backup


def restore_backup(world, backup, *, keeps_managed_fields):
    """As Velero does: it creates each object, and then patches the managedFields back, if it has them."""
    for manifest in backup:
        metadata = {
            k: v for k, v in manifest["metadata"].items() if k in ("name", "namespace", "labels", "annotations")
        }
        body = {key: value for key, value in manifest.items() if key != "status"}
        created = world.cluster.create({**body, "metadata": metadata})
        owners = [{**entry, "manager": "velero"} for entry in created["metadata"]["managedFields"]]
        owners = manifest["metadata"]["managedFields"] if keeps_managed_fields else owners
        world.cluster.patch(Address.of(created), {"metadata": {"managedFields": owners}}, manager="velero")


def _hotfix(world, key, value, address):
    if key in (AGENT, WEB):
        path, value = "/spec/template/spec/containers/0/image", image_name(value)
    else:
        path, value = "/data/value", manifest_of(key, value, world.namespace, world.pool)["data"]["value"]
    world.cluster.patch(
        address, [{"op": "replace", "path": path, "value": value}], style="json", manager="kubectl-edit"
    )


def _delete(cluster, manifest):
    cluster.delete(Address.of(manifest), uid=uid_of(manifest))


def _toggled(names, name, is_on):
    return names | {name} if is_on else names - {name}
