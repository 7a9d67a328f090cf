"""The cluster in memory against a real control plane, so that what passes on the one means something on the other."""

import pytest

from planner.cluster.errors import AlreadyExists, ClusterError, Conflict
from planner.kube.objects import Address, dig, uid_of
from tests.lifecycle import by_hand
from tests.lifecycle.inputs import AGENT, CREDENTIALS, POOL_LABEL, SETTINGS, SYSTEM_POOL, WEB, Input, manifest_of
from tests.lifecycle.kill import Killed, Recorder
from tests.lifecycle.memory.store import TEMPLATE_GENERATION
from tests.lifecycle.memory.world import MemoryWorld
from tests.lifecycle.moves import DeleteObject, Hotfix, InstallByOthers, NodeDown, Taint
from tests.lifecycle.sandbox_world import add_pool, sandbox_world
from tests.lifecycle.view import View

MOVES = [
    InstallByOthers(Input(max_unavailable=2)),
    Hotfix(AGENT, "crash-2"),
    Hotfix(AGENT, "v3"),
    Taint(0),
    Hotfix(AGENT, "v4"),
    Taint(0, is_on=False),
    NodeDown(1),
    Hotfix(AGENT, "crash-5"),
    NodeDown(1, is_on=False),
    DeleteObject(SETTINGS),
    Hotfix(AGENT, "v6"),
    InstallByOthers(Input(), (SETTINGS,)),
    Hotfix(WEB, "crash-7"),
    DeleteObject(AGENT),
]


def pods_after_each_move(world):
    view = View(world.nodes)
    for move in MOVES:
        by_hand.make(move, world, view)
        view.absorb(world.settle(view))
        yield move, sorted((pod.image, pod.is_up, pod.is_deleting) for pod in view.pods.values())


def ownership_after_each_write(world):
    def manifest(key, **fields):
        return manifest_of(key, Input(**fields).contents()[key], world.namespace, world.pool)

    def summary(written):
        owners = {(e["manager"], e["operation"]): e["fieldsV1"] for e in written["metadata"]["managedFields"]}
        owners = {owner: fields for owner, fields in owners.items() if owner[0] != "kube-controller-manager"}
        container = dig(written, "spec", "template", "spec", "containers", default=[{}])[0]
        generations = (
            written["metadata"].get("generation"),
            dig(written, "metadata", "annotations", TEMPLATE_GENERATION),
        )
        return owners, generations, written.get("data"), container.get("env"), container.get("image")

    cluster, secret = world.cluster, manifest(CREDENTIALS)
    image = [{"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": "example.test/app:v2"}]
    yield summary(cluster.apply(manifest(AGENT, token="t1"), manager="helm"))
    yield summary(cluster.apply(manifest(AGENT, token="t1", max_unavailable=2)))
    yield summary(cluster.apply(manifest(AGENT)))
    yield summary(cluster.apply(manifest(AGENT), manager="helm"))
    yield summary(cluster.patch(Address.of(manifest(AGENT)), image, style="json", manager="kubectl-edit"))
    yield summary(cluster.apply(manifest(AGENT, image="v3"), dry_run=True))
    yield summary(created := cluster.create(secret))
    yield summary(cluster.patch(Address.of(secret), {"metadata": {"labels": {"a": "b"}}}, manager="kubectl-label"))
    yield summary(cluster.apply({**secret, "data": {"other": "eA=="}}))
    yield summary(last := cluster.apply(secret))
    yield cluster.apply(secret)["metadata"]["resourceVersion"] == last["metadata"]["resourceVersion"]
    with pytest.raises(Conflict):
        cluster.replace(created)
    with pytest.raises(Conflict):
        cluster.patch(Address.of(secret), {"metadata": {"resourceVersion": created["metadata"]["resourceVersion"]}})
    with pytest.raises(AlreadyExists):
        cluster.create(secret)
    cluster.delete(Address.of(secret), uid="another")
    yield uid_of(cluster.get(Address.of(secret))) == uid_of(created)
    for labels in ("a=b", "a!=b", "a", "!a", "a in (b,c),!d", "a notin (b)"):
        yield len(cluster.list("v1", "Secret", world.namespace, labels=labels))


def test_it_behaves_as_a_real_control_plane_does(new_sandbox):
    sandbox = new_sandbox(0)
    sandbox.add_node("system", {POOL_LABEL: SYSTEM_POOL})
    pool = add_pool(sandbox, "storage")
    for script in (ownership_after_each_write, pods_after_each_move):
        with sandbox_world(sandbox, pool) as world:
            for in_memory, real in zip(script(MemoryWorld()), script(world), strict=True):
                assert in_memory == real


def test_nothing_reaches_the_cluster_after_a_kill():
    world = MemoryWorld()
    first, second = (manifest_of(key, "x", world.namespace, world.pool) for key in (SETTINGS, CREDENTIALS))
    cluster = Recorder(world.connect(), kill_after=1).cluster.with_policy(retry_timeout=1)
    cluster.apply(first, dry_run=True)
    for manifest in (first, second):
        with pytest.raises(Killed):
            cluster.apply(manifest)
    with pytest.raises(ClusterError):
        cluster.get(Address.of(first))
    assert [bool(world.cluster.get(Address.of(each))) for each in (first, second)] == [True, False]
