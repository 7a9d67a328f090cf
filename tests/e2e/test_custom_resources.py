"""Custom resources whose mappings become empty, and whose status has only a phase."""

import pytest

from planner.kube.objects import Address
from tests.support.app import ending
from tests.support.manifests import open_crd, widget, widget_crd

TEXT = {"type": "string"}
MAP = {"type": "object", "additionalProperties": TEXT}
ITEM = {"type": "object", "required": ["name"], "properties": {"name": TEXT, "options": MAP}}
KEYED = {"type": "array", "items": ITEM, "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"]}
TIED = {
    "type": "object",
    "properties": {"mode": TEXT, "options": MAP},
    "x-kubernetes-validations": [{"rule": "self.mode == 'auto' || size(self.options) > 0"}],
}
EMPTIED = {
    "free-form": ({}, {"a": {"b": {"c": "1"}}, "d": "1"}, {"a": {}, "d": "2"}),
    "the whole spec": ({}, {"a": "1"}, {}),
    "required": (
        {"a": {"type": "object", "required": ["b"], "properties": {"b": MAP}}},
        {"a": {"b": {"c": "1"}}},
        {"a": {"b": {}}},
    ),
    "in a keyed list": (
        {"a": KEYED},
        {"a": [{"name": "x", "options": {"c": "1"}}, {"name": "y", "options": {"c": "1"}}]},
        {"a": [{"name": "x", "options": {}}, {"name": "y", "options": {"c": "1"}}]},
    ),
    "valid only with the rest": (
        {"a": TIED},
        {"a": {"mode": "manual", "options": {"c": "1"}}},
        {"a": {"mode": "auto", "options": {}}},
    ),
}


@pytest.mark.parametrize(("fields", "before", "after"), EMPTIED.values(), ids=EMPTIED)
def test_a_mapping_becomes_empty_in_one_apply(app, group, tidied, fields, before, after):
    crd = tidied(widget_crd(group, **fields))
    app.install([crd, widget(group, **before)])
    app.install([crd, widget(group, **after)])
    live = app.get("Widget", "one", f"{group}/v1")
    assert (live["spec"], [entry["operation"] for entry in live["metadata"]["managedFields"]]) == (after, ["Apply"])
    assert app.diff([crd, widget(group, **after)]).code == 0


def test_another_managers_key_stays_in_an_emptied_mapping(app, group, tidied):
    crd = tidied(widget_crd(group))
    app.install([crd, widget(group, a={"ours": "1"})])
    address = Address(f"{group}/v1", "Widget", app.namespace, "one")
    app.cluster.patch(address, {"spec": {"a": {"theirs": "1"}}}, manager="operator")
    app.install([crd, widget(group, a={})])
    assert app.cluster.get(address)["spec"] == {"a": {"theirs": "1"}}


def test_a_resource_whose_phase_is_failure_is_failed(app, group, tidied):
    crd = tidied(open_crd(group, "Widget"))
    app.install([crd, widget(group, size=1)])
    address = Address(f"{group}/v1", "Widget", app.namespace, "one")
    app.cluster.patch(address, {"status": {"phase": "Failure"}}, manager="operator")
    assert app.status()["state"] == "Failed"
    assert ending(app.apply([crd, widget(group, size=2)], "--grace", "1s")) == (3, "HaltedOutsideCause")
