import gzip
import random
import typing
from collections.abc import Mapping
from dataclasses import fields, is_dataclass, replace
from enum import Enum
from types import NoneType, UnionType

import pytest

from planner.errors import PlannerError
from planner.kube.objects import Manifest, Ref
from planner.release import formats
from planner.release.contents import Revision, UndoEntries
from planner.release.formats import FORMAT, DamagedError, dump_state, load_state, pack, unpack
from planner.release.model import Absent, Deployed, Halted, ReleaseState
from planner.release.record import Inventory, InventoryEntry, Record, RevisionInfo
from tests.release.samples import CONFIG, PAUSED

PLACE = Ref("", "ConfigMap", "storage", "planner.release.driver")
PACKED = pack(dump_state(PAUSED))
SEEDS = range(40)
SCALARS = {
    NoneType: lambda dice: None,
    bool: lambda dice: dice.random() < 0.5,
    int: lambda dice: dice.randrange(100),
    float: lambda dice: dice.choice((0.0, dice.uniform(0, 600))),
    str: lambda dice: "".join(dice.choices('abc/. "\nü', k=dice.randrange(6))),
    Manifest: lambda dice: {**CONFIG, "data": {"key": str(dice.random())}},
    Inventory: lambda dice: {each.address.ref: each for each in arbitrary(tuple[InventoryEntry, ...], dice)},
}


def arbitrary(kind, dice):
    """Returns a random value of this type. It follows the annotations, so a new field that is not stored shows."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if kind in SCALARS:
        return SCALARS[kind](dice)
    if origin in (UnionType, typing.Union):
        return arbitrary(dice.choice(arguments), dice)
    if origin is Mapping:
        return {arbitrary(arguments[0], dice): arbitrary(arguments[1], dice) for _ in range(dice.randrange(3))}
    if origin in (tuple, frozenset):
        return origin(arbitrary(arguments[0], dice) for _ in range(dice.randrange(3)))
    if issubclass(kind, Enum):
        return dice.choice(list(kind))
    hints = typing.get_type_hints(kind)
    names = [field.name for field in fields(kind)] if is_dataclass(kind) else kind._fields
    return kind(**{name: arbitrary(hints[name], dice) for name in names})


def arbitrary_state(kind, dice):
    """Returns a state as it can be stored: without `recovered` and `edited`, which `refresh` works out each time."""
    state = arbitrary(kind, dice)
    if kind is Absent:
        return Absent(replace(state.record, current=None))
    if kind is Deployed:
        return Deployed(replace(state.record, current=arbitrary(RevisionInfo, dice)))
    return replace(state, edited=None) if kind is Halted else state


def stored(content):
    return unpack(pack(content), PLACE)


@pytest.mark.parametrize("kind", typing.get_args(ReleaseState), ids=lambda kind: kind.__name__)
def test_every_state_survives_being_stored(kind):
    for seed in SEEDS:
        state = arbitrary_state(kind, random.Random(seed))
        assert load_state(stored(dump_state(state)), state.record.name, state.record.namespace) == state, seed


def test_a_bare_record_survives_being_stored():
    state = Absent(Record(name="bare", namespace="ns"))
    assert load_state(stored(dump_state(state)), "bare", "ns") == state


def test_a_revision_survives_being_stored():
    for seed in SEEDS:
        revision = arbitrary(Revision, random.Random(seed))
        assert formats.load_revision(stored(formats.dump_revision(revision))) == revision, seed


def test_an_undo_log_survives_being_stored():
    for seed in SEEDS:
        entries = arbitrary(UndoEntries, random.Random(seed))
        content = stored({"entries": formats.dump_undo_entries(entries)})
        assert formats.load_undo_entries(content["entries"]) == entries, seed


def test_equal_states_are_stored_as_equal_bytes():
    """`store.save` compares bytes to recognise its own write when the answer was lost."""
    inventory = dict(reversed(PAUSED.record.inventory.items()))
    assert pack(dump_state(replace(PAUSED, record=replace(PAUSED.record, inventory=inventory)))) == PACKED


DAMAGE = {
    "empty": b"",
    "not compressed": b'{"format": 1}',
    "cut short": PACKED[:-20],
    "a flipped byte": PACKED[:40] + bytes([PACKED[40] ^ 0xFF]) + PACKED[41:],
    "not JSON": gzip.compress(b"\xff"),
    "a list": gzip.compress(b"[]"),
    "no format": gzip.compress(b"{}"),
    "a format in words": gzip.compress(b'{"format": "one"}'),
}


@pytest.mark.parametrize("data", DAMAGE.values(), ids=DAMAGE)
def test_damage_is_named(data):
    with pytest.raises(DamagedError, match=str(PLACE)):
        unpack(data, PLACE)


def test_a_newer_format_asks_for_a_newer_planner():
    with pytest.raises(PlannerError, match=f"newer planner, in format {FORMAT + 1}\n  fix: upgrade planner"):
        unpack(pack({"format": FORMAT + 1}), PLACE)
