import base64
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from planner.cluster.errors import ApiError
from planner.kube.objects import Address, uid_of
from planner.redact import secret_reply
from tests.support.waiting import eventually


def encoded(text):
    return base64.b64encode(text.encode()).decode()


VALUES = ("hunter2", "86420135", "live-value")


def assert_says_only(error, expected):
    shown = f"{error} {error!r} {error.message} {error.causes}"
    assert expected in shown
    assert [value for value in VALUES if value in shown or encoded(value).rstrip("=") in shown] == []


@pytest.fixture
def secret(namespace):
    return {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s", "namespace": namespace}}


FAULTY = {
    "a number": ({"stringData": {"pin": 86420135}}, "pin"),
    "a list": ({"stringData": ["hunter2"]}, "stringData"),
    "a mapping": ({"stringData": {"login": {"password": "hunter2"}}}, "stringData"),
    "not base64": ({"data": {"password": "hunter2!"}}, "base64"),
    "a bad key": ({"stringData": {"bad key": "hunter2"}}, "a valid config key must consist of"),
    "not JSON": (
        {"type": "kubernetes.io/dockerconfigjson", "stringData": {".dockerconfigjson": "hunter2"}},
        "invalid character (hidden)",
    ),
}


@pytest.mark.parametrize(("content", "expected"), FAULTY.values(), ids=FAULTY)
def test_a_faulty_secret_is_explained_without_its_values(cluster, secret, content, expected):
    with pytest.raises(ApiError) as caught:
        cluster.with_policy(retry_timeout=60, on_retry=pytest.fail).apply(secret | content)
    assert_says_only(caught.value, expected)


def test_a_refused_patch_does_not_show_the_live_values(cluster, secret):
    cluster.create(secret | {"stringData": {"old": "live-value"}})
    for style in ("merge", "strategic"):
        with pytest.raises(ApiError) as caught:
            cluster.with_policy(retry_timeout=0).patch(Address.of(secret), {"data": {"pin": 86420135}}, style=style)
        assert_says_only(caught.value, "[]uint8" if style == "merge" else "")


def test_a_policy_that_quotes_a_value(cluster, namespace, secret):
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["secrets"], "operations": ["CREATE"]}
    selector = {"matchLabels": {"kubernetes.io/metadata.name": namespace}}
    specs = {
        "ValidatingAdmissionPolicy": {
            "matchConstraints": {"resourceRules": [rule], "namespaceSelector": selector},
            "validations": [{"expression": "false", "messageExpression": "'too weak: ' + object.data.password"}],
        },
        "ValidatingAdmissionPolicyBinding": {"policyName": namespace, "validationActions": ["Deny"]},
    }
    common = {"apiVersion": "admissionregistration.k8s.io/v1", "metadata": {"name": namespace}}
    if not cluster.resource(common["apiVersion"], "ValidatingAdmissionPolicy"):
        pytest.skip("admission policies need Kubernetes 1.30")
    created = [cluster.create(common | {"kind": kind, "spec": spec}) for kind, spec in specs.items()]
    try:
        with pytest.raises(ApiError) as caught:
            eventually(lambda: not cluster.apply(secret | {"stringData": {"password": "hunter2"}}, dry_run=True))
    finally:
        for manifest in created:
            cluster.delete(Address.of(manifest), uid=uid_of(manifest))
    assert_says_only(caught.value, "too weak: (hidden)")


@given(st.text(min_size=1).map("pw-{}-end".format), st.booleans())
def test_no_form_of_a_value_is_left(value, as_data):
    body = {"data": {"key": encoded(value)}} if as_data else {"stringData": {"key": value}}
    for form in (value, encoded(value), json.dumps(value)):
        assert secret_reply(f"refused {form} today", body).replace('"', "") == "refused (hidden) today"


def test_a_short_value_leaves_words_whole():
    assert secret_reply('data is invalid: "a"', {"stringData": {"key": "a"}}) == 'data is invalid: "(hidden)"'
