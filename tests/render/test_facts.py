from dataclasses import replace

import pytest

from planner.documents.write import to_yaml
from planner.errors import InputError, PlannerError
from planner.reasons import Reason
from planner.redact import HIDDEN
from planner.render.cluster_settings import API_SERVER, CLUSTER_VERSION, PROXY, TlsProfile
from planner.render.facts import Facts, facts_document, parse_facts, with_stand_ins
from planner.render.sources.facts_file import read_facts
from tests.render.helpers import OPENSHIFT, config_map, daemonset, facts_for, ibm, manifest, rendered, request_for


def with_profile(profile):
    server = manifest("config.openshift.io/v1", "APIServer", "cluster", spec={"tlsSecurityProfile": profile})
    return facts_for(None, server, api_versions=OPENSHIFT).tls


def test_plain_kubernetes():
    facts = facts_for(None, server="v1.31.4-eks-2d5f260", unreadable=[CLUSTER_VERSION.ref, API_SERVER.ref])
    assert facts == Facts(kubernetes_version="1.31.4", api_versions=frozenset({"v1"}), cluster_id="system-uid")


def test_the_named_tls_profiles():
    assert with_profile(None) == with_profile({"type": "Intermediate"})
    assert (with_profile(None).min_version, len(with_profile(None).ciphers)) == ("VersionTLS12", 6)
    assert with_profile({"type": "Modern"}) == TlsProfile("VersionTLS13", ())
    assert with_profile({"type": "Old"}).min_version == "VersionTLS10"
    assert "TLS_RSA_WITH_3DES_EDE_CBC_SHA" in with_profile({"type": "Old"}).ciphers


def test_a_custom_profile_keeps_the_ciphers_that_go_can_be_given():
    ciphers = ["TLS_AES_128_GCM_SHA256", "DHE-RSA-AES128-GCM-SHA256", "ECDHE-RSA-CHACHA20-POLY1305", "AES128-SHA"]
    assert with_profile(
        {"type": "Custom", "custom": {"minTLSVersion": "VersionTLS11", "ciphers": ciphers}}
    ) == TlsProfile("VersionTLS11", ("TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256", "TLS_RSA_WITH_AES_128_CBC_SHA"))


def test_the_proxy_is_read_from_its_status():
    fields = {"spec": {"httpProxy": "http://asked"}, "status": {"httpsProxy": "http://p", "noProxy": ".svc"}}
    proxy = manifest("config.openshift.io/v1", "Proxy", "cluster", **fields)
    assert facts_for(None, proxy, api_versions=OPENSHIFT).proxy == {"HTTPS_PROXY": "http://p", "NO_PROXY": ".svc"}


@pytest.mark.parametrize("unreadable", [(), (API_SERVER.ref, PROXY.ref)])
def test_facts_survive_their_file(tmp_path, unreadable):
    live = rendered(ibm("2.9.0")).objects
    facts = facts_for(
        request_for(ibm("2.10.0")), *live, api_versions=OPENSHIFT, unreadable=unreadable, recorded="2.9.0"
    )
    (tmp_path / "facts.yaml").write_text(to_yaml(facts_document(facts)))
    assert read_facts(tmp_path / "facts.yaml") == facts
    assert (set(facts.installed.versions), facts.installed.values["prefix"], bool(facts.tls)) == (
        {"2.9.0"},
        "cg",
        not unreadable,
    )


def test_secrets_are_in_neither_the_file_nor_a_log():
    facts = Facts(secrets={"config": {"password": "marker"}})
    assert "marker" not in f"{facts_document(facts)} {facts}"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "not a file of facts"),
        ("- 1", "not a file of facts"),
        ("kind: Facts\napiVersion: planner.dev/v2", "facts.yaml:2: apiVersion must be planner.dev/v1"),
        ("kind: Facts\napiVersion: planner.dev/v1\nkubernetesVersion: 1.30", "quote it"),
        (None, "cannot read it"),
    ],
)
def test_a_bad_file(tmp_path, text, words):
    if text is not None:
        (tmp_path / "facts.yaml").write_text(text)
    with pytest.raises(InputError, match=words):
        read_facts(tmp_path / "facts.yaml")


def through_a_file(facts):
    return parse_facts(to_yaml(facts_document(facts)).encode(), "facts.yaml")


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("http://me:p@ss/1@proxy:3128", f"http://{HIDDEN}@proxy:3128"),
        ("me:pw@proxy", f"{HIDDEN}@proxy"),
        ("http://proxy:3128", "http://proxy:3128"),
    ],
)
def test_a_proxys_credentials_are_not_in_the_file(url, shown):
    assert through_a_file(Facts(proxy={"HTTP_PROXY": url})).proxy == {"HTTP_PROXY": shown}


def test_only_a_render_that_needs_the_proxys_password_is_refused():
    facts = through_a_file(Facts(openshift=True, proxy={"HTTPS_PROXY": "http://me:pw@proxy:3128"}))
    driver = daemonset("csi", [{"name": "plugin"}, {"name": "registrar", "args": ["--csi-address=/csi.sock"]}])
    inputs = driver, config_map("app-planner", clusterProxy="true")
    with pytest.raises(PlannerError, match="HTTPS_PROXY") as caught:
        rendered(*inputs, facts=facts, release="app")
    assert caught.value.reason is Reason.INVALID_INPUT
    assert rendered(*inputs, facts=with_stand_ins(facts), release="app").rules.secret_env == {"HTTPS_PROXY"}
    assert HIDDEN not in str(rendered(ibm("2.10.0"), facts=facts).objects)


def test_a_credential_that_a_bundle_observes_is_hidden_and_never_rendered():
    facts = facts_for(request_for(ibm("2.10.0")), *rendered(ibm("2.9.0")).objects)
    installed = replace(facts.installed, values=facts.installed.values | {"password": "marker"})
    facts = through_a_file(replace(facts, installed=installed))
    assert facts.installed.values["password"] == HIDDEN
    with pytest.raises(PlannerError, match=r"installed\.values\.password"):
        rendered(ibm("2.10.0"), facts=facts)
