"""Puts faults of the released version back, to show that the random sequences would find them."""

import pytest

from planner.release.model import Absent
from planner.release.record import Record
from tests.lifecycle.generate import sequence
from tests.lifecycle.memory.world import MemoryWorld
from tests.lifecycle.play import play

# For each fault: the function that it replaces, its stand-in, and the invariants that it must break.
FAULTS = {
    "a restore takes the earlier, larger budget": (
        "planner.plan.restore._with_smaller_budget",
        lambda comparison: comparison,
        {"restore-budget"},
    ),
    "an adoption is forgotten": ("planner.plan.undo_log.adoptions", lambda _basis: {}, {"never-ours", "disown"}),
    "a lost record means no release": (
        "planner.release.store.rebuild",
        lambda _cluster, name, namespace, _index: Absent(Record(name=name, namespace=namespace)),
        {"rebuilt", "prune", "revision"},
    ),
}


@pytest.mark.parametrize(("function", "faulty", "invariants"), FAULTS.values(), ids=FAULTS)
def test_some_sequence_finds_the_fault(monkeypatch, function, faulty, invariants):
    monkeypatch.setattr(function, faulty)
    games = (play(sequence(seed), MemoryWorld(seed)) for seed in range(200))
    assert any(violation.invariant in invariants for game in games for violation in game.violations)
