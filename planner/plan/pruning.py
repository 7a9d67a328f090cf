"""Which of the objects that are no longer wanted are deleted, and which are kept."""

import shlex
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

from planner.diff.ownership import managers, our_fields, taken_by_helm
from planner.diff.reconcilers import is_ignored_by, reconciler_of
from planner.findings import Notice
from planner.kube.graph import ReferenceGraph
from planner.kube.objects import Manifest, Ref, dig, entries, labels_of
from planner.kube.order import is_binding
from planner.kube.pods import is_rolling, pod_template
from planner.kube.references import accounts_of
from planner.kube.retention import keep_mark, stores_data, why_holds_data
from planner.kube.scope import is_crd
from planner.plan.basis import Basis
from planner.plan.staying import staying_objects
from planner.reasons import Reason
from planner.release.model import revisions_in_play
from planner.wording import listed

_WORTH_FOLDING = 4


def objects_in_question(basis: Basis) -> list[Manifest]:
    """Returns the live objects whose surroundings the plan must know: those that may be deleted, or lose a key."""
    undecided = (live for live in basis.diff.prune_candidates if not _own_reason(live, basis))
    return [*undecided, *(c.live for c in basis.diff.changing if c.live and (c.immutable or c.removed_keys))]


def sort_prune_candidates(basis: Basis) -> tuple[list[Manifest], dict[Ref, str]]:
    """Returns the objects to delete, and for each of the others the reason to keep it."""
    candidates = {Ref.of(live): live for live in basis.diff.prune_candidates}
    retained = {ref: reason for ref, live in candidates.items() if (reason := _own_reason(live, basis))}
    if not basis.diff.reconciler:
        kept = reasons_to_keep([live for ref, live in candidates.items() if ref not in retained], basis)
        retained |= {ref: _with_waiver(why, ref) for ref, why in kept.items()}
    staying = [*retained, *(c.ref for c in basis.diff.comparisons), *(Ref.of(b.live) for b in basis.diff.to_disown)]
    for ref, live in candidates.items():
        if ref not in retained and stores_data(ref) and (inside := _contents(live, staying, basis)):
            retained[ref] = f"deleting it would take {inside} with it"
    return [live for ref, live in candidates.items() if ref not in retained], retained


def reasons_to_keep(objects: Sequence[Manifest], basis: Basis, *, minds_unseen: bool = True) -> dict[Ref, str]:
    """Returns why each of these live objects must stay, for those that must and whose deletion was not accepted."""
    surroundings, kept = basis.surroundings, dict[Ref, str]()
    undecided = {Ref.of(live): live for live in objects if not basis.settings.accepts_deleting(Ref.of(live))}
    for ref, live in undecided.items():
        if why := why_holds_data(live):
            kept[ref] = why
        elif claims := surroundings.claims_owned_by(live):
            kept[ref] = f"it owns {listed([str(claim) for claim in claims], 2)}, which would go with it"
        elif minds_unseen and ref in surroundings.unseen:
            kept[ref] = f"these credentials may not {surroundings.unseen[ref]}, to see whether anything needs it"
    # What is kept may need others in turn, so this goes on until a round keeps nothing more.
    while undecided.keys() - kept.keys():
        going = [live for live in objects if Ref.of(live) not in kept]
        graph = staying_objects(basis, going)
        users = {ref: _users(live, graph, going, basis) for ref, live in undecided.items() if ref not in kept}
        if not any(users.values()):
            break
        kept |= {
            ref: f"it is in use by {listed([str(each) for each in found], 2)}" for ref, found in users.items() if found
        }
    return kept


def _users(live: Manifest, graph: ReferenceGraph, going: Sequence[Manifest], basis: Basis) -> list[Ref]:
    ref, selector = Ref.of(live), dig(live, "spec", "selector")
    if is_binding(ref):  # An account that is kept for a pod's sake keeps its rights too.
        dropped = set(map(Ref.of, basis.diff.prune_candidates))
        return [user for account in accounts_of(live) if account in dropped for user in graph.users_of(account)]
    if ref[:2] == ("", "Service") and selector:  # Without its pods, it would be of no use to anyone.
        templates = (pod_template(each) for each in going if Ref.of(each).namespace == ref.namespace)
        if any(template and selector.items() <= labels_of(template).items() for template in templates):
            return [user for user in graph.users_of(ref) if is_rolling(user)]
    return graph.users_of(ref)


def retained_warnings(retained: Mapping[Ref, str], basis: Basis) -> Iterator[Notice]:
    """Yields a warning for each object. Many of one kind that are kept for one reason share one."""
    is_removal = basis.intent.removes_release
    alike = defaultdict(list)
    for ref, reason in retained.items():
        alike[ref.kind, reason.replace(ref.id, f"{ref.kind}/NAME")].append(ref)
    left = "is kept" if is_removal else "has left the input, and is kept"
    for (kind, reason), refs in alike.items():
        if len(refs) < _WORTH_FOLDING:
            yield from (Notice(Reason.RETAINED, f"{ref} {left}: {retained[ref]}") for ref in refs)
        else:
            names = ", ".join(str(ref).removeprefix(f"{kind} ") for ref in refs)
            yield Notice(Reason.RETAINED, f"each of {len(refs)} {kind} objects {left}: {reason}. They are {names}")


def pending_warning(pending: Collection[Ref], nodes: list[str]) -> Notice:
    names = listed([str(ref) for ref in sorted(pending)])
    message = f"not pruned yet, since the old pods on {listed(nodes)} may still need it: {names}"
    return Notice(Reason.PRUNE_PENDING, f"{message}. The first run that reaches every node prunes it")


def _own_reason(live: Manifest, basis: Basis) -> str | None:
    """Returns the reason to keep an object that needs no look at anything else."""
    ref, tool = Ref.of(live), basis.diff.reconciler
    if mark := keep_mark(live, uninstalling=basis.intent.removes_release):
        return f"it is marked {mark}"
    if tool:  # Argo CD and Flux spare only what is marked.
        return f"{tool.tool} is told to ignore it" if is_ignored_by(tool.manager, live) else None
    if basis.settings.accepts_deleting(ref):
        return None
    is_create_only = any(ref in info.rules.create_only for info in revisions_in_play(basis.attempt.earlier))
    why = why_holds_data(live) or ("it may hold data" if is_create_only else None) or _taken_by(live, basis)
    return _with_waiver(why, ref) if why else None


def _with_waiver(why: str, ref: Ref) -> str:
    return f"{why}; --accept {shlex.quote(f'delete:{ref.id}')} deletes it"


def _taken_by(live: Manifest, basis: Basis) -> str | None:
    """Returns which other tool has taken the object, if one has. Offline, nothing shows who has written what."""
    if reconciler := reconciler_of(live):
        return f"{reconciler} reconciles it now"
    if not managers(live):
        return None
    if release := taken_by_helm(live):
        return f"the Helm release {release} has taken it"
    ours = {entry.uid for entry in basis.record.inventory.values()}
    is_given = "f:ownerReferences" in dig(our_fields(live), "f:metadata", default={})
    owners = [] if is_given else entries(live, "metadata", "ownerReferences")
    return next(
        (f"{o['kind']} {o['name']} controls it now" for o in owners if o.get("controller") and o["uid"] not in ours),
        None,
    )


def _contents(container: Manifest, staying: list[Ref], basis: Basis) -> str | None:
    """Returns something that stays, and that would be deleted along with this CRD or namespace."""
    ref = Ref.of(container)
    if basis.diff.reconciler:
        return None
    if is_crd(ref):
        defined = dig(container, "spec", "group"), dig(container, "spec", "names", "kind")
        return next((str(other) for other in staying if other[:2] == defined), None)
    if ref.kind != "Namespace":
        return None
    if ref.name == basis.release.namespace and not basis.intent.removes_release:
        return "the release's record"
    return next((str(other) for other in staying if other.namespace == ref.name), None)
