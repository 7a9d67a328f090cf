"""Adjusts a rendered object before it is applied, so that the apply changes only what the user means to change."""

from collections.abc import Iterator
from typing import Any

from planner.diff.empty_maps import fill_volume_defaults, match_live_empty_maps
from planner.diff.fieldsets import Path
from planner.diff.nulls import ANY_VALUE, without_nulls
from planner.diff.ownership import editor_of
from planner.kube.objects import (
    FIELD_MANAGER,
    Manifest,
    Ref,
    annotations_of,
    dig,
    entries,
    is_configuration,
    is_secret,
    name_of,
)
from planner.kube.pods import is_restart_stamp, is_rolling
from planner.kube.scope import is_built_in, is_crd
from planner.kube.secrets import with_string_data_encoded
from planner.render.release import CONFIG_HASH

# An annotation on an adopted workload, with the hash of the configuration that its pods had when it was adopted. It is
# outside the pod template, so writing it restarts nothing.
CONFIG_BASELINE = "planner.dev/config-baseline"
REPLICAS = ("spec", "replicas")

_PLACEHOLDER_BUNDLES = ("", "Cg==")
_INJECTION_PREFIXES = ("cert-manager.io/inject-", "service.beta.openshift.io/inject-cabundle")


def normalised(manifest: Manifest, schema: Any = ANY_VALUE) -> Manifest:
    """Returns a copy of the manifest in a form whose fields server-side apply can own, and later remove.

    Nulls that mean "absent" are dropped, and a Secret's `stringData` becomes `data`. `schema` is a custom resource's
    OpenAPI schema, which says where null is a value.
    """
    ref = Ref.of(manifest)
    if is_built_in(ref.group):
        # In a CRD's schema or a ConfigMap's data, null is a value.
        verbatim = ("spec",) if is_crd(ref) else ("data", "stringData") if not ref.group else ()
        schema = {"properties": dict.fromkeys(verbatim, ANY_VALUE)}
    given = {key: value for key, value in manifest.items() if value is not None}
    result: Manifest = without_nulls(given | {"metadata": without_nulls(given["metadata"])}, schema)
    fill_volume_defaults(result)
    if is_configuration(ref) and isinstance(result.get("data"), dict):
        result["data"] = {key: _stored_text(value, is_secret(ref)) for key, value in result["data"].items()}
    result = with_string_data_encoded(result)
    if not ref.group and result.get("immutable") is True:
        # The server stores no empty map, so it would refuse `data: {}` as a change to an immutable object.
        result = {key: value for key, value in result.items() if value != {}}
    return result


def drop_controller_owned_fields(desired: Manifest, live: Manifest | None, *, is_autoscaled: bool) -> None:
    """Removes from `desired`, in place, the fields that a controller sets: aggregated rules, replicas and CA bundles.

    It also copies the live pod template's restart annotations and empty maps, so that no pod restarts by accident.
    """
    if desired["kind"] == "ClusterRole" and desired.get("aggregationRule"):
        desired.pop("rules", None)
    if live is None:
        return
    if is_autoscaled and isinstance(desired.get("spec"), dict):
        desired["spec"].pop("replicas", None)
    _drop_injected_ca_bundles(desired, live)
    _keep_platforms_pull_secrets(desired, live)
    match_live_empty_maps(desired, live)
    if is_rolling(Ref.of(desired)):
        for key, stamp in annotations_of(dig(live, "spec", "template")).items():
            if is_restart_stamp(key) and (annotations := template_annotations(desired)) is not None:
                annotations.setdefault(key, stamp)


def keep_baseline(desired: Manifest, live: Manifest, *, is_reconfigured: bool) -> None:
    """Removes, in place, the configuration hash from an adopted workload's pod template, until that hash changes.

    The running pods never had the hash, so adding it would restart them for nothing. CONFIG_BASELINE records it.
    """
    wanted = annotations_of(dig(desired, "spec", "template")).get(CONFIG_HASH)
    has_hash = CONFIG_HASH in annotations_of(dig(live, "spec", "template"))
    baseline = annotations_of(live).get(CONFIG_BASELINE) or (None if has_hash or is_reconfigured else wanted)
    if wanted is None or baseline is None:
        return
    # The baseline stays after the configuration changes. If that change is undone half-way, the template loses the hash
    # again, so the pods that were not yet replaced need no restart.
    desired["metadata"].setdefault("annotations", {})[CONFIG_BASELINE] = baseline
    if baseline == wanted:
        metadata = desired["spec"]["template"]["metadata"]
        del metadata["annotations"][CONFIG_HASH]
        if not metadata["annotations"]:
            del metadata["annotations"]


def template_annotations(workload: Manifest) -> dict[str, str] | None:
    """Returns the pod template's annotations, for changing in place, or None if the template has the wrong shape."""
    metadata = dig(workload, "spec", "template", "metadata")
    annotations = metadata.setdefault("annotations", {}) if isinstance(metadata, dict) else None
    return annotations if isinstance(annotations, dict) else None


def _keep_platforms_pull_secrets(desired: Manifest, live: Manifest) -> None:
    """OpenShift appends a Secret of its own to each ServiceAccount's list, which the server takes only as a whole."""
    if desired["kind"] != "ServiceAccount" or not isinstance(wanted := desired.get("imagePullSecrets"), list):
        return
    present, prefix = entries(live, "imagePullSecrets"), f"{name_of(live)}-dockercfg-"
    added = [each for each in present if each not in wanted and str(each.get("name")).startswith(prefix)]
    is_settled = [each for each in present if each not in added] == wanted
    desired["imagePullSecrets"] = present if is_settled else wanted + added


def _drop_injected_ca_bundles(desired: Manifest, live: Manifest) -> None:
    """Removes each `caBundle` that would overwrite one from a controller, or put a placeholder over a real one."""
    is_injected = any(key.startswith(_INJECTION_PREFIXES) for key in annotations_of(desired))
    paths = {name: path for name, path, config in _client_configs(live) if config.get("caBundle")}
    for name, _, config in _client_configs(desired):
        if name in paths and "caBundle" in config:
            editor = editor_of(live, (*paths[name], "caBundle"), (FIELD_MANAGER, "helm"))
            is_set_by_controller = editor is not None and not editor.startswith("kubectl")
            if is_injected or is_set_by_controller or config["caBundle"] in _PLACEHOLDER_BUNDLES:
                del config["caBundle"]


def _client_configs(manifest: Manifest) -> Iterator[tuple[object, Path, Manifest]]:
    """Yields each map that can have a `caBundle`, after its webhook's name and its path."""
    if manifest["kind"].endswith("WebhookConfiguration"):
        for index, webhook in enumerate(entries(manifest, "webhooks")):
            if isinstance(webhook.get("clientConfig"), dict):
                yield str(webhook.get("name")), ("webhooks", index, "clientConfig"), webhook["clientConfig"]
    paths = {"APIService": ("spec",), "CustomResourceDefinition": ("spec", "conversion", "webhook", "clientConfig")}
    if (path := paths.get(manifest["kind"])) and isinstance(config := dig(manifest, *path), dict):
        yield None, path, config


def _stored_text(value: Any, is_base64: bool) -> Any:
    """Returns a `data` value as the server stores it: null as "", and base64 without line breaks."""
    if value is None:
        return ""
    return value.replace("\r", "").replace("\n", "") if is_base64 and isinstance(value, str) else value
