"""The variables that tell a bundle's templates about the cluster and the upgrade."""

from typing import Any

from planner.kube.objects import Ref
from planner.kube.sops import is_encrypted
from planner.render.bundles.custom_resource import BundleInput, is_secret_lookup
from planner.render.bundles.unreadable_fact import UnreadableFact
from planner.render.bundles.versions import UpgradePath, features_of, upgrade_path
from planner.render.cluster_settings import API_SERVER, PROXY
from planner.render.facts import Facts, Installed, lack_in, require_whole, secret_data
from planner.render.request import RenderRequest


def installed_for(bundle_input: BundleInput, facts: Facts) -> Installed | None:
    """Returns what the facts say is installed, or None if they were taken for another custom resource or for none."""
    return facts.installed if facts.installed and facts.installed.resource == str(bundle_input.address.ref) else None


def upgrade_path_for(bundle_input: BundleInput, facts: Facts) -> UpgradePath:
    installed = installed_for(bundle_input, facts)
    recorded = facts.recorded_version if installed is facts.installed else None
    if not bundle_input.bundle.versions and recorded not in {version.name for version in bundle_input.versions}:
        recorded = None  # It is the version of another component, which the resource had before.
    return upgrade_path(bundle_input.versions, bundle_input.version, installed.versions if installed else (), recorded)


def template_context(
    request: RenderRequest, bundle_input: BundleInput, facts: Facts, cluster: str | None = None
) -> dict[str, Any]:
    """Returns what object templates, `rules.yaml.j2` and `status.yaml.j2` see besides the custom resource."""
    installed = installed_for(bundle_input, facts)
    seen = installed if installed and not installed.unreadable else None
    require_whole("installed.values", seen.values if seen else {})
    path = upgrade_path_for(bundle_input, facts)
    return {
        "facts": _cluster(facts),
        "observed": seen.values if seen else None,
        "move": {
            "firstInstall": bool(seen and not seen.versions and not facts.recorded_version),
            "from": None if path.down else path.start,
            "features": features_of(bundle_input.versions, None if path.down else path.start),
            "hops": [] if path.down else list(path.hops),
        },
        "secrets": _secrets(request, bundle_input, facts),
        "cluster": cluster,
        "resolved": dict(request.resolve),
        "imagesOnly": request.images_only,
        "hostAliases": list(request.overrides.host_aliases),
    }


def _cluster(facts: Facts) -> dict[str, Any]:
    known = {
        "kubernetesVersion": facts.kubernetes_version,
        "apiVersions": sorted(facts.api_versions),
        "openshift": facts.openshift,
        "clusterId": facts.cluster_id,
        "tls": facts.tls and facts.tls.as_json(),
        "proxy": dict(facts.proxy),
    }
    unknown = {
        name: UnreadableFact(
            f"the bundle needs {source.ref}, which these credentials cannot read", "grant them get on it"
        )
        for name, source in (("tls", API_SERVER), ("proxy", PROXY))
        if name in facts.unreadable
    }
    if lack := lack_in("proxy", facts.proxy):
        unknown["proxy"] = UnreadableFact(*lack)
    return known | unknown


def _secrets(request: RenderRequest, bundle_input: BundleInput, facts: Facts) -> dict[str, dict[str, str]]:
    """Returns the data of the Secrets that the bundle looks up. One given with -f wins, as it will be applied."""
    wanted = {address.ref: name for name, address in bundle_input.lookups.items() if is_secret_lookup(address)}
    found = {name: dict(facts.secrets[name]) for name in wanted.values() if name in facts.secrets}
    given = (document.content for document in request.documents if wanted and not is_encrypted(document.content))
    return found | {wanted[Ref.of(secret)]: secret_data(secret) for secret in given if Ref.of(secret) in wanted}
