"""The objects that give a cluster's identity and OpenShift's cluster-wide settings, and what they mean."""

from collections.abc import Set
from dataclasses import dataclass

from planner.kube.objects import Address, Manifest, dig

OPENSHIFT_CONFIG = "config.openshift.io/v1"

SYSTEM_NAMESPACE = Address("v1", "Namespace", "", "kube-system")
CLUSTER_VERSION = Address(OPENSHIFT_CONFIG, "ClusterVersion", "", "version")
API_SERVER = Address(OPENSHIFT_CONFIG, "APIServer", "", "cluster")
PROXY = Address(OPENSHIFT_CONFIG, "Proxy", "", "cluster")
FACT_SOURCES = (SYSTEM_NAMESPACE, CLUSTER_VERSION, API_SERVER, PROXY)

# IANA's name for each OpenSSL cipher suite that Go supports. TLS 1.3 suites are absent: Go cannot configure them.
_INTERMEDIATE = {
    "ECDHE-ECDSA-AES128-GCM-SHA256": "TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256",
    "ECDHE-RSA-AES128-GCM-SHA256": "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256",
    "ECDHE-ECDSA-AES256-GCM-SHA384": "TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384",
    "ECDHE-RSA-AES256-GCM-SHA384": "TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384",
    "ECDHE-ECDSA-CHACHA20-POLY1305": "TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256",
    "ECDHE-RSA-CHACHA20-POLY1305": "TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256",
}
_OLD = _INTERMEDIATE | {
    "ECDHE-ECDSA-AES128-SHA256": "TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA256",
    "ECDHE-RSA-AES128-SHA256": "TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA256",
    "ECDHE-ECDSA-AES128-SHA": "TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA",
    "ECDHE-RSA-AES128-SHA": "TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA",
    "ECDHE-ECDSA-AES256-SHA": "TLS_ECDHE_ECDSA_WITH_AES_256_CBC_SHA",
    "ECDHE-RSA-AES256-SHA": "TLS_ECDHE_RSA_WITH_AES_256_CBC_SHA",
    "AES128-GCM-SHA256": "TLS_RSA_WITH_AES_128_GCM_SHA256",
    "AES256-GCM-SHA384": "TLS_RSA_WITH_AES_256_GCM_SHA384",
    "AES128-SHA256": "TLS_RSA_WITH_AES_128_CBC_SHA256",
    "AES128-SHA": "TLS_RSA_WITH_AES_128_CBC_SHA",
    "AES256-SHA": "TLS_RSA_WITH_AES_256_CBC_SHA",
    "DES-CBC3-SHA": "TLS_RSA_WITH_3DES_EDE_CBC_SHA",
}


@dataclass(frozen=True, slots=True)
class TlsProfile:
    min_version: str  # As Go's flags spell it: VersionTLS12.
    ciphers: tuple[str, ...] = ()  # IANA's names.

    def as_json(self) -> Manifest:
        return {"minVersion": self.min_version, "ciphers": list(self.ciphers)}


_PROFILES = {
    "Old": TlsProfile("VersionTLS10", tuple(_OLD.values())),
    "Intermediate": TlsProfile("VersionTLS12", tuple(_INTERMEDIATE.values())),
    "Modern": TlsProfile("VersionTLS13"),
}


def is_openshift(api_versions: Set[str]) -> bool:
    """Whether a cluster that serves these APIs is OpenShift. MicroShift has routes, and no config API."""
    return OPENSHIFT_CONFIG in api_versions or "route.openshift.io/v1" in api_versions


def tls_profile(api_server: Manifest | None) -> TlsProfile:
    """Returns the TLS profile that OpenShift's APIServer object sets. Its default is Intermediate."""
    profile = dig(api_server, "spec", "tlsSecurityProfile")
    custom = dig(profile, "custom")
    if dig(profile, "type") != "Custom" or not custom:
        return _PROFILES.get(dig(profile, "type"), _PROFILES["Intermediate"])
    version = dig(custom, "minTLSVersion") or "VersionTLS12"
    names = (_OLD.get(name, name) for name in dig(custom, "ciphers", default=()))
    return TlsProfile(version, () if version == "VersionTLS13" else tuple(n for n in names if n in _OLD.values()))


def proxy_variables(proxy: Manifest | None) -> dict[str, str]:
    """Returns the proxy env vars from the Proxy's status, where noProxy includes the cluster's own networks."""
    fields = {"HTTP_PROXY": "httpProxy", "HTTPS_PROXY": "httpsProxy", "NO_PROXY": "noProxy"}
    return {name: value for name, field in fields.items() if (value := dig(proxy, "status", field))}
