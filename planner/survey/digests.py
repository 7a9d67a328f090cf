"""Fingerprints that a release's record may hold."""

import hashlib
import json
from collections.abc import Collection, Iterable

from planner.diff.masking import masked
from planner.model import Manifest, dig


def digest_of(objects: Iterable[Manifest], secret_env: Collection[str] = ()) -> str:
    """Of everything but Secret values: a short one could be guessed from its hash."""
    shown = sorted(json.dumps(masked(manifest, secret_env), sort_keys=True) for manifest in objects)
    return hashlib.sha256("\n".join(shown).encode()).hexdigest()[:32]


def pods_digest(workload: Manifest, secret_env: Collection[str]) -> str:
    """Of what its pods run. Scaling it, or `kubectl rollout restart`, changes nothing here."""
    pods = {"template": {"spec": dig(workload, "spec", "template", "spec")}}
    identity = {"apiVersion": workload["apiVersion"], "kind": workload["kind"], "metadata": {"name": ""}}
    return digest_of([{**identity, "spec": pods}], secret_env)
