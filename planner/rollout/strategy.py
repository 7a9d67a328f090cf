"""A DaemonSet as planner holds it during a rollout, and as it was declared."""

import json

from planner.health.daemonset import ROLLOUT_MARKER
from planner.kube.objects import Manifest, annotations_of


def with_on_delete(daemonset: Manifest) -> Manifest:
    """With OnDelete, so that the controller replaces no pod. The marker remembers the declared strategy."""
    declared = daemonset["spec"].get("updateStrategy")
    annotations = {**annotations_of(daemonset), ROLLOUT_MARKER: json.dumps({"declared": declared}, sort_keys=True)}
    return {
        **daemonset,
        "metadata": {**daemonset["metadata"], "annotations": annotations},
        "spec": {**daemonset["spec"], "updateStrategy": {**(declared or {}), "type": "OnDelete"}},
    }


def with_original_strategy(manifest: Manifest) -> Manifest:
    annotations = dict(annotations_of(manifest))
    if ROLLOUT_MARKER not in annotations:
        return manifest
    declared = json.loads(annotations.pop(ROLLOUT_MARKER))["declared"]
    metadata = {key: value for key, value in manifest["metadata"].items() if key != "annotations"}
    spec = {key: value for key, value in manifest["spec"].items() if key != "updateStrategy"}
    return {
        **manifest,
        "metadata": metadata | ({"annotations": annotations} if annotations else {}),
        "spec": spec | ({"updateStrategy": declared} if declared else {}),
    }
