"""What rendering knows about a cluster: worked out from live objects, or read from a file."""

import base64
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from planner.documents.limits import input_error
from planner.documents.parse import parse
from planner.documents.validate import load_schema, validate
from planner.errors import InputError, Location, PlannerError
from planner.kube.objects import Manifest, Ref, dig
from planner.kube.strategy import is_held
from planner.kube.versions import version_number
from planner.reasons import Reason
from planner.redact import HIDDEN, Redactor, has_hidden
from planner.render.bundles.custom_resource import BundleInput, is_secret_lookup
from planner.render.bundles.versions import is_version
from planner.render.cluster_settings import (
    API_SERVER,
    CLUSTER_VERSION,
    OPENSHIFT_CONFIG,
    PROXY,
    SYSTEM_NAMESPACE,
    TlsProfile,
    is_openshift,
    proxy_variables,
    tls_profile,
)
from planner.render.request import RenderRequest

_USER_INFO = re.compile(r"(?:(?<=://)|^(?!\w+://)).*@")
_HOW_TO_COMPLETE = f"write it in place of {HIDDEN} in a copy of that file that stays out of Git"


@dataclass(frozen=True, slots=True, kw_only=True)
class Installed:
    """What a bundle's `observe.yaml.j2` found in the live objects of one custom resource."""

    resource: str
    versions: tuple[str, ...] = ()  # More than one while an upgrade is half done.
    values: Manifest = field(default_factory=dict)
    unreadable: tuple[str, ...] = ()  # Lookups that the credentials may not read. With any, the rest is unknown.


@dataclass(frozen=True, slots=True, kw_only=True)
class Facts:
    """What templates and overrides may know about a cluster. The defaults stand for no cluster at all."""

    kubernetes_version: str | None = None
    api_versions: frozenset[str] = frozenset()
    kinds: frozenset[str] = frozenset()  # Such as apps/v1/Deployment, as charts ask for them.
    openshift: bool = False
    cluster_id: str | None = None
    tls: TlsProfile | None = None
    proxy: Mapping[str, str] = field(default_factory=dict)
    unreadable: frozenset[str] = frozenset()  # Which of "tls" and "proxy" the credentials may not read.
    recorded_version: str | None = None
    installed: Installed | None = None
    # The decoded data of the Secrets that a built-in bundle looks up. Never written anywhere.
    secrets: Mapping[str, Mapping[str, str]] = field(default_factory=dict, repr=False)


def derive_facts(
    request: RenderRequest | None,
    *,
    server_version: Manifest,
    api_versions: frozenset[str],
    found: Mapping[Ref, Manifest],
    unreadable: frozenset[Ref],
    recorded_version: str | None,
) -> Facts:
    """Returns the facts that live objects give. A lookup in neither `found` nor `unreadable` does not exist."""
    configured = OPENSHIFT_CONFIG in api_versions
    # A cluster without OpenShift's config API has none of these objects, so it does not matter if they are forbidden.
    hidden = {source for source in (CLUSTER_VERSION, API_SERVER, PROXY) if configured and source.ref in unreadable}
    cluster_id = dig(found.get(CLUSTER_VERSION.ref), "spec", "clusterID")
    if not cluster_id and CLUSTER_VERSION not in hidden:
        cluster_id = dig(found.get(SYSTEM_NAMESPACE.ref), "metadata", "uid")
    bundle_input = request.bundle_input if request else None
    lookups = bundle_input.lookups if bundle_input else {}
    return Facts(
        kubernetes_version=version_number(server_version.get("gitVersion") or "")
        or version_number(f"{server_version.get('major')}.{server_version.get('minor')}"),
        api_versions=api_versions,
        openshift=is_openshift(api_versions),
        cluster_id=cluster_id,
        tls=tls_profile(found.get(API_SERVER.ref)) if configured and API_SERVER not in hidden else None,
        proxy=proxy_variables(found.get(PROXY.ref)),
        unreadable=frozenset(name for name, source in (("tls", API_SERVER), ("proxy", PROXY)) if source in hidden),
        recorded_version=recorded_version,
        installed=observe(bundle_input, found, unreadable, recorded_version) if bundle_input else None,
        secrets={
            name: secret_data(found[at.ref]) for name, at in lookups.items() if is_secret_lookup(at) and at.ref in found
        },
    )


def secret_data(secret: Manifest) -> dict[str, str]:
    """Returns a Secret's values as text. One that is not base64 is skipped, and left for the server to reject."""
    decoded = {}
    encoded, plain = (found if isinstance(found := secret.get(key), dict) else {} for key in ("data", "stringData"))
    for key, value in encoded.items():
        try:
            decoded[key] = base64.b64decode(str(value)).decode(errors="replace")
        except ValueError:
            continue
    return decoded | {key: str(value) for key, value in plain.items()}


def observe(
    bundle_input: BundleInput, found: Mapping[Ref, Manifest], unreadable: frozenset[Ref], recorded: str | None
) -> Installed:
    """Runs the bundle's `observe.yaml.j2` on the live objects that it looks up, other than Secrets."""
    resource = str(bundle_input.address.ref)
    lookups = {name: address.ref for name, address in bundle_input.lookups.items() if not is_secret_lookup(address)}
    if hidden := tuple(str(ref) for ref in lookups.values() if ref in unreadable):
        return Installed(resource=resource, unreadable=hidden)
    seen = bundle_input.steps.render("observe", live={name: found.get(ref) for name, ref in lookups.items()}) or {}
    # While a rollout is held, some nodes still run the recorded version, which no template names any more.
    behind = [recorded] if recorded and any(is_held(found.get(ref, {})) for ref in lookups.values()) else []
    versions = tuple(dict.fromkeys(filter(is_version, (*seen.get("versions", ()), *behind))))
    return Installed(resource=resource, versions=versions, values=seen.get("values", {}))


def facts_document(facts: Facts) -> Manifest:
    """Returns the content of a facts file. Secrets are left out, and other credentials are hidden."""
    installed = facts.installed
    document = {
        "apiVersion": "planner.dev/v1",
        "kind": "Facts",
        "kubernetesVersion": facts.kubernetes_version,
        "openshift": facts.openshift,
        "clusterId": facts.cluster_id,
        "tls": facts.tls and facts.tls.as_json(),
        "proxy": {name: _USER_INFO.sub(f"{HIDDEN}@", url) for name, url in facts.proxy.items()},
        "unreadable": sorted(facts.unreadable),
        "recordedVersion": facts.recorded_version,
        "installed": installed
        and {
            "resource": installed.resource,
            "versions": list(installed.versions),
            "values": Redactor().data(installed.values),
            **({"unreadable": list(installed.unreadable)} if installed.unreadable else {}),
        },
        "apiVersions": sorted(facts.api_versions),
        "kinds": sorted(facts.kinds),
    }
    return {key: value for key, value in document.items() if value or value is False}


def lack_in(name: str, values: Mapping[str, object]) -> tuple[str, str] | None:
    """Returns the problem and its remedy, if a facts file has left out a credential of the fact called `name`."""
    if keys := [f"{name}.{key}" for key, value in values.items() if has_hidden(value)]:
        return f"the facts lack the credential in {', '.join(keys)}, which `planner facts` hides", _HOW_TO_COMPLETE
    return None


def require_whole(name: str, values: Mapping[str, object]) -> None:
    if lack := lack_in(name, values):
        raise PlannerError(lack[0], remedy=lack[1], reason=Reason.INVALID_INPUT)


def with_stand_ins(facts: Facts) -> Facts:
    """Returns the facts with a made-up credential for each hidden one, for objects that are never applied."""

    def filled(values: Mapping[str, Any]) -> Manifest:
        return dict(json.loads(json.dumps(dict(values)).replace(HIDDEN, "(withheld):(withheld)")))

    installed = facts.installed and replace(facts.installed, values=filled(facts.installed.values))
    return replace(facts, proxy=filled(facts.proxy), installed=installed)


def parse_facts(data: bytes, file: str) -> Facts:
    """Returns the facts in a file that `planner facts` wrote."""
    documents = parse(data, file)
    if len(documents) != 1 or dig(documents[0].content, "kind") != "Facts":
        raise input_error(Location(file), "this is not a file of facts", "make one with `planner facts`")
    if problems := validate(documents[0], load_schema("facts.json")):
        raise InputError(problems)
    content = documents[0].content
    tls, installed = content.get("tls"), content.get("installed")
    return Facts(
        kubernetes_version=content.get("kubernetesVersion", "").removeprefix("v") or None,
        api_versions=frozenset(content.get("apiVersions", ())),
        kinds=frozenset(content.get("kinds", ())),
        openshift=content.get("openshift", False),
        cluster_id=content.get("clusterId"),
        tls=tls and TlsProfile(tls["minVersion"], tuple(tls.get("ciphers", ()))),
        proxy=content.get("proxy", {}),
        unreadable=frozenset(content.get("unreadable", ())),
        recorded_version=content.get("recordedVersion"),
        installed=installed
        and Installed(
            resource=installed["resource"],
            versions=tuple(filter(is_version, installed.get("versions", ()))),
            values=installed.get("values", {}),
            unreadable=tuple(installed.get("unreadable", ())),
        ),
    )
