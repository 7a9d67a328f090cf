import pytest

from planner.diff.reconcilers import (
    ARGOCD_MANAGER,
    FLUX_MANAGER,
    applied_by_tool,
    is_ignored_by,
    is_left_as_it_is_by,
    reconciler_of,
)

FLUX = "kustomize.toolkit.fluxcd.io/"


def config_map(data=None, **metadata):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "x", **metadata}, "data": data or {}}


def owner(manager, operation, key):
    return {"manager": manager, "operation": operation, "fieldsV1": {"f:data": {f"f:{key}": {}}}}


@pytest.mark.parametrize(
    ("tool", "editor", "annotations", "survives"),
    [
        (FLUX_MANAGER, "kubectl-edit", {}, False),
        (FLUX_MANAGER, "kubectl-edit", {f"{FLUX}ssa": "Merge"}, True),
        (FLUX_MANAGER, "some-controller", {}, True),
        (ARGOCD_MANAGER, "kubectl-edit", {}, True),
    ],
)
def test_only_flux_removes_a_field_that_kubectl_added(tool, editor, annotations, survives):
    owners = [owner(tool, "Apply", "given"), owner(editor, "Update", "added")]
    live = config_map({"given": "1", "added": "2"}, managedFields=owners, annotations=annotations)
    assert ("added" in applied_by_tool(live, config_map({"given": "1"}), tool)["data"]) is survives


@pytest.mark.parametrize("section", ["labels", "annotations"])
@pytest.mark.parametrize(
    ("key", "value", "is_applied", "is_pruned"),
    [
        ("reconcile", "disabled", False, False),
        ("ssa", "Ignore", False, False),
        ("ssa", "IfNotPresent", False, True),
        ("ssa", "Override", True, True),
    ],
)
def test_what_flux_is_told_to_leave_alone(section, key, value, is_applied, is_pruned):
    live = config_map(**{section: {FLUX + key: value}})
    assert is_left_as_it_is_by(FLUX_MANAGER, live) is not is_applied
    assert is_ignored_by(FLUX_MANAGER, live) is not is_pruned
    assert not is_left_as_it_is_by(ARGOCD_MANAGER, live)


@pytest.mark.parametrize(
    ("place", "is_tracked"), [({"namespace": "shop"}, True), ({"namespace": "shop-copy"}, False), ({}, True)]
)
def test_a_tracking_id_that_was_copied_to_another_namespace_does_not_count(place, is_tracked):
    live = config_map(annotations={"argocd.argoproj.io/tracking-id": "app:/ConfigMap:shop/x"}, **place)
    assert (reconciler_of(live) is not None) is is_tracked
