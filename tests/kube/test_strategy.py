import pytest

from planner.kube.strategy import ROLLOUT_MARKER, is_held, with_on_delete, with_original_strategy


def daemonset(**metadata):
    spec = {"updateStrategy": {"type": "RollingUpdate"}}
    return {"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": "agent", **metadata}, "spec": spec}


def test_a_held_daemonset_gets_its_declared_strategy_back():
    assert with_original_strategy(with_on_delete(daemonset())) == daemonset()


@pytest.mark.parametrize("text", ["native", "", "true", "[]", "{}"])
def test_a_marker_that_planner_did_not_write_changes_nothing(text):
    given = daemonset(annotations={ROLLOUT_MARKER: text})
    assert (with_original_strategy(given), is_held(given)) == (given, False)
