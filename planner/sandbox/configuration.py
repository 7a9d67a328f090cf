"""The Secrets and ConfigMaps that a pod cannot start without."""

from collections.abc import Iterator

from planner.cluster.client import Cluster
from planner.cluster.mirror import Mirror
from planner.model import Address, Manifest, dig
from planner.render.pods import entries

_Need = tuple[str, str, str | None]  # Kind, name and key.


class Configuration:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self.mirrors = {kind: Mirror(cluster, "v1", kind, keep=_keys_only) for kind in ("ConfigMap", "Secret")}

    def missing_for_volumes(self, pod: Manifest) -> str | None:
        for volume in entries(pod, "spec", "volumes"):
            # The CA in this one reaches a new namespace within moments, which a real kubelet would not notice.
            if volume["name"].startswith("kube-api-access-"):
                continue
            for need in _volume_needs(volume):
                if problem := self._missing(pod["metadata"]["namespace"], *need):
                    return f'MountVolume.SetUp failed for volume "{volume["name"]}" : {problem}'
        return None

    def missing_for_env(self, namespace: str, container: Manifest) -> str | None:
        return next(filter(None, (self._missing(namespace, *need) for need in _env_needs(container))), None)

    def _missing(self, namespace: str, kind: str, name: str, key: str | None) -> str | None:
        found = self.mirrors[kind].get(namespace, name)
        if found is None or (key and key not in found["data"]):
            # The mirror may only be behind, and a false alarm would fail somebody's test.
            live = self._cluster.get(Address("v1", kind, namespace, name))
            if live is None:
                return f'{kind.lower()} "{name}" not found'
            if key and key not in _keys_only(live)["data"]:
                return f"couldn't find key {key} in {kind} {namespace}/{name}"
        return None


def _keys_only(manifest: Manifest) -> Manifest:
    metadata = {field: manifest["metadata"][field] for field in ("name", "namespace", "uid", "resourceVersion")}
    keys = [*dig(manifest, "data", default=()), *dig(manifest, "binaryData", default=())]
    return {"metadata": metadata, "data": dict.fromkeys(keys)}


def _required(parent: object, kinds: dict[str, str]) -> Iterator[tuple[str, Manifest]]:
    for field, kind in kinds.items():
        reference = dig(parent, field)
        if reference and not reference.get("optional"):
            yield kind, reference


def _volume_needs(volume: Manifest) -> Iterator[_Need]:
    for source in (volume, *entries(volume, "projected", "sources")):
        for kind, reference in _required(source, {"secret": "Secret", "configMap": "ConfigMap"}):
            for key in [item["key"] for item in entries(reference, "items")] or [None]:
                yield kind, reference.get("secretName") or reference["name"], key


def _env_needs(container: Manifest) -> Iterator[_Need]:
    for source in entries(container, "envFrom"):
        for kind, reference in _required(source, {"secretRef": "Secret", "configMapRef": "ConfigMap"}):
            yield kind, reference["name"], None
    for variable in entries(container, "env"):
        kinds = {"secretKeyRef": "Secret", "configMapKeyRef": "ConfigMap"}
        for kind, reference in _required(variable.get("valueFrom"), kinds):
            yield kind, reference["name"], reference["key"]
