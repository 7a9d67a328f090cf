"""Records and revisions on a real API server."""

import random
import uuid
from dataclasses import replace

import pytest

from planner.errors import PlannerError
from planner.kube.objects import Address, name_of, stub
from planner.release import revisions
from planner.release.record import Member, Outcome
from planner.release.store import delete_record, list_releases, read_record, write_record
from tests.release.samples import CONFIG, CONTENT, RECORD, SUMMARY, encoded, format_1


@pytest.fixture
def record(namespace):
    return replace(RECORD, namespace=namespace)


def large():
    return replace(CONTENT, objects=({**CONFIG, "data": {"noise": encoded(random.Random(1).randbytes(2_000_000))}},))


def secrets(cluster, namespace):
    return sorted(map(name_of, cluster.list("v1", "Secret", namespace, metadata_only=True)))


def test_a_record_in_format_1_is_read(cluster, record):
    parent = stub(Address("v1", "ConfigMap", record.namespace, "planner.release.driver"))
    cluster.create({**parent, "binaryData": {"record.json.gz": encoded(format_1("record"))}})
    assert read_record(cluster, "driver", record.namespace) == record


def test_a_revision_in_format_1_is_read(cluster):
    cluster.apply(stub(Address("v1", "Namespace", "", "format-1")))
    summary = {"operation": "upgrade", "outcome": "applied", "version": "1.0.0", "message": "1 updated", "parts": ""}
    head = stub(
        Address("v1", "Secret", "format-1", "planner.release.driver.v2"),
        labels={
            "planner.dev/revision-of": "applyset-vHalUmZ57VoJ_YPRyl4PjU6yM1sjee_zMO-KXksHXec-v1",
            "planner.dev/revision": "2",
        },
        annotations={f"planner.dev/{key}": value for key, value in (summary | {"started": SUMMARY.started}).items()},
    )
    cluster.apply({**head, "data": {"part": encoded(format_1("revision"))}})
    record = replace(RECORD, namespace="format-1")
    assert revisions.read_content(cluster, record, 2) == CONTENT
    assert revisions.read_history(cluster, record) == [SUMMARY]


def test_a_record_of_ten_thousand_objects_fits(cluster, record):
    noise = random.Random(1)
    addresses = [Address("v1", "ConfigMap", "storage", f"config-{noise.randbytes(8).hex()}") for _ in range(10_000)]
    record = replace(record, members={a.ref: Member(a, str(uuid.UUID(bytes=noise.randbytes(16)))) for a in addresses})
    write_record(cluster, record)
    assert read_record(cluster, record.name, record.namespace) == record
    assert (record.name, record.namespace) in list_releases(cluster)
    delete_record(cluster, record.name, record.namespace)
    assert read_record(cluster, record.name, record.namespace) is None


def test_a_revision_over_one_mebibyte_is_split_and_a_lost_part_is_named(cluster, record):
    revisions.write_revision(cluster, record, SUMMARY, large())
    assert revisions.read_content(cluster, record, 2) == large()
    assert revisions.read_history(cluster, record) == [SUMMARY]

    _, part, _ = cluster.list("v1", "Secret", record.namespace, metadata_only=True)
    cluster.delete(Address.of(part), uid=part["metadata"]["uid"])
    with pytest.raises(PlannerError, match=f"revision 2 of driver has lost its part {name_of(part)}"):
        revisions.read_content(cluster, record, 2)


def test_marking_a_revision_keeps_its_content(cluster, record):
    revisions.write_revision(cluster, record, SUMMARY, CONTENT)
    revisions.mark_revision(cluster, record, 2, Outcome.RESTORED, "it crashed")
    assert revisions.read_history(cluster, record) == [replace(SUMMARY, outcome=Outcome.RESTORED, message="it crashed")]
    assert revisions.read_content(cluster, record, 2) == CONTENT
    assert revisions.read_content(cluster, record, 3) is None


def test_history_is_bounded_but_keeps_the_applied_revision_and_other_releases(cluster, record):
    revisions.write_revision(cluster, replace(record, name="other"), SUMMARY, CONTENT)
    for number in range(1, 16):
        revisions.write_revision(cluster, record, replace(SUMMARY, number=number), large() if number == 1 else CONTENT)
    revisions.trim_history(cluster, replace(record, revision=2, attempts=15))  # It is rolling back to 1.
    assert [summary.number for summary in revisions.read_history(cluster, record)] == [1, 2, *range(6, 16)]
    revisions.trim_history(cluster, replace(record, revision=2, attempts=15, attempt=None))
    assert [summary.number for summary in revisions.read_history(cluster, record)] == [2, *range(6, 16)]
    assert len(secrets(cluster, record.namespace)) == 12

    revisions.delete_history(cluster, record)
    assert secrets(cluster, record.namespace) == ["planner.release.other.v2"]
