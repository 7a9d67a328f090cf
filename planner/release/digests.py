"""Digests that a record may hold. They leave out Secrets' values, since a short one could be guessed from its hash."""

import hashlib
import json
from collections.abc import Collection, Iterable

from planner.kube.hooks import hook_of
from planner.kube.objects import Manifest, Ref, annotations_of, dig
from planner.kube.pods import is_restart_stamp
from planner.redact import masked
from planner.release.contents import Revision
from planner.release.record import RevisionInfo


def digest_of(objects: Iterable[Manifest], secret_env: Collection[str] = ()) -> str:
    shown = sorted(json.dumps(masked(manifest, secret_env), sort_keys=True) for manifest in objects)
    return hashlib.sha256("\n".join(shown).encode()).hexdigest()[:32]


def template_hash(workload: Manifest, secret_env: Collection[str]) -> str:
    """Returns a digest of the pod template that neither scaling nor `kubectl rollout restart` changes.

    Scaling to zero does change it, since a workload with no pods looks healthy whatever its template.
    """
    template = dig(workload, "spec", "template")
    annotations = {key: value for key, value in annotations_of(template).items() if not is_restart_stamp(key)}
    pods: Manifest = {"template": {"metadata": {"annotations": annotations}, "spec": dig(template, "spec")}}
    pods |= {"replicas": 0} if dig(workload, "spec", "replicas") == 0 else {}
    identity = {"apiVersion": workload["apiVersion"], "kind": workload["kind"], "metadata": {"name": ""}}
    return digest_of([{**identity, "spec": pods}], secret_env)


def revision_info(revision: Revision) -> RevisionInfo:
    """Returns what the record keeps of a revision, with no number yet."""
    hooks = [manifest for manifest in revision.objects if hook_of(manifest)]
    jobs = [m for m in revision.objects if dig(m, "spec", "ttlSecondsAfterFinished") is not None and not hook_of(m)]
    return RevisionInfo(
        bundle=revision.bundle,
        version=revision.version,
        rules=revision.rules,
        hooks_digest=digest_of(hooks) if hooks else None,
        ttl_jobs={Ref.of(job): digest_of([job]) for job in jobs},
    )
