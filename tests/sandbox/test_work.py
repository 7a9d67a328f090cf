import math
import threading

import pytest

from planner.errors import PlannerError
from planner.sandbox.work import WorkQueue
from tests.support.waiting import eventually


@pytest.fixture
def queue():
    queue = WorkQueue(workers=3)
    yield queue
    queue.stop()


def test_an_item_added_while_it_runs_runs_again_afterwards_once(queue):
    calls, go_on = [], threading.Event()

    def sync(key):
        calls.append(key)
        if key == "busy":
            go_on.wait(90)
        return math.inf

    queue.add(sync, "busy")
    eventually(lambda: calls)
    for key in ("busy", "busy", "other"):
        queue.add(sync, key)
    eventually(lambda: "other" in calls)
    assert calls == ["busy", "other"]

    go_on.set()
    eventually(lambda: len(calls) > 2)
    queue.stop()
    assert calls == ["busy", "other", "busy"]


def test_a_refused_item_is_tried_again(queue):
    calls = []

    def sync(key):
        calls.append(key)
        if len(calls) == 1:
            raise PlannerError("conflict")
        return math.inf

    queue.add(sync, "pod")
    eventually(lambda: calls == ["pod", "pod"])
