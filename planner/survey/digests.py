"""Fingerprints that a release's record may hold."""

import hashlib
import json
from collections.abc import Collection, Iterable

from planner.diff.masking import masked
from planner.diff.normalize import is_restart_stamp
from planner.kube.hooks import hook_of
from planner.kube.objects import Manifest, annotations_of, dig


def digest_of(objects: Iterable[Manifest], secret_env: Collection[str] = ()) -> str:
    """Of everything but Secret values: a short one could be guessed from its hash."""
    shown = sorted(json.dumps(masked(manifest, secret_env), sort_keys=True) for manifest in objects)
    return hashlib.sha256("\n".join(shown).encode()).hexdigest()[:32]


def hooks_digest(objects: Iterable[Manifest]) -> str | None:
    hooks = [manifest for manifest in objects if hook_of(manifest)]
    return digest_of(hooks) if hooks else None


def pods_digest(workload: Manifest, secret_env: Collection[str]) -> str:
    """Of its pod template. Scaling it, or `kubectl rollout restart`, changes nothing here."""
    template = dig(workload, "spec", "template")
    marks = {key: value for key, value in annotations_of(template).items() if not is_restart_stamp(key)}
    pods = {"template": {"metadata": {"annotations": marks}, "spec": dig(template, "spec")}}
    identity = {"apiVersion": workload["apiVersion"], "kind": workload["kind"], "metadata": {"name": ""}}
    return digest_of([{**identity, "spec": pods}], secret_env)
