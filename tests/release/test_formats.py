import gzip
from dataclasses import MISSING, fields, replace

import pytest

from planner.errors import PlannerError
from planner.kube.objects import Ref
from planner.release.formats import FORMAT, pack, record_content, record_from, unpack
from planner.release.record import Record
from tests.release.samples import NODE, RECORD, RULES

PLACE = Ref("", "ConfigMap", "storage", "planner.release.driver")
# With the keys that are stored only when they are set.
OPTIONAL = {"pods_left": {NODE.ref: "pods"}, "expiring": {NODE.ref: "job"}, "adopted": frozenset({NODE.ref})}
FULL = replace(RECORD, rules=replace(RULES, targets=("east",)), attempt=replace(RECORD.attempt, **OPTIONAL))
PACKED = pack(record_content(RECORD))


@pytest.mark.parametrize("record", [FULL, Record(name="bare", namespace="ns")], ids=["full", "bare"])
def test_a_record_survives_being_stored(record):
    assert record_from(unpack(pack(record_content(record)), PLACE), record.name, record.namespace) == record


@pytest.mark.parametrize("sample", [FULL, FULL.attempt, FULL.rules], ids=lambda sample: type(sample).__name__)
def test_the_sample_sets_every_field_so_that_one_which_is_not_stored_shows(sample):
    for field in fields(sample):
        default = field.default if field.default_factory is MISSING else field.default_factory()
        assert getattr(sample, field.name) != default, field.name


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
    with pytest.raises(PlannerError, match=f"{PLACE} is damaged"):
        unpack(data, PLACE)


def test_a_newer_format_asks_for_a_newer_planner():
    with pytest.raises(PlannerError, match=f"newer planner, in format {FORMAT + 1}\n  fix: upgrade planner"):
        unpack(pack({"format": FORMAT + 1}), PLACE)
