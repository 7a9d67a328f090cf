"""After any interruption, the same command finishes the job."""

import random
import signal

import pytest

from planner.release.names import lock_address
from planner.sandbox.behaviour import Behaviour
from tests.support.app import checked, ending, restored, succeeded
from tests.support.manifests import V1, V2, config_map, daemonset, deployment, thing
from tests.support.observer import Observer
from tests.support.proxy import DropConnection, FaultProxy, is_write
from tests.support.stories import age_the_lock
from tests.support.waiting import eventually


def release(image, *extra):
    account = thing("v1", "ServiceAccount", "worker", labels={"tag": image.rpartition(":")[2]})
    return [account, config_map(image=image), daemonset(image, "25%"), deployment(image), *extra]


def killed_at(app, objects, *points, flags=()):
    """Runs an apply once for each point, and kills it just after that write of the release has taken effect."""
    for marker, count in points:
        seen = []

        def kill(method, path, marker=marker, count=count, seen=seen):
            if is_write(method, path) and marker in f"{method} {path}":
                seen.append(path)
                if len(seen) >= count:
                    running.kill()  # noqa: B023 - the proxy ends with this turn of the loop.
                    raise DropConnection

        with FaultProxy(app.kubeconfig, after=kill) as proxy:
            running = app.start(objects, *flags, kubeconfig=proxy.kubeconfig)
            assert running.finish().code == -signal.SIGKILL, f"the run never came to {marker}"
        age_the_lock(app)


@pytest.mark.parametrize("seed", [1, 2])
def test_a_kill_in_every_phase_restarts_no_pod_twice(fleet, fleet_app, seed):
    app, chance = fleet_app, random.Random(seed)
    app.install(release(V1, config_map("old")))
    points = [
        ("/leases", 1),
        ("/secrets", 1),  # The undo log.
        ("/configmaps/planner.release", 1),
        ("/secrets", 2),  # The revision.
        ("/serviceaccounts/worker", 1),
        ("/configmaps/settings", 1),
        ("/daemonsets/agent", 1),
        ("/pods/", 1),
        ("/pods/", chance.randint(1, 6)),
        ("/pods/", chance.randint(1, 6)),
        ("/daemonsets/agent", 2),
        ("/configmaps/old", 1),
        ("/secrets/planner.release", 1),
        ("/configmaps/planner.release", 2),  # The commit.
    ]
    with Observer(app.cluster, app.namespace) as observer:
        killed_at(app, release(V2), *points[:8])
        status = app.status()
        assert (status["state"], status["reason"]) == ("Progressing", "Interrupted")
        killed_at(app, release(V2), *points[8:])
        app.install(release(V2))

    assert observer.peak <= 5
    assert observer.restarts == dict.fromkeys(fleet.nodes, 1)
    assert app.diff(release(V2)).code == 0
    assert [revision["outcome"] for revision in app.history()] == ["applied", "applied"]
    assert len(app.cluster.list("v1", "Secret", app.namespace)) == 2  # No undo log is left.


def test_a_killed_first_install_resumes_when_its_lock_lapses_by_itself(sandbox, app):
    with sandbox.behave(Behaviour(ready=False), V1):
        running = app.start(release(V1))
        next(event for event in running.events() if event["event"] == "waiting")
        running.kill()
    app.install(release(V1))


def test_the_state_to_restore_survives_a_kill(sandbox, app):
    app.install(release(V1))
    sandbox.behave(Behaviour(crash_after=0), V2)
    killed_at(app, release(V2), ("/pods/", 1))
    assert app.apply(release(V2), "--grace", "1s").code == 3
    assert app.diff(release(V1)).code == 0


def test_a_restore_brings_back_what_a_killed_run_had_pruned(app):
    def reading(name, image):
        return [config_map(name), deployment(image, reads=name)]

    app.install(reading("first", V1))
    killed_at(app, reading("second", V2), (f"DELETE /api/v1/namespaces/{app.namespace}/configmaps/first", 1))
    assert restored(app, app.apply(reading("second", f"{V2}-unpullable"), "--grace", "1s"))
    assert ending(app.install(reading("first", V1))) == (0, "NothingToChange")


def test_an_api_server_restart_in_mid_rollout_is_ridden_out(new_sandbox, app_on):
    sandbox = new_sandbox(8)
    app = app_on(sandbox)
    app.install(release(V1))
    sandbox.behave(Behaviour(start_delay=1), V2)
    with Observer(app.cluster, app.namespace) as observer:
        running = app.start(release(V2))
        next(event for event in running.events() if len(event.get("nodes", ())) > 1)
        sandbox.restart_api_server(down_for=13)  # Longer than the lock lasts.
        succeeded(checked(running.finish()))
    assert observer.restarts == dict.fromkeys(sandbox.nodes, 1)


def test_a_watch_that_expires_in_mid_rollout_is_listed_again(app):
    app.install(release(V1))

    def expire(method, path):
        if method == "DELETE" and "/pods/" in path:
            proxy.expire_watches()

    with FaultProxy(app.kubeconfig, before=expire) as proxy, Observer(app.cluster, app.namespace) as observer:
        succeeded(app.apply(release(V2), kubeconfig=proxy.kubeconfig))
    assert (observer.peak, set(observer.restarts.values())) == (1, {1})


def test_a_second_apply_waits_for_the_lock_and_names_its_holder(sandbox, app):
    app.install(release(V1))
    with sandbox.behave(Behaviour(ready=False), V2):
        first = app.start(release(V2))
        next(event for event in first.events() if event["event"] == "nodes")
        second = app.start(release(V2))
        assert f"(pid {first.pid}," in next(second.events())["message"]
        assert app.status()["reason"] == "RunUnderWay"
    succeeded(first.finish())
    assert ending(succeeded(second.finish())) == (0, "NothingToChange")


def test_a_run_that_loses_the_lock_stops_writing(sandbox, app):
    app.install(release(V1))
    with sandbox.behave(Behaviour(ready=False), V2):
        running = app.start(release(V2))
        next(event for event in running.events() if event["event"] == "nodes")
        app.cluster.patch(lock_address(app.name, app.namespace), {"spec": {"holderIdentity": "a colleague"}})
        result = running.finish()
    assert result.code == 3
    assert ending(result) == (3, "LockLost")
    assert sorted(app.images().values()) == sorted([V1, V1, V2])
    assert app.cluster.get(lock_address(app.name, app.namespace))["spec"]["holderIdentity"] == "a colleague"


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 3), (signal.SIGTERM, 143)])
def test_a_signal_stops_the_run_cleanly_and_frees_the_lock(sandbox, app, number, code):
    app.install(release(V1))
    with sandbox.behave(Behaviour(ready=False), V2):
        running = app.start(release(V2))
        next(event for event in running.events() if event["event"] == "nodes")
        running.send_signal(number)
        result = checked(running.finish())
    assert (result.code, result.events()[-1]["state"]) == (code, "Progressing")
    assert app.cluster.get(lock_address(app.name, app.namespace)) is None
    eventually(lambda: app.status()["reason"] == "Interrupted")
    app.install(release(V2))
