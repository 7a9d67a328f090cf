"""Keeps what a gated DaemonSet's old pods need, since Flux prunes before it waits for the NodeRollout.

An annotation on the NodeRollout lists what the previous template needs and the present one does not. Those objects
outlast their removal from the input, until the template changes again.
"""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from planner.kube.node_rollout import TEMPLATE_DIGEST, by_daemonset
from planner.kube.objects import Manifest, Ref, annotations_of, texts_at
from planner.kube.order import is_binding
from planner.kube.pods import configuration_read
from planner.kube.references import account_of, accounts_of, needs_of
from planner.render.gitops.marks import with_metadata
from planner.render.release import RenderedRelease
from planner.render.request import by_scoped_ref
from planner.wording import listed

PREVIOUS_NEEDS = "planner.dev/previous-needs"


def _previous_needs(objects: Sequence[Manifest], earlier: Sequence[Manifest]) -> dict[Ref, set[Ref]]:
    """Returns, for each gated DaemonSet, the `earlier` objects that only its previous template needs."""
    wanted, had, old_rollouts = by_scoped_ref(objects), by_scoped_ref(earlier), by_daemonset(earlier)
    found = {}
    for ref in by_daemonset(objects).keys() & had.keys():
        if (digest := annotations_of(wanted.get(ref)).get(TEMPLATE_DIGEST)) is None:
            continue
        if digest == annotations_of(had[ref]).get(TEMPLATE_DIGEST):
            found[ref] = _recorded(old_rollouts.get(ref)) & had.keys()
        else:
            found[ref] = (_needs(had[ref], had) & had.keys()) - (_needs(wanted[ref], wanted) & wanted.keys())
    return found


def kept_for_old_pods(objects: Sequence[Manifest], live: Sequence[Manifest], *, prunes_early: bool) -> set[Ref]:
    """Returns the live objects that a folder would keep. Under a tool that prunes last, there may be no such folder."""
    needed = set[Ref]().union(*_previous_needs(objects, live).values())
    return needed if prunes_early else needed & set[Ref]().union(*map(_recorded, by_daemonset(live).values()))


def with_previous_needs(release: RenderedRelease, earlier: Sequence[Manifest]) -> RenderedRelease:
    """Returns the release with those of a folder's `earlier` objects that old pods may still need."""
    needs, had, wanted = (
        _previous_needs(release.objects, earlier),
        by_scoped_ref(earlier),
        by_scoped_ref(release.objects),
    )
    rollouts = by_daemonset(release.objects)
    records = {Ref.of(rollouts[ref]): json.dumps(sorted(needed)) for ref, needed in needs.items() if needed}
    objects = [
        with_metadata(manifest, {PREVIOUS_NEEDS: records[ref]}) if (ref := Ref.of(manifest)) in records else manifest
        for manifest in release.objects
    ]
    leaving = had.keys() - wanted.keys()
    kept = sorted(leaving & set[Ref]().union(*needs.values()))
    warnings = list(_warnings(kept, leaving, by_daemonset(earlier).values()))
    return replace(release, objects=(*objects, *(had[ref] for ref in kept)), warnings=(*release.warnings, *warnings))


def _warnings(kept: Sequence[Ref], leaving: set[Ref], old_rollouts: Iterable[Manifest]) -> Iterator[str]:
    if kept:
        yield (
            f"kept in the folder for old pods, until the pod template changes again: {listed(list(map(str, kept)))}. "
            "To remove one sooner, delete its file once every cluster has rolled, and render again"
        )
    for rollout in old_rollouts:
        if dropped := sorted((_recorded(rollout) & leaving).difference(kept)):
            yield (
                f"no longer kept for old pods: {listed(list(map(str, dropped)))}. "
                f"Before you commit, see that {Ref.of(rollout)} is Ready on every cluster"
            )


def _recorded(rollout: Manifest | None) -> set[Ref]:
    with suppress(TypeError, ValueError):  # Someone has edited it.
        return {Ref(*map(str, each)) for each in json.loads(annotations_of(rollout).get(PREVIOUS_NEEDS, "[]"))}
    return set()


def _needs(daemonset: Manifest, objects: Mapping[Ref, Manifest]) -> set[Ref]:
    """Returns what running pods need, to any depth: also what they may start without, and their account's rights."""
    account = account_of(daemonset)
    user = f"system:serviceaccount:{account.namespace}:{account.name}"
    pending = configuration_read(daemonset) | {need.target for need in needs_of(daemonset)}
    for ref, manifest in objects.items():
        is_bound = is_binding(ref) and account in accounts_of(manifest)
        if is_bound or (ref.kind == "SecurityContextConstraints" and user in texts_at(manifest, "users")):
            pending.add(ref)
    found: set[Ref] = set()
    while pending:
        found |= pending
        pending = {need.target for ref in pending & objects.keys() for need in needs_of(objects[ref])} - found
    return found
