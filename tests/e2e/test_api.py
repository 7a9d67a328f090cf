"""`planner.api`, as a program would use it."""

import pytest

from planner import api
from planner.kube.objects import Address
from tests.support.manifests import PAUSE, V1, config_map, deployment, secret
from tests.support.stories import no_writes

QUICK = api.Settings(soak=0, grace=1, timeout=90)


@pytest.fixture
def connection(kubeconfig):
    return api.Connection(kubeconfig=str(kubeconfig))


def release_of(app, objects):
    app.given(objects)
    return api.Release(app.file, name=app.name, namespace=app.namespace)


def test_a_release_is_rendered_planned_applied_and_restored(app, connection):
    release = release_of(app, [deployment(V1), secret(password="marker-value")])
    assert [manifest["kind"] for manifest in api.render(release).objects] == ["Secret", "Deployment"]
    plan = api.plan(release, connection, QUICK)
    assert {change.action for change in plan.changes} == {api.Action.CREATE}
    assert not any(text in repr((plan, plan.document)) for text in ("marker-value", "bWFya2VyLXZhbHVl"))

    events = []
    result = api.apply(release, connection, approved=plan, on_event=events.append)
    assert (result.state, result.reason, result.is_success) == (api.Health.READY, api.Reason.APPLIED, True)
    assert events[-1].type is api.EventType.RESULT
    assert api.diff(release, connection).changes == ()
    assert api.diff(release, connection).document == app.diff([deployment(V1), secret(password="marker-value")]).json()

    result = api.apply(release_of(app, [deployment(f"{PAUSE}:unpullable")]), connection, QUICK)
    assert (result.reason, result.cause, result.is_success) == (api.Reason.RESTORED, api.Reason.POD_FAILING, False)
    status = api.status(app.name, app.namespace, connection)
    assert (status.state, status.revision, status.last_attempt.revision) == (api.Health.READY, 1, 2)


def test_a_blocked_or_stale_plan_raises_and_writes_nothing(sandbox, app, connection, kubectl):
    kubectl("create", "configmap", "theirs")
    with no_writes(sandbox), pytest.raises(api.BlockedError) as blocked:
        api.apply(release_of(app, [config_map("theirs")]), connection)
    assert [(each.reason, each.id) for each in blocked.value.blockers] == [
        (api.Reason.OWNED_BY_OTHER, "adopt:ConfigMap/theirs")
    ]

    app.install([config_map(a="1")])
    release = release_of(app, [config_map(a="2")])
    plan = api.plan(release, connection)
    app.cluster.patch(Address("v1", "ConfigMap", app.namespace, "settings"), {"data": {"a": "3"}}, manager="hand")
    with no_writes(sandbox), pytest.raises(api.PlannerError) as stale:
        api.apply(release, connection, approved=plan)
    assert stale.value.reason is api.Reason.PLAN_STALE


def test_bad_input_names_its_file_and_line(tmp_path):
    (tmp_path / "bad.yaml").write_text("kind: ConfigMap\nmetadata: [\n")
    with pytest.raises(api.InputError) as raised:
        api.render(api.Release(tmp_path / "bad.yaml", name="app"))
    (problem,) = raised.value.problems
    assert (problem.location.file, problem.location.line is not None) == (str(tmp_path / "bad.yaml"), True)
