import pytest

from planner.documents.write import to_yaml
from planner.errors import InputError
from planner.render.cluster_settings import API_SERVER, CLUSTER_VERSION, PROXY, TlsProfile
from planner.render.facts import Facts, facts_document
from planner.render.sources.facts_file import read_facts
from tests.render.helpers import OPENSHIFT, facts_for, ibm, manifest, rendered, request_for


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
