"""Fits a rendered object to the live one, so that an apply leaves alone what others rightly own."""

import base64
from collections.abc import Iterator
from typing import Any

from planner.diff.empty_maps import fill_volumes, match_live_empty_maps
from planner.diff.fieldsets import Path
from planner.diff.nulls import ANY_VALUE, without_nulls
from planner.diff.ownership import editor_of
from planner.kube.objects import FIELD_MANAGER, Manifest, Ref, annotations_of, dig, entries, is_secret
from planner.kube.pods import is_rolling
from planner.kube.scope import is_built_in, is_crd
from planner.render.release import CONFIG_HASH

# On an adopted workload: the hash that its pods started with, kept where it restarts nothing.
CONFIG_BASELINE = "planner.dev/config-baseline"
REPLICAS = ("spec", "replicas")

_PLACEHOLDER_BUNDLES = ("", "Cg==")
_INJECTION_PREFIXES = ("cert-manager.io/inject-", "service.beta.openshift.io/inject-cabundle")


def normalised(manifest: Manifest, schema: Any = ANY_VALUE) -> Manifest:
    """A private copy in the form that server-side apply can own and later remove. `schema` is a custom resource's."""
    ref = Ref.of(manifest)
    if is_built_in(ref.group):
        # In a CRD's schema or a ConfigMap's data, null is a value.
        verbatim = ("spec",) if is_crd(ref) else ("data", "stringData") if not ref.group else ()
        schema = {"properties": dict.fromkeys(verbatim, ANY_VALUE)}
    given = {key: value for key, value in manifest.items() if value is not None}
    result: Manifest = without_nulls(given | {"metadata": without_nulls(given["metadata"])}, schema)
    fill_volumes(result)
    if ref[:2] in (("", "ConfigMap"), ("", "Secret")) and isinstance(result.get("data"), dict):
        result["data"] = {key: _stored_text(value, is_secret(ref)) for key, value in result["data"].items()}
    plain, encoded = result.get("stringData"), result.get("data", {})
    if is_secret(ref) and isinstance(plain, dict) and isinstance(encoded, dict) and _all_text(plain):
        del result["stringData"]
        result["data"] = encoded | {k: base64.b64encode((v or "").encode()).decode() for k, v in plain.items()}
    if not ref.group and result.get("immutable") is True:
        # The server stores no empty mapping, and would then take sending one for a change.
        result = {key: value for key, value in result.items() if value != {}}
    return result


def is_restart_stamp(annotation: str) -> bool:
    return annotation.endswith("/restartedAt")


def drop_controller_owned_fields(desired: Manifest, live: Manifest | None, *, is_autoscaled: bool) -> None:
    """Takes out of the desired object what a controller decides, and keeps the stamps of manual restarts."""
    if desired["kind"] == "ClusterRole" and desired.get("aggregationRule"):
        desired.pop("rules", None)
    if live is None:
        return
    if is_autoscaled and isinstance(desired.get("spec"), dict):
        desired["spec"].pop("replicas", None)
    _leave_ca_bundles(desired, live)
    match_live_empty_maps(desired, live)
    if is_rolling(Ref.of(desired)):
        for key, stamp in annotations_of(dig(live, "spec", "template")).items():
            if is_restart_stamp(key) and (annotations := template_annotations(desired)) is not None:
                annotations.setdefault(key, stamp)


def keep_baseline(desired: Manifest, live: Manifest, *, is_reconfigured: bool) -> None:
    """Keeps the configuration hash out of the template of pods that never had it, until it really changes."""
    wanted = annotations_of(dig(desired, "spec", "template")).get(CONFIG_HASH)
    is_stamped = CONFIG_HASH in annotations_of(dig(live, "spec", "template"))
    baseline = annotations_of(live).get(CONFIG_BASELINE) or (None if is_stamped or is_reconfigured else wanted)
    if wanted is None or baseline is None:
        return
    # It outlasts a change, so that giving up that change half-way restarts only the pods that it has reached.
    desired["metadata"].setdefault("annotations", {})[CONFIG_BASELINE] = baseline
    if baseline == wanted:
        metadata = desired["spec"]["template"]["metadata"]
        del metadata["annotations"][CONFIG_HASH]
        if not metadata["annotations"]:
            del metadata["annotations"]


def template_annotations(workload: Manifest) -> dict[str, str] | None:
    """The pod template's annotations, to change in place. None for a template of the wrong shape."""
    metadata = dig(workload, "spec", "template", "metadata")
    annotations = metadata.setdefault("annotations", {}) if isinstance(metadata, dict) else None
    return annotations if isinstance(annotations, dict) else None


def _leave_ca_bundles(desired: Manifest, live: Manifest) -> None:
    is_injected = any(key.startswith(_INJECTION_PREFIXES) for key in annotations_of(desired))
    paths = {name: path for name, path, holder in _client_configs(live) if holder.get("caBundle")}
    for name, _, holder in _client_configs(desired):
        if name in paths and "caBundle" in holder:
            editor = editor_of(live, (*paths[name], "caBundle"), (FIELD_MANAGER, "helm"))
            is_controllers = editor is not None and not editor.startswith("kubectl")
            if is_injected or is_controllers or holder["caBundle"] in _PLACEHOLDER_BUNDLES:
                del holder["caBundle"]


def _client_configs(manifest: Manifest) -> Iterator[tuple[object, Path, Manifest]]:
    if manifest["kind"].endswith("WebhookConfiguration"):
        for index, webhook in enumerate(entries(manifest, "webhooks")):
            if isinstance(webhook.get("clientConfig"), dict):
                yield str(webhook.get("name")), ("webhooks", index, "clientConfig"), webhook["clientConfig"]
    paths = {"APIService": ("spec",), "CustomResourceDefinition": ("spec", "conversion", "webhook", "clientConfig")}
    if (path := paths.get(manifest["kind"])) and isinstance(holder := dig(manifest, *path), dict):
        yield None, path, holder


def _stored_text(value: Any, is_base64: bool) -> Any:
    if value is None:
        return ""
    return value.replace("\r", "").replace("\n", "") if is_base64 and isinstance(value, str) else value


def _all_text(values: Manifest) -> bool:
    return all(value is None or isinstance(value, str) for value in values.values())
