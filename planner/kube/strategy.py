"""A DaemonSet's update strategy: as it was declared, and as planner holds it at OnDelete during a rollout."""

import json

from planner.kube.objects import Manifest, annotations_of, dig

# An annotation on a DaemonSet that planner holds. Its value remembers the declared strategy.
ROLLOUT_MARKER = "planner.dev/rollout"
# An annotation on a DaemonSet. With the value "native", its own controller replaces its pods, with no canary.
ROLLOUT_MODE = "planner.dev/rollout-mode"
# An annotation on a DaemonSet. With the value "true", restarting its pods breaks the mounts that they serve.
DRAIN = "planner.dev/drain"


def is_held(daemonset: Manifest) -> bool:
    """Whether planner has written the marker. A user may set it too, as a slip for `rollout-mode`."""
    return with_original_strategy(daemonset) is not daemonset


def is_on_delete(workload: Manifest) -> bool:
    return bool(dig(workload, "spec", "updateStrategy", "type") == "OnDelete")


def with_on_delete(daemonset: Manifest) -> Manifest:
    """Returns the DaemonSet held at OnDelete, so that its controller replaces no pod."""
    declared = daemonset["spec"].get("updateStrategy")
    annotations = {**annotations_of(daemonset), ROLLOUT_MARKER: json.dumps({"declared": declared}, sort_keys=True)}
    return {
        **daemonset,
        "metadata": {**daemonset["metadata"], "annotations": annotations},
        "spec": {**daemonset["spec"], "updateStrategy": {**(declared or {}), "type": "OnDelete"}},
    }


def with_original_strategy(manifest: Manifest) -> Manifest:
    """Returns a held DaemonSet as it was declared, and any other object as it is."""
    annotations = dict(annotations_of(manifest))
    try:
        declared = json.loads(annotations.pop(ROLLOUT_MARKER))["declared"]
    except (KeyError, TypeError, ValueError):  # There is no marker, or someone else has written one with another text.
        return manifest
    metadata = {key: value for key, value in manifest["metadata"].items() if key != "annotations"}
    spec = {key: value for key, value in manifest["spec"].items() if key != "updateStrategy"}
    return {
        **manifest,
        "metadata": metadata | ({"annotations": annotations} if annotations else {}),
        "spec": spec | ({"updateStrategy": declared} if declared else {}),
    }
