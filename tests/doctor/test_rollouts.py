"""A node plugin that is OnDelete and has old pods is never passed over."""

import pytest

from planner.doctor.diagnose import diagnose
from planner.doctor.finding import Cause
from planner.doctor.snapshot import StorageState
from tests.doctor.objects import DRIVER, NOW, metadata
from tests.support.manifests import daemonset
from tests.support.node_rollouts import node_rollout, reported


def findings(old, statuses, strategy="OnDelete", **more):
    counts = {"desiredNumberScheduled": 3, "currentNumberScheduled": 3, "updatedNumberScheduled": 3 - old}
    plugin = daemonset(driver=DRIVER, spec={"updateStrategy": {"type": strategy}})
    plugin |= {"metadata": metadata("agent"), "status": counts}
    rollouts = statuses and [node_rollout() | {"metadata": metadata("mine"), "status": each} for each in statuses]
    known = {DRIVER: {}}
    return diagnose(StorageState(now=NOW, csi_drivers=known, all_plugins=[plugin], node_rollouts=rollouts, **more))


CASES = {
    "stalled": (2, [reported("Stalled")], Cause.ROLLOUT_STALLED),
    "stalled on its last pod": (0, [reported("Stalled")], Cause.ROLLOUT_STALLED),
    "rolling": (2, [reported("Reconciling")], Cause.ROLLOUT_UNFINISHED),
    "no controller": (3, [{"observedGeneration": -1}], Cause.ROLLOUT_UNFINISHED),
    "Ready with a node left": (1, [reported("Ready")], Cause.ROLLOUT_UNFINISHED),
    "no NodeRollout": (1, [], Cause.ROLLOUT_UNFINISHED),
    "none can be listed": (1, None, Cause.ROLLOUT_UNFINISHED),
    "done": (0, [reported("Ready")], None),
    "no old pod": (0, [], None),
}


@pytest.mark.parametrize(("old", "statuses", "cause"), CASES.values(), ids=CASES)
def test_causes(old, statuses, cause):
    assert [(each.cause, each.driver) for each in findings(old, statuses)] == [(cause, DRIVER)] * bool(cause)


def test_a_native_rollout_and_another_driver_are_no_findings():
    assert not findings(2, [], "RollingUpdate")
    assert not findings(2, [reported("Stalled")], only_drivers=frozenset({"other"}))


def test_a_drivers_error_is_hidden_if_its_secrets_cannot_be_read():
    status = reported("Stalled")
    status["conditions"][2]["message"] = "cannot mount: rpc error: code = Internal desc = bad login hunter22"
    assert "hunter22" not in str(findings(2, [status], unread="not allowed"))
