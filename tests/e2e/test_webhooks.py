"""A release that brings its own admission webhook, served here over TLS on loopback."""

import base64
import json
import ssl
import subprocess
import threading

import pytest

from planner.sandbox.certificates import Authority
from tests.support.app import checked, last_words, succeeded
from tests.support.manifests import deployment, widget, widget_crd, widget_webhook
from tests.support.proxy import DropConnection, Handler, LoopbackServer
from tests.support.stories import no_writes, refusal


class Admission(Handler):
    def serve(self, body):
        if not self.server.answering.is_set():
            raise DropConnection
        request = json.loads(body)["request"]
        allowed = request["object"]["spec"]["size"] < 10
        self.server.judged.append(request["name"])
        response = {"uid": request["uid"], "allowed": allowed, "status": {"message": "" if allowed else "too large"}}
        self.answer(200, {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response})


class Webhook(LoopbackServer):
    def __init__(self, folder):
        authority = Authority(folder, "webhook")
        self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._tls.load_cert_chain(*authority.issue("webhook", hosts=["127.0.0.1"]))
        self.answering, self.judged = threading.Event(), []
        super().__init__(Admission)
        bundle = base64.b64encode(authority.certificate.read_bytes()).decode()
        self.client_config = {"url": f"https://127.0.0.1:{self.server_port}/", "caBundle": bundle}

    def finish_request(self, request, client_address):
        with self._tls.wrap_socket(request, server_side=True, do_handshake_on_connect=False) as secured:
            super().finish_request(secured, client_address)


@pytest.fixture
def webhook(tmp_path):
    with Webhook(tmp_path) as server:
        yield server


@pytest.fixture
def product(webhook, group, tidied):
    return [tidied(widget_webhook(group, webhook.client_config)), deployment(), tidied(widget_crd(group))]


def test_a_webhook_that_answers_late_is_waited_for(app, webhook, product, group):
    run = app.start([widget(group, size=1), *product])
    waiting = next(event for event in run.events() if event["reason"] == "Retrying")
    assert (waiting["state"], waiting["object"]["kind"]) == ("Progressing", "Widget")
    with pytest.raises(subprocess.TimeoutExpired):
        run.wait(10)
    webhook.answering.set()
    succeeded(checked(run.finish()))
    assert "one" in webhook.judged


def test_a_denial_fails_at_once_and_is_a_blocker_from_then_on(app, sandbox, webhook, product, group):
    webhook.answering.set()
    objects = [widget(group, size=99), *product]
    denied = app.apply(objects)
    assert (denied.code, denied.events()[-1]["state"]) == (3, "Failed")
    assert "too large" in last_words(denied)
    assert webhook.judged == ["one"], "a denial is not tried again"
    with no_writes(sandbox):
        assert "too large" in refusal(app.apply(objects))
