"""What must be in the cluster first."""

from collections import defaultdict
from collections.abc import Iterator

from planner.errors import Blocker
from planner.kube.objects import Manifest, Ref, dig, is_deleting, namespace_ref
from planner.kube.retention import keep_mark, stores_data
from planner.kube.scope import definitions, is_built_in, is_crd
from planner.plan.snapshot import Snapshot
from planner.wording import counted, listed

_NO_SUCCESSOR = {"PodSecurityPolicy": "it was removed in Kubernetes 1.25; use Pod Security labels on the namespace"}


def objects_that_must_exist(snapshot: Snapshot) -> Iterator[Blocker | str]:
    given = {comparison.ref: comparison.desired for comparison in snapshot.comparisons}
    leaving = {Ref.of(manifest) for manifest in snapshot.leftovers if keep_mark(manifest) is None}
    missing_crds = defaultdict(list)
    for prerequisite in snapshot.release.prerequisites:
        ref = prerequisite.address.ref
        keys = f", with the key{'s' * (len(prerequisite.keys) > 1)} {', '.join(prerequisite.keys)}"
        if ref not in given and ref not in snapshot.looked_up:
            yield f"could not check that {ref} exists: these credentials cannot read it"
        elif (found := given.get(ref) or snapshot.looked_up[ref]) is None and is_crd(ref):
            missing_crds[prerequisite.remedy].append(ref.name)
        elif found is None:
            yield Blocker(None, f"{ref} is missing{keys if prerequisite.keys else ''}: {prerequisite.remedy}")
        elif absent := [key for key in prerequisite.keys if not _has_key(found, key)]:
            yield Blocker(None, f"{ref} lacks {', '.join(absent)}: {prerequisite.remedy}")
        elif ref in leaving and not stores_data(ref):
            remedy = "give it with -f again, or annotate it helm.sh/resource-policy=keep to have it left in place"
            yield Blocker(None, f"{ref} has left the input and would be deleted, but the release needs it; {remedy}")
    for remedy, names in missing_crds.items():  # They come by the dozen, from one file.
        yield Blocker(None, f"the cluster lacks {counted(len(names), 'CRD')} ({', '.join(names)}): {remedy}")


def configuration_that_nothing_provides(snapshot: Snapshot) -> Iterator[str]:
    for ref, readers in snapshot.unprovided.items():
        yield (
            f"{ref} is neither in the cluster nor in the input, and new pods of "
            f"{listed([str(reader) for reader in readers], 3)} cannot start until it exists"
        )


def namespaces_that_must_exist(snapshot: Snapshot) -> Iterator[Blocker]:
    refs = [comparison.ref for comparison in (*snapshot.comparisons, *snapshot.hooks)]
    given = {ref.name for ref in refs if ref == namespace_ref(ref.name)} | {snapshot.release.namespace}
    for name in sorted({ref.namespace for ref in refs if ref.namespace} | {snapshot.release.namespace}):
        live = snapshot.looked_up.get(namespace_ref(name))
        if live and is_deleting(live):
            yield Blocker(None, f"Namespace {name} is being deleted; wait until it is gone")
        elif name not in given and snapshot.is_missing(namespace_ref(name)):
            inside = listed([ref.id for ref in refs if ref.namespace == name], 3)
            yield Blocker(None, f"Namespace {name} does not exist, for {inside}; create it, or add it to the input")


def apis_that_are_not_served(snapshot: Snapshot) -> Iterator[Blocker]:
    needed = [prerequisite.address.ref for prerequisite in snapshot.release.prerequisites]
    # A missing prerequisite has said already where its CRD comes from.
    explained = {ref.name.partition(".")[2] for ref in needed if is_crd(ref) and snapshot.is_missing(ref)}
    grouped = defaultdict(list)
    for address, others in snapshot.unserved.items():
        origin = snapshot.release.origins.get(address.ref)
        if address.ref.group not in explained:
            name = f"{address.name} at {origin}" if origin else address.name
            grouped[address.api_version, address.kind, address.ref.group, tuple(others)].append(name)
    for (api_version, kind, group, others), names in grouped.items():
        if others:
            remedy = f"its successor is {others[0]}"
        elif is_built_in(group):
            remedy = _NO_SUCCESSOR.get(kind, "check the spelling, and that this Kubernetes version has it")
        elif (group, kind) in definitions(snapshot.release.objects):
            remedy = "its CustomResourceDefinition in the input cannot be applied, or does not serve that version"
        else:
            remedy = "install its CustomResourceDefinition, or add that to the input"
        yield Blocker(None, f"the cluster does not serve {kind} in {api_version} ({listed(names)}): {remedy}")


def _has_key(manifest: Manifest, key: str) -> bool:
    return any(dig(manifest, section, key) is not None for section in ("data", "binaryData"))
