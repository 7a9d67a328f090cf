import copy

import pytest

from planner.errors import PlannerError
from planner.kube.hooks import ARGOCD_HOOK, SYNC_WAVE, hook_of
from planner.kube.objects import Ref, annotations_of, name_of
from planner.render.gitops.annotate import for_tool, tool_warnings
from planner.render.gitops.argocd import CREATE_ONLY_LABEL, SYNC_OPTIONS
from planner.render.gitops.flux import flux_stages
from tests.render.gitops.samples import deployment, hook, release, thing

FLUX = "kustomize.toolkit.fluxcd.io/"
NAMESPACE = thing("Namespace", "store", namespace=None)
CRD = thing(
    "CustomResourceDefinition",
    "pools.example.com",
    api="apiextensions.k8s.io/v1",
    namespace=None,
    spec={"group": "example.com", "names": {"kind": "Pool"}, "versions": [{"subresources": {"status": {}}}]},
)
POOL = thing("Pool", "pool", api="example.com/v1")


def marks(given, tool, key):
    return {name_of(manifest): annotations_of(manifest).get(key) for manifest in for_tool(given, tool)}


def test_waves_follow_the_plan_and_stay_when_a_phase_goes():
    webhook = thing("ValidatingWebhookConfiguration", "guard", api="admissionregistration.k8s.io/v1", namespace=None)
    rest = (webhook, deployment("late", 5), deployment("early"), thing("ServiceAccount", "who"), NAMESPACE)
    expected = {"store": "-300", "who": "-200", "config": "-100", "early": "0", "late": "5", "guard": "100"}
    assert list(marks(release(*rest, thing("ConfigMap", "config")), "argocd", SYNC_WAVE).items()) == [*expected.items()]
    assert marks(release(*rest), "argocd", SYNC_WAVE).items() < expected.items()


def test_a_wave_that_would_break_the_order_is_replaced_with_a_warning():
    given = release(thing("ConfigMap", "config"), deployment("app", -500))
    assert marks(given, "argocd", SYNC_WAVE) == {"config": "-100", "app": "-99"}
    assert ["-500 becomes -99" in warning for warning in tool_warnings(given, "argocd")] == [True]


def test_sync_options():
    given = release(
        NAMESPACE,
        CRD,
        POOL,
        thing("ConfigMap", "kept", {"helm.sh/resource-policy": "keep"}),
        thing("ConfigMap", "large", data={"page": "<" * 50_000}),
        thing("PersistentVolumeClaim", "decided", {SYNC_OPTIONS: "Validate=false, Prune=confirm"}),
    )
    assert marks(given, "argocd", SYNC_OPTIONS) == {
        "store": "Prune=false,Delete=false",
        "pools.example.com": "Prune=false,Delete=false",
        "pool": "PruneLast=true,SkipDryRunOnMissingResource=true",
        "kept": "Prune=false,Delete=false",
        "large": "PruneLast=true,ServerSideApply=true",
        "decided": "Validate=false,Prune=confirm,Delete=false",
    }


def test_flux_keeps_what_stores_data():
    given = release(NAMESPACE, thing("PersistentVolumeClaim", "data"), thing("ConfigMap", "config"))
    assert marks(given, "flux", f"{FLUX}prune") == {"store": "disabled", "data": "disabled", "config": None}


def test_neither_tool_overwrites_what_is_written_once():
    config = thing("ConfigMap", "config", data={"targets": ""})
    given = release(config, create_only=frozenset({Ref.of(config)}))
    assert annotations_of(for_tool(given, "flux")[0]) == {f"{FLUX}ssa": "IfNotPresent", f"{FLUX}prune": "disabled"}
    assert marks(given, "argocd", "argocd.argoproj.io/hook") == {"config": "Skip"}
    assert CREATE_ONLY_LABEL in for_tool(given, "argocd")[0]["metadata"]["labels"]
    assert [f"kubectl create -l {CREATE_ONLY_LABEL}" in warning for warning in tool_warnings(given, "argocd")] == [True]


def test_no_phase_waits_for_what_a_later_one_brings():
    scaler = thing("HorizontalPodAutoscaler", "scaler", api="autoscaling/v2")
    scaler["spec"] = {"scaleTargetRef": {"kind": "Deployment", "name": "user"}}
    user = deployment("user", 1, volumes=[{"persistentVolumeClaim": {"claimName": "data"}}])
    given = release(CRD, POOL, scaler, thing("PersistentVolumeClaim", "data"), deployment("operator"), user)
    assert {stage.name: [*map(name_of, stage.objects)] for stage in flux_stages(given)} == {
        "foundation": ["pools.example.com"],
        "workloads": ["pool", "operator"],
        "workloads-wave-1": ["scaler", "data", "user"],
    }
    assert marks(given, "argocd", SYNC_WAVE)["data"] == "1"


HOOKS = (
    hook("after", "post-install,post-upgrade"),
    hook("wipe", "pre-delete"),
    hook("probe", "test"),
    thing("Job", "native", {"argocd.argoproj.io/hook": "PostDelete"}, api="batch/v1"),
    hook("before", "pre-install"),
)


def test_argo_cd_gets_hooks_as_they_are():
    assert for_tool(release(*HOOKS, NAMESPACE), "argocd")[1:] == list(HOOKS)


def test_flux_gets_no_hook_of_a_test_or_a_removal():
    given = release(*HOOKS, deployment("app"), NAMESPACE)
    _, before, _, after = objects = for_tool(given, "flux")
    assert [*map(name_of, objects)] == ["store", "before", "app", "after"]
    assert (annotations_of(before)[f"{FLUX}ssa"], annotations_of(after)[f"{FLUX}force"]) == ("IfNotPresent", "enabled")
    assert before["spec"] == after["spec"] == {}
    assert [warning.split()[1] for warning in tool_warnings(given, "flux")] == [
        "store/wipe",
        "store/probe",
        "store/native",
    ]


def test_empty_output_is_refused():
    with pytest.raises(PlannerError, match="nothing to render"):
        for_tool(release(hook("probe", "test")), "flux")


@pytest.mark.parametrize("tool", [None, "argocd", "flux"])
def test_the_release_is_left_as_it_was(tool):
    given = release(*HOOKS, CRD, POOL, NAMESPACE, deployment("app", 1))
    before = copy.deepcopy(given)
    for_tool(given, tool)
    assert given == before


@pytest.mark.parametrize(
    ("tool", "key", "kept"),
    [("argocd", SYNC_OPTIONS, "Prune=false,Delete=false"), ("flux", f"{FLUX}prune", "disabled")],
)
def test_a_stateful_set_that_takes_its_claims_along_is_kept(tool, key, kept):
    def stateful_set(name, policy):
        spec = {"persistentVolumeClaimRetentionPolicy": {"whenDeleted": policy}, "volumeClaimTemplates": [{}]}
        return thing("StatefulSet", name, api="apps/v1", spec=spec)

    found = marks(release(stateful_set("takes", "Delete"), stateful_set("leaves", "Retain")), tool, key)
    assert [name for name, value in found.items() if value == kept] == ["takes"]


def argocd_job(name, types):
    return thing("Job", name, {ARGOCD_HOOK: types}, api="batch/v1", spec={"ttlSecondsAfterFinished": 1})


NOT_AT_INSTALL = [
    *(hook("job", event) for event in ("pre-delete", "post-delete", "test", "pre-rollback", "post-rollback")),
    hook("job", "pre-upgrade"),
    *(argocd_job("job", types) for types in ("PreDelete", "PostDelete", "SyncFail", "Skip")),
]


@pytest.mark.parametrize("tool", [None, "flux"])
@pytest.mark.parametrize("job", NOT_AT_INSTALL, ids=lambda job: "".join(annotations_of(job).values()))
def test_a_tool_with_no_hooks_gets_none_that_an_install_must_not_run(tool, job):
    given = release(job, deployment("app"))
    assert [*map(name_of, for_tool(given, tool))] == ["app"]
    assert ["store/job" in warning for warning in tool_warnings(given, tool)] == [True]


@pytest.mark.parametrize("tool", [None, "flux"])
def test_argo_cds_sync_hooks_are_in_order_and_no_time_to_live_runs_them_again(tool):
    jobs = (argocd_job("after", "PostSync"), argocd_job("during", "Sync"), argocd_job("before", "PreSync"))
    objects = for_tool(release(deployment("early", -1), deployment("late", 1), *jobs), tool)
    assert [*map(name_of, objects)] == ["before", "early", "during", "late", "after"]
    assert [each["spec"] for each in objects if each["kind"] == "Job"] == [{}] * 3


@pytest.mark.parametrize("annotations", [{"helm.sh/hook": "pre-install"}, {ARGOCD_HOOK: "PreSync"}])
def test_argo_cd_gets_no_hook_that_it_would_delete_data_with(annotations):
    (claim,) = for_tool(release(thing("PersistentVolumeClaim", "data", annotations)), "argocd")
    assert (hook_of(claim), annotations_of(claim)[SYNC_OPTIONS]) == (None, "Prune=false,Delete=false")
