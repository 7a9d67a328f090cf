"""Restarts pods when a ConfigMap that they read changes, by putting its hash on their pod template."""

import hashlib
import json
from collections.abc import Collection, Sequence
from copy import deepcopy

from planner.kube.objects import Manifest, Ref, annotations_of
from planner.kube.pods import configuration_read, is_rolling, pod_template
from planner.render.release import CONFIG_HASH


def with_config_hashes(
    objects: Sequence[Manifest], rendered: Collection[Ref], create_only: Collection[Ref]
) -> list[Manifest]:
    """Returns the objects, with a hash of the ConfigMaps that it reads on each `rendered` workload.

    Secrets are left out, since a weak password could be guessed from its hash. So are `create_only` ConfigMaps, which
    planner never updates.
    """
    maps = {Ref.of(manifest): manifest for manifest in objects if manifest["kind"] == "ConfigMap"}
    maps = {ref: manifest for ref, manifest in maps.items() if ref not in create_only}
    result = []
    for manifest in objects:
        ref = Ref.of(manifest)
        read = sorted(configuration_read(manifest) & maps.keys()) if ref in rendered and is_rolling(ref) else []
        if read:
            manifest = deepcopy(manifest)
            contents = [(each.name, maps[each].get("data") or {}, maps[each].get("binaryData") or {}) for each in read]
            _annotate(manifest, hashlib.sha256(json.dumps(contents, sort_keys=True).encode()).hexdigest()[:32])
        result.append(manifest)
    return result


def _annotate(workload: Manifest, digest: str) -> None:
    template = pod_template(workload)
    if template is not None and isinstance(metadata := template.setdefault("metadata", {}), dict):
        metadata["annotations"] = {**annotations_of(template), CONFIG_HASH: digest}
