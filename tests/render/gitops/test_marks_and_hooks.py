"""A folder protects data by the marks that its own tool reads, and runs each hook at its own time."""

import pytest

from planner.errors import PlannerError
from planner.kube.hooks import ARGOCD_HOOK, HELM_HOOK, SYNC_WAVE
from planner.kube.objects import annotations_of, name_of
from planner.reasons import Reason
from planner.render.gitops.annotate import for_tool
from planner.render.gitops.argocd import SYNC_OPTIONS
from planner.render.gitops.flux import flux_warnings
from planner.render.gitops.plain import over_earlier_hooks
from tests.render.gitops.samples import deployment, files_in, release, thing
from tests.render.gitops.test_guards import Folder, stateful_set

HELM = {"helm.sh/resource-policy": "keep"}
FLUX = {"kustomize.toolkit.fluxcd.io/prune": "disabled"}
ARGOCD = {SYNC_OPTIONS: "Prune=false"}
OTHER = thing("ConfigMap", "other")
DELETE = "delete:PersistentVolumeClaim/data"
MOUNT = {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]}


def claim(annotations=None):
    return thing("PersistentVolumeClaim", "data", annotations)


def job(annotations, image="job:1", **pod):
    pod = {"restartPolicy": "Never", "containers": [{"name": "main", "image": image}], **pod}
    return thing("Job", "job", annotations, api="batch/v1", spec={"template": {"spec": pod}})


def sync(wave):
    return {ARGOCD_HOOK: "Sync", SYNC_WAVE: str(wave)}


def waves(*objects):
    return {name_of(each): int(annotations_of(each)[SYNC_WAVE]) for each in for_tool(release(*objects), "argocd")}


def refusal(*objects):
    with pytest.raises(PlannerError) as caught:
        for_tool(release(*objects), "argocd")
    return caught.value


@pytest.mark.parametrize(
    ("tool", "marks"),
    [
        (None, HELM),
        (None, FLUX),
        (None, ARGOCD),
        ("flux", HELM | ARGOCD | dict.fromkeys(FLUX, "enabled")),
        ("argocd", HELM | FLUX | {SYNC_OPTIONS: "Prune=true"}),
    ],
)
def test_another_tools_mark_keeps_nothing(tmp_path, tool, marks):
    folder = Folder(tmp_path, tool)
    folder.render(OTHER, claim(marks))
    assert folder.refusal(OTHER) == {(Reason.IN_USE, DELETE)}
    assert folder.render(OTHER, accept=(DELETE,))
    assert not any("is kept" in warning for warning in folder.warnings)


@pytest.mark.parametrize(("tool", "marks"), [(None, FLUX | ARGOCD), ("flux", HELM), ("argocd", HELM)])
def test_the_tools_own_mark_lets_a_claim_leave(tmp_path, tool, marks):
    folder = Folder(tmp_path, tool)
    folder.render(OTHER, claim(marks))
    assert folder.render(OTHER)
    assert ["is kept" in warning for warning in folder.warnings] == [True]


def test_data_loses_a_mark_only_on_request(tmp_path):
    folder = Folder(tmp_path, "argocd")
    folder.render(OTHER, claim())
    folder.tool = None
    assert folder.refusal(OTHER, claim()) == folder.refusal(OTHER, claim(ARGOCD)) == {(Reason.IN_USE, DELETE)}
    assert folder.render(OTHER, claim(), accept=(DELETE,))


def test_what_no_longer_holds_data_may_lose_its_mark(tmp_path):
    folder = Folder(tmp_path, "argocd")
    folder.render(stateful_set(whenDeleted="Delete"))
    assert folder.render(stateful_set(whenDeleted="Retain"))


@pytest.mark.parametrize("marks", [{ARGOCD_HOOK: "PreSync"}, {HELM_HOOK: "pre-install"}, sync(-200)])
def test_no_hook_runs_before_the_former_hook_that_it_mounts(marks):
    error = refusal(claim(marks), job(marks, **MOUNT))
    assert (error.reason, '"-100"' in error.remedy) == (Reason.INVALID_INPUT, True)
    assert waves(claim(marks), job(sync(-100), **MOUNT)) == {"data": -100, "job": -100}


def test_no_hook_runs_before_the_former_hook_that_is_its_namespace():
    marks = {ARGOCD_HOOK: "PreSync"}
    assert refusal(thing("Namespace", "store", marks, namespace=None), job(marks)).reason is Reason.INVALID_INPUT


def test_a_wave_after_a_sync_hook_stays():
    late, early = thing("Thing", "late", {SYNC_WAVE: "3"}, api="x.io/v1"), thing("ConfigMap", "early", {SYNC_WAVE: "1"})
    assert waves(job(sync(2)), late, early) == {"early": -100, "job": 2, "late": 3}


def test_what_follows_a_kept_wave_moves_with_it():
    account = thing("ServiceAccount", "who", {SYNC_WAVE: "-5"})
    assert waves(job(sync(-10)), account, OTHER, deployment("app")) == {"job": -10, "who": -5, "other": -5, "app": 0}


def test_a_kept_wave_that_an_earlier_one_waits_for_is_refused():
    assert refusal(job(sync(2)), claim({SYNC_WAVE: "3"}), deployment("app", **MOUNT)).reason is Reason.INVALID_INPUT


def test_flux_runs_no_upgrade_hook_at_install():
    given = release(OTHER, job({HELM_HOOK: "post-upgrade"}))
    assert [*map(name_of, for_tool(given, "flux"))] == ["other"]
    (warning,) = flux_warnings(given)
    assert "is left out" in warning


@pytest.mark.parametrize(
    ("marks", "reason"),
    [({ARGOCD_HOOK: "PreSync"}, Reason.REPLACEMENT), ({HELM_HOOK: "post-install"}, Reason.INPUT)],
)
def test_a_changed_hook_is_replaced_only_if_upgrades_run_it(tmp_path, marks, reason):
    old, new, runs_again = job(marks), job(marks, "job:2"), reason is Reason.REPLACEMENT
    assert over_earlier_hooks([old], [old], release(old)) == ([old], [])
    assert [notice.reason for notice in over_earlier_hooks([new], [old], release(new))[1]] == [reason]
    folder = Folder(tmp_path, None)
    folder.render(OTHER, old)
    before = files_in(folder.root)
    folder.render(OTHER, new)
    assert (files_in(folder.root) != before) == runs_again
    assert any("kubectl delete job job -n store" in warning for warning in folder.warnings) == runs_again
