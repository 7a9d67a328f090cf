import email.utils
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from planner.cluster import client as client_module
from planner.cluster.errors import (
    ApiError,
    ClusterError,
    Conflict,
    Forbidden,
    Invalid,
    Unreachable,
    WebhookUnavailable,
)
from planner.kube.objects import Address
from tests.support.fake_server import CONFIG_MAPS, drop, ok, refuse, stall
from tests.support.waiting import eventually

A = Address("v1", "ConfigMap", "default", "a")
PATH = f"{CONFIG_MAPS}/a"
OBJECT = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}}


def half_an_answer(handler):
    handler.wfile.write(b'HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n{"a"')
    drop(handler)


TRANSIENT = {
    **{str(code): refuse(code) for code in (401, 409, 429, 500, 502, 503, 504)},
    "a gateway's page": lambda handler: handler.answer(502, b"<html>\nBad Gateway"),
    "dropped": drop,
    "half an answer": half_an_answer,
}


@pytest.mark.parametrize("fault", TRANSIENT.values(), ids=TRANSIENT)
def test_a_transient_fault_is_retried_with_before_write_called_each_time(fake, client, fault):
    fake.script(PATH, fault, fault, ok(OBJECT))
    log = []
    view = client.with_policy(retry_timeout=60, before_write=lambda: log.append("guard"), on_retry=log.append)
    assert view.apply(OBJECT) == OBJECT
    assert log[::2] == ["guard"] * 3
    assert [reason.startswith(f"PATCH {PATH}: ") and "\n" not in reason for reason in log[1::2]] == [True, True]


FINAL = {
    "400": (refuse(400), Invalid),
    "403": (refuse(403), Forbidden),
    "413": (refuse(413), Invalid),
    "415": (refuse(415), ApiError),
    "redirect": (refuse(302, headers=[("Location", "/version")]), ApiError),
    "denied with a 500": (refuse(500, 'admission webhook "w" denied the request: no'), Invalid),
    "conversion": (refuse(500, "conversion webhook for a/v1, Kind=B failed: Post: EOF"), WebhookUnavailable),
    "a login page": (ok(b"<html>"), ClusterError),
}


@pytest.mark.parametrize(("answer", "expected"), FINAL.values(), ids=FINAL)
def test_a_final_answer_is_not_retried(fake, client, answer, expected):
    fake.script(PATH, answer, ok(OBJECT))
    with pytest.raises(ClusterError) as caught:
        client.apply(OBJECT)
    assert type(caught.value) is expected
    assert len(fake.seen) == 1


@pytest.mark.parametrize(
    ("style", "body"),
    [
        ("merge", {"metadata": {"resourceVersion": "1"}}),
        ("merge", {"metadata": {"uid": "1"}}),
        ("json", [{"op": "replace", "path": "/metadata/resourceVersion", "value": "1"}]),
    ],
)
def test_a_conflict_with_our_own_precondition_is_final(fake, client, style, body):
    fake.script(PATH, refuse(409), ok(OBJECT))
    with pytest.raises(Conflict):
        client.patch(A, body, style=style)


def test_a_transient_conflict_is_not_taken_for_a_finished_deletion(fake, client):
    fake.script(PATH, refuse(409, "the object has been modified"), ok({}))
    client.delete(A, uid="1")
    assert len(fake.asked(PATH)) == 2


def test_before_write_stops_a_retry_and_is_not_called_for_reads_or_dry_runs(fake, client):
    def guard():
        if fake.asked(PATH):
            raise RuntimeError("lock lost")

    view = client.with_policy(retry_timeout=60, before_write=guard)
    fake.script(PATH, refuse(500), ok(OBJECT))
    with pytest.raises(RuntimeError, match="lock lost"):
        view.apply(OBJECT)
    assert len(fake.asked(PATH)) == 1
    assert view.get(A) == view.apply(OBJECT, dry_run=True) == OBJECT


def test_retry_after_is_honoured(fake, client, monkeypatch):
    waits = []
    monkeypatch.setattr(client._sender.transport.closed, "wait", waits.append)
    fake.script(PATH, refuse(429, headers=[("Retry-After", "7")]), ok(OBJECT))
    client.with_policy(retry_timeout=600).get(A)
    assert waits == [7]


@pytest.mark.parametrize(("fault", "expected"), [(refuse(503, "etcd is down"), ApiError), (drop, Unreachable)])
def test_retries_end_at_the_retry_timeout(fake, client, fault, expected):
    fake.script(PATH, fault)
    with pytest.raises(expected):
        client.with_policy(retry_timeout=0.2).get(A)
    assert len(fake.asked(PATH)) > 1


def test_a_first_request_that_is_dropped_is_tried_again_but_not_for_long(fake, reach):
    fake.script("/version", drop, ok({"major": "1"}))
    assert reach(fake.url).version() == {"major": "1"}
    fake.script("/version", drop)
    with pytest.raises(Unreachable, match="TCP failed"):
        reach(fake.url).with_policy(retry_timeout=3600).version()


def test_logs_time_out_and_are_asked_once(fake, client, monkeypatch):
    monkeypatch.setattr(client_module, "_LOG_TIMEOUT", 0.1)
    fake.script("/api/v1/namespaces/n/pods/p/log", stall, ok(b"too late"))
    with pytest.raises(Unreachable, match="no answer in time"):
        client.logs("n", "p", "c", previous=False, lines=5)


def test_close_ends_a_request_that_waits_to_retry(fake, client):
    fake.script(PATH, refuse(429, headers=[("Retry-After", "600")]))
    with ThreadPoolExecutor() as pool:
        call = pool.submit(client.with_policy(retry_timeout=600).get, A)
        eventually(lambda: fake.asked(PATH))
        client.close()
        assert "was closed" in str(call.exception(timeout=30))


def restart(fake, wrong_answer, path, right_answer):
    """Simulates a restart: `path` gives the wrong answer until /readyz has been asked twice."""
    ready = threading.Event()
    fake.script("/readyz", refuse(500), lambda handler: (ready.set(), ok(b"ok")(handler)))
    fake.script(path, lambda handler: (ok(right_answer) if ready.is_set() else wrong_answer)(handler))
    fake.hang_up_on_all()  # The connections are idle, so no request fails: the closed sockets are the only sign.


@pytest.mark.parametrize("code", [401, 403, 404])
def test_a_starting_server_is_not_believed(fake, client, code):
    restart(fake, refuse(code), PATH, OBJECT)
    assert client.get(A) == OBJECT


def test_a_starting_server_is_not_believed_about_permissions(fake, client):
    path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
    restart(fake, ok({"status": {"allowed": False}}), path, {"status": {"allowed": True}})
    assert client.allowed("get", "", "pods")


def test_a_starting_server_is_not_believed_about_its_kinds(fake, reach):
    restart(fake, ok({"versions": []}), "/api", {"versions": ["v1"]})
    assert reach(fake.url).resource("v1", "Pod")


def test_a_ready_server_is_believed_at_once_over_one_connection(fake, client):
    fake.script(PATH, refuse(404))
    assert [client.get(A) for _ in range(5)] == [None] * 5
    assert len(fake.seen) == 5
    assert len({request.port for request in fake.seen}) == 1


def test_a_user_who_may_not_ask_about_readiness_can_still_work(fake, reach):
    fake.script("/readyz", refuse(403))
    fake.script(PATH, refuse(404))
    assert reach(fake.url).get(A) is None


@pytest.mark.parametrize("skew", [-3600, 0, 3600])
def test_now_follows_the_servers_clock(fake, client, monkeypatch, skew):
    monkeypatch.setattr(time, "time", lambda: 2e9)
    fake.script("/version", ok({}, [("Date", email.utils.formatdate(2e9 + skew, usegmt=True))]))
    client.version()
    assert client.now() == pytest.approx(2e9 + skew, abs=0.5 if skew else 0)
