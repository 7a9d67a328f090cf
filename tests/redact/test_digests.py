"""Stored digests never change their form, and tell apart the values that only the output hides."""

from planner.plan.pins import digest
from planner.redact import masked
from planner.release.digests import digest_of, template_hash
from tests.support.manifests import daemonset, secret


def agent(password="old", marked="a"):
    env = {"DB_PASSWORD": password, "URL": "https://user:word@host", "MARKED": marked}
    return daemonset(container={"env": [{"name": name, "value": value} for name, value in env.items()]})


def digests(workload, value="a"):
    pinned = digest(masked(workload, {"MARKED"}))
    return digest_of([workload, secret(key=value)], {"MARKED"}), template_hash(workload, {"MARKED"}), pinned


def test_they_keep_their_stored_form():
    assert digests(agent()) == (
        "9f984a84f8e2a3ed68061d146bd40ec0",
        "7801fb01d933ccaf1a70ee79581f3ca5",
        "897a2624aaf9a25f151feccca092f068",
    )


def test_another_password_is_another_change():
    assert set(digests(agent("new"))).isdisjoint(digests(agent()))


def test_they_hold_no_hash_of_a_secrets_value():
    assert digests(agent(marked="b"), "b") == digests(agent())
