"""Planner's own override ConfigMap, which works on any release."""

from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import partial

from planner.documents.document import Document
from planner.documents.validate import Schema, load_schema
from planner.errors import InputError, Problem
from planner.kube.images import replace_images, split_host
from planner.kube.objects import Manifest, Ref, dig, entries
from planner.kube.pods import is_daemonset, pod_template
from planner.kube.quantity import parse_duration
from planner.kube.scope import is_crd
from planner.kube.strategy import is_on_delete
from planner.render.cluster_pin import ClusterPin
from planner.render.override_values import embedded_yaml, read_override_values
from planner.render.patches import Ignore, Patch, read_patches
from planner.render.rollout_keys import RolloutKeys

SCHEMA = "planner.overrides.json"
PROXY_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")


@dataclass(frozen=True, slots=True, kw_only=True)
class Overrides:
    """The keys of the ConfigMap `<release>-planner`. docs/reference/overrides.md describes them."""

    max_unavailable: int | str | None = None
    image_registry: str | None = None
    image_pull_secrets: tuple[str, ...] = ()
    host_aliases: Sequence[Manifest] = ()
    cluster_proxy: bool = False
    cluster: ClusterPin | None = field(default=None, compare=False)
    patches: Sequence[Patch] = ()
    ignore: Sequence[Ignore] = field(default=(), compare=False)
    rollout: RolloutKeys = field(default_factory=RolloutKeys)
    volume_check_image: str | None = field(default=None, compare=False)  # As it was written, before any mirror.
    bundle_keys: Manifest = field(default_factory=dict, compare=False)  # The values of the keys that a bundle adds.


def overrides_name(release: str) -> str:
    return f"{release}-planner"


def read_overrides(layers: Sequence[Document], bundle_keys: Schema) -> Overrides:
    """Returns the overrides in the ConfigMap's layers. A later one wins key by key, but `patches` add up."""
    if not layers and not bundle_keys:
        return Overrides()
    schema = load_schema(SCHEMA)
    schema = schema | {"properties": {**schema["properties"], **bundle_keys}}
    given = read_override_values(layers, schema, None, lenient=False)
    if given.problems:
        raise InputError(given.problems)
    values = given.values
    sources = [key for key in ("storageClass", "claim", "inline") if dig(values, "volumeCheck", key) is not None]
    if len(sources) > 1:
        problem = f"volumeCheck has both {sources[0]} and {sources[1]}"
        raise InputError([Problem(given.locations["volumeCheck"], problem, "keep one of them")])
    budget = values.get("maxUnavailable", "").strip()
    registry = values.get("imageRegistry", "").strip().rstrip("/") or None
    return Overrides(
        max_unavailable=int(budget) if budget.isdecimal() else budget or None,
        image_registry=registry,
        image_pull_secrets=tuple(values.get("imagePullSecrets", "").replace(",", " ").split()),
        ignore=[
            Ignore(each["target"], tuple(each["fields"]), given.locations["ignore"])
            for each in values.get("ignore", ())
        ],
        host_aliases=values.get("hostAliases", ()),
        cluster_proxy=values.get("clusterProxy") == "true",
        cluster=ClusterPin(values["clusterId"].strip(), given.locations["clusterId"])
        if "clusterId" in values
        else None,
        patches=[patch for layer in layers for patch in _patches(layer)],
        rollout=_rollout_keys(values, registry),
        volume_check_image=dig(values, "volumeCheck", "image"),
        bundle_keys={key: values[key] for key in bundle_keys if key in values},
    )


def _patches(layer: Document) -> list[Patch]:
    if dig(layer.content, "data", "patches") is None:
        return []
    alone = replace(layer, content={**layer.content, "data": {"patches": layer.content["data"]["patches"]}})
    given = read_override_values([alone], load_schema(SCHEMA), None, lenient=False)
    if given.problems:
        raise InputError(given.problems)
    return read_patches(embedded_yaml(layer, "patches")) if "patches" in given.values else []


def _rollout_keys(values: Manifest, registry: str | None) -> RolloutKeys:
    check = values.get("volumeCheck", "auto")
    if isinstance(check, dict) and registry and "image" in check:
        check = check | {"image": in_mirror(check["image"], registry)}
    return RolloutKeys(
        soak=parse_duration(values["soak"].strip()) if "soak" in values else None,
        canary_by=tuple(values.get("canaryBy", "").replace(",", " ").split()),
        volume_check="off" if check is False else check,  # YAML reads a bare `off` as false.
    )


def apply_overrides(
    objects: Sequence[Manifest], overrides: Overrides, proxy: Mapping[str, str], drivers: Sequence[str]
) -> tuple[list[Manifest], list[str]]:
    """Returns the objects with every override but `patches` applied, and warnings. `drivers` has container names."""
    if overrides == Overrides(patches=overrides.patches, rollout=overrides.rollout):
        return list(objects), []
    adjusted = [manifest if is_crd(Ref.of(manifest)) else deepcopy(manifest) for manifest in objects]
    warnings: list[str] = []
    if overrides.max_unavailable:
        warnings += _set_budget(adjusted, overrides.max_unavailable)
    if overrides.cluster_proxy and proxy:
        warnings += _set_proxy(adjusted, proxy, drivers)
    for manifest in adjusted:
        if overrides.host_aliases and isinstance(pod := dig(pod_template(manifest), "spec"), dict):
            pod["hostAliases"] = _with_aliases(entries(pod, "hostAliases"), overrides.host_aliases)
        if overrides.image_pull_secrets:
            _add_pull_secrets(manifest, overrides.image_pull_secrets)
        if overrides.image_registry:
            replace_images(manifest, partial(in_mirror, registry=overrides.image_registry))
    return adjusted, warnings


def _add_pull_secrets(manifest: Manifest, names: Sequence[str]) -> None:
    """On a ServiceAccount, they also reach the pods that the release's programs make."""
    holder = manifest if Ref.of(manifest)[:2] == ("", "ServiceAccount") else dig(pod_template(manifest), "spec")
    if isinstance(holder, dict):
        present = entries(holder, "imagePullSecrets")
        holder["imagePullSecrets"] = present + [each for name in names if (each := {"name": name}) not in present]


def in_mirror(image: str, registry: str) -> str:
    """Returns the image's name in a mirror registry. Its path is kept, so that two projects' images cannot collide."""
    if image.startswith(f"{registry}/"):
        return image
    host, path = split_host(image)
    is_official = host in ("", "docker.io") and "/" not in path
    return f"{registry}/library/{path}" if is_official else f"{registry}/{path}"


def _with_aliases(present: Sequence[Manifest], added: Sequence[Manifest]) -> list[Manifest]:
    """Merges hostAliases into one entry for each IP, as server-side apply requires. An added name loses its old IP."""
    moved = {name for alias in added for name in alias["hostnames"]}
    names: dict[str, list[str]] = {}
    for alias in present:
        hosts = alias["hostnames"] if isinstance(alias.get("hostnames"), list) else ()
        names.setdefault(str(alias.get("ip")), []).extend(name for name in map(str, hosts) if name not in moved)
    for alias in added:
        names.setdefault(alias["ip"], []).extend(alias["hostnames"])
    return [{"ip": ip, "hostnames": list(dict.fromkeys(hosts))} for ip, hosts in names.items() if hosts]


def _set_budget(objects: Sequence[Manifest], budget: int | str) -> Iterator[str]:
    daemonsets = [manifest for manifest in objects if is_daemonset(Ref.of(manifest)) and pod_template(manifest)]
    if not daemonsets:
        yield "maxUnavailable has no effect: the release has no DaemonSet"
    for manifest in daemonsets:
        surge = dig(manifest, "spec", "updateStrategy", "rollingUpdate", "maxSurge")
        if is_on_delete(manifest):
            yield f"maxUnavailable leaves {Ref.of(manifest)} as it is, since it declares OnDelete"
        elif surge not in (None, 0, "0%"):
            yield f"maxUnavailable leaves {Ref.of(manifest)} as it is, since it declares maxSurge"
        else:
            rolling = {"maxUnavailable": budget} | ({} if surge is None else {"maxSurge": surge})
            manifest["spec"]["updateStrategy"] = {"type": "RollingUpdate", "rollingUpdate": rolling}


def _set_proxy(objects: Sequence[Manifest], proxy: Mapping[str, str], drivers: Sequence[str]) -> Iterator[str]:
    found = [(manifest, container) for manifest in objects for container in _driver_containers(manifest, drivers)]
    if not found:
        yield "clusterProxy has no effect: the release has no CSI driver container"
    for manifest, container in found:
        env = entries(container, "env")
        if any(variable.get("name") in PROXY_VARIABLES for variable in env):
            yield f"container {container.get('name')} of {Ref.of(manifest)} keeps its own proxy settings"
        else:
            container["env"] = env + [{"name": name, "value": proxy[name]} for name in PROXY_VARIABLES if name in proxy]


def _driver_containers(manifest: Manifest, names: Sequence[str]) -> list[Manifest]:
    """Returns a workload's CSI driver containers: those in `names` or, with none, all that run beside CSI sidecars."""
    present = entries(pod_template(manifest), "spec", "containers")
    if names:
        return [container for container in present if container.get("name") in names]
    others = [container for container in present if "-csi-address" not in str(container.get("args"))]
    return others if len(others) < len(present) else []
