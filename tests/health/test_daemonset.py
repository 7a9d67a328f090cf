import itertools
from dataclasses import replace

import pytest

from planner.health.assess import assess
from planner.health.daemonset import node_states
from planner.kube.strategy import ROLLOUT_MARKER
from tests.health.objects import CRASH_LOOP, NOW, ago, node, outcome, pod, related, thing, workload

NODES = [node("a"), node("b")]
WELL = (pod("a"), pod("b"))
ON_DELETE = {"updateStrategy": {"type": "OnDelete"}}


def daemonset(spec=None, wanted=2, done=0, **metadata):
    status = {"desiredNumberScheduled": wanted, "updatedNumberScheduled": done, "numberAvailable": done}
    return workload("DaemonSet", spec, status, **metadata)


def on(*pods, nodes=NODES, **more):
    return related(*pods, nodes=nodes, **more)


def registered(**drivers):
    csi_nodes = {name: {"spec": {"drivers": [{"name": driver}]}} for name, driver in drivers.items()}
    return on(*WELL, driver="csi.test", csi_nodes=csi_nodes)


CASES = {
    "done": (daemonset(), on(*WELL), "Ready", "2 of 2 nodes updated and available"),
    "stale status": (daemonset(generation=2), on(*WELL), "Progressing", "has not seen the change"),
    "pods outweigh counts": (daemonset(done=2), on(pod("a"), pod("b", "old")), "Progressing", "1 of 2"),
    "no node matches": (daemonset(wanted=0), on(nodes=[]), "Ready", "matches no node"),
    "a pod is missing": (daemonset(), on(pod("a")), "Progressing", "b has no pod yet"),
    "a node that the controller leaves out": (daemonset(wanted=1), on(pod("a")), "Ready", "1 of 1 node "),
    "crash": (daemonset(), on(pod("a"), pod("b", container=CRASH_LOOP)), "bad", "new-b on b: container main is in Cr"),
    "an old pod's crash": (daemonset(), on(pod("a"), pod("b", "old", container=CRASH_LOOP)), "Progressing", "1 of 2"),
    "a dead node": (daemonset(), on(*WELL, nodes=[node("a"), node("b", alive=False)]), "Progressing", "is NotReady"),
    "terminating": (daemonset(), on(pod("a"), pod("b", deletionTimestamp=ago(1))), "Progressing", "terminating"),
    "surge: the old pod has yet to go": (daemonset(), on(*WELL, pod("b", "old")), "Progressing", "1 of 2"),
    "staged": (daemonset(ON_DELETE), on(pod("a"), pod("b", "old")), "Progressing", "still to restart: b"),
    "held": (
        daemonset(ON_DELETE, annotations={ROLLOUT_MARKER: '{"declared": null}'}),
        on(*WELL),
        "Progressing",
        "planner holds",
    ),
    "registered": (daemonset(), registered(a="csi.test", b="csi.test"), "Ready", "2 of 2"),
    "not registered": (daemonset(), registered(a="csi.test", b="other"), "bad", "not in the node's CSINode"),
    "a node with no CSINode": (daemonset(), registered(a="csi.test"), "Ready", "2 of 2"),
    "nodes unreadable, done": (daemonset(done=2), on(*WELL, nodes=None), "Ready", "2 of 2"),
    "nodes unreadable, rolling": (daemonset(done=1), on(*WELL, nodes=None), "Progressing", "1 of 2"),
}


@pytest.mark.parametrize(("manifest", "around", "expected", "reason"), CASES.values(), ids=CASES)
def test_health(manifest, around, expected, reason):
    verdict = assess(manifest, around)
    assert outcome(verdict) == expected
    assert reason in verdict.message


def test_a_taint_strands_a_pod_that_is_there_and_excuses_a_node_without_one():
    taints = [{"key": "special", "effect": "NoSchedule"}]
    nodes = [node("a"), node("b", taints=taints), node("c", taints=taints)]
    states = node_states(daemonset(), on(*WELL, nodes=nodes), "new")
    assert [(state.name, state.blocked_by_taint) for state in states] == [("a", False), ("b", True)]


def test_volumes_are_counted_and_the_oldest_transfer_is_named():
    def attachment(name, where, attached, **metadata):
        spec = {"nodeName": where, "source": {"persistentVolumeName": name}}
        return thing("storage.k8s.io/v1", "VolumeAttachment", spec, {"attached": attached}, **metadata)

    attachments = [
        attachment("settled", "a", True),
        attachment("coming", "b", False, creationTimestamp=ago(5)),
        attachment("going", "b", True, deletionTimestamp=ago(50)),
    ]
    a, b = node_states(daemonset(), on(*WELL, attachments=attachments), "new")
    assert (a.volumes, a.pending_attachment, b.volumes, b.pending_attachment.since) == (1, None, 2, NOW - 50)
    assert b.pending_attachment.description.startswith("volume going is detaching")


def test_a_remembered_state_never_outlives_what_it_came_from():
    attaching = thing("storage.k8s.io/v1", "VolumeAttachment", {"nodeName": "a"}, creationTimestamp=ago(1))
    looks = [(manifest, around, "new") for manifest, around, *_ in CASES.values()]
    slow = daemonset({"minReadySeconds": 200}, generation=3)
    looks += [
        (daemonset(), on(*WELL), "old"),
        (daemonset(), on(*WELL, attachments=[attaching]), "new"),
        (slow, on(*WELL), "new"),
        (slow, replace(on(*WELL), now=NOW + 200), "new"),
    ]
    for earlier, later in itertools.combinations(looks, 2):
        memo = {}
        node_states(*earlier, memo)
        assert node_states(*later, memo) == node_states(*later)


def test_a_pod_of_the_same_template_generation_is_updated_whatever_its_hash():
    manifest = daemonset(annotations={"deprecated.daemonset.template.generation": "7"})
    pods = [
        pod(name, labels={"controller-revision-hash": "other", "pod-template-generation": generation})
        for name, generation in (("a", "7"), ("b", "6"))
    ]
    assert [state.updated for state in node_states(manifest, on(*pods), "new")] == [True, False]


def test_trouble_dates_from_no_earlier_than_the_nodes_return():
    rebooted = node("a")
    rebooted["status"]["conditions"][0]["lastTransitionTime"] = ago(5)
    (state,) = node_states(daemonset(), on(pod("a", container=CRASH_LOOP, since=900), nodes=[rebooted]), "new")
    assert state.symptom.since == NOW - 5
