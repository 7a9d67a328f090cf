"""The objects that a bundle needs, and that the user must provide."""

from collections import defaultdict
from collections.abc import Iterator

from planner.cluster.client import Cluster
from planner.findings import Blocker, Finding, Notice
from planner.kube.objects import Manifest, dig, namespace_ref
from planner.kube.scope import is_crd
from planner.plan.plan import Plan
from planner.reasons import Reason
from planner.wording import counted


def check(plan: Plan, _cluster: Cluster | None) -> Iterator[Finding]:
    given, found = {comparison.ref: comparison.desired for comparison in plan.diff.comparisons}, plan.diff.dependencies
    leaving = plan.pruned
    missing_crds = defaultdict(list)
    for prerequisite in plan.release.prerequisites:
        ref = prerequisite.address.ref
        keys = f", with the key{'s' * (len(prerequisite.keys) > 1)} {', '.join(prerequisite.keys)}"
        if ref not in given and ref not in found:
            yield Notice(Reason.NOT_CHECKED, f"could not check that {ref} exists: these credentials cannot read it")
        elif (manifest := given.get(ref) or found[ref]) is None and is_crd(ref):
            missing_crds[prerequisite.remedy].append(ref.name)
        elif manifest is None:
            is_homeless = ref.namespace and plan.diff.is_missing(namespace_ref(ref.namespace))
            first = f"kubectl create namespace {ref.namespace}; " if is_homeless else ""
            remedy = prerequisite.remedy.replace("kubectl ", f"{first}kubectl ", 1)
            yield _missing(f"{ref} is missing{keys if prerequisite.keys else ''}: {remedy}")
        elif absent := [key for key in prerequisite.keys if not _has_key(manifest, key)]:
            yield _missing(f"{ref} lacks {', '.join(absent)}: {prerequisite.remedy}")
        elif ref in leaving:
            remedy = "keep it in the input, or annotate it helm.sh/resource-policy=keep to have it left in place"
            yield _missing(f"{ref} has left the input and would be deleted, but the release needs it; {remedy}")
    for remedy, names in missing_crds.items():  # They come by the dozen, from one file.
        yield _missing(f"the cluster lacks {counted(len(names), 'CRD')} ({', '.join(names)}): {remedy}")


def _missing(message: str) -> Blocker:
    return Blocker(Reason.PREREQUISITE_MISSING, message)


def _has_key(manifest: Manifest, key: str) -> bool:
    return any(dig(manifest, section, key) is not None for section in ("data", "binaryData"))
