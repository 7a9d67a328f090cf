"""A plan with no cluster: the base stands in for what is live, and the usual planning does the rest."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from planner.diff.change import Action, Change, Comparison
from planner.diff.custom_rules import frozen_changes
from planner.diff.estimate import with_shared_defaults
from planner.diff.fields import changed_fields, created_fields
from planner.diff.hooks import outlasts_its_run
from planner.diff.identity import former_refs, with_identity_of, with_implied_selector
from planner.diff.ignored import drop_ignored
from planner.diff.immutable import SAYS_IMMUTABLE, immutable_changes
from planner.diff.normalize import normalised
from planner.diff.nulls import schema_in
from planner.diff.release_diff import ReleaseDiff
from planner.findings import Notice
from planner.kube.hooks import hook_of
from planner.kube.objects import Address, Manifest, Ref, entries
from planner.kube.scope import Scopes, declared_scopes, definitions, is_crd
from planner.kube.versions import NEWEST, minor_of
from planner.plan.basis import Basis, ClusterIdentity
from planner.plan.checks import offline
from planner.plan.checks.registry import checked
from planner.plan.make import make_plan
from planner.plan.plan import Plan
from planner.plan.redaction import redacted
from planner.plan.settings import Settings
from planner.reasons import Reason
from planner.release.model import Absent, Deployed, Proposal
from planner.release.operations import ApplyInput, Intent
from planner.release.record import Record, RevisionInfo
from planner.release.state import decide, prepare
from planner.render.release import RenderedRelease
from planner.render.request import scoped_ref

Objects = Mapping[Ref, Manifest]


def plan_against(
    release: RenderedRelease, old: RenderedRelease | None, label: str, settings: Settings, kubernetes: str | None = None
) -> Plan:
    """Returns the checked plan for a cluster that has exactly the objects of `old`, and runs this Kubernetes.

    `label` names that side. The plan also has what the cluster's server would refuse.
    """
    minor = minor_of(kubernetes)
    plan = plan_changes(release, old, label, settings, minor)
    return plan.with_findings(offline.findings(plan, minor))


def plan_changes(
    release: RenderedRelease, old: RenderedRelease | None, label: str, settings: Settings, minor: int | None = None
) -> Plan:
    """Returns the plan without the server's refusals, some of which a tool that applies client-side is spared."""
    scopes = declared_scopes((*(old.objects if old else ()), *release.objects))
    (wanted, hooks), (had, old_hooks) = _split(release, scopes), _split(old, scopes)
    secret_env = release.rules.secret_env | (old.rules.secret_env if old else frozenset())
    former = former_refs(had, wanted, scopes, release.placed | (old.placed if old else frozenset()))
    renamed = {earlier: ref for ref, earlier in former.items()}
    had = {renamed.get(ref, ref): manifest for ref, manifest in had.items()}
    for ref in release.rules.ignored.keys() & wanted.keys() & had.keys():
        for manifest in (wanted[ref], had[ref]):
            drop_ignored(manifest, release.rules.ignored[ref])
    untouched = [ref for ref in wanted if ref in had and ref in release.rules.create_only]
    # Nothing can be said of the prerequisites that neither side brings.
    known = tuple(each for each in release.prerequisites if each.address.ref in wanted or each.address.ref in had)
    comparer = _Comparer(secret_env, minor or NEWEST, definitions(wanted.values()))
    info = RevisionInfo(bundle=release.bundle, version=release.version, rules=release.rules)
    record = Record(name=release.name, namespace=release.namespace)
    current = old and RevisionInfo(bundle=old.bundle, version=old.version, rules=old.rules)
    state = Deployed(replace(record, current=current)) if current else Absent(record)
    intent = decide(state, ApplyInput())
    assert isinstance(intent, Intent)
    proposal = Proposal(info=info, digest="", grace=settings.grace, timeout=settings.timeout, one_way=release.one_way)
    diff = ReleaseDiff(
        release=replace(release, prerequisites=known),
        comparisons=[comparer.compare(wanted[ref], had.get(ref)) for ref in wanted if ref not in untouched],
        hooks=[comparer.hook(hook, old_hooks.get(ref)) for ref, hook in hooks.items()],
        hook_edits=list(comparer.hook_edits(hooks, old_hooks)),
        prune_candidates=[manifest for ref, manifest in had.items() if ref not in wanted],
        untouched=untouched,
        dependencies=had,
        findings=list(_notices(release, old, former)),
    )
    basis = Basis(
        cluster=ClusterIdentity(label, "", None),
        attempt=prepare(state, intent, proposal),
        diff=diff,
        settings=settings,
        has_new_hooks=old is None or hooks != old_hooks,
    )
    return redacted(checked(make_plan(basis), None))


def _notices(release: RenderedRelease, old: RenderedRelease | None, former: Mapping[Ref, Ref]) -> Iterator[Notice]:
    if old and (old.name, old.namespace) != (release.name, release.namespace):
        yield Notice(
            Reason.LEFT_IN_PLACE,
            f"the base is another release, {old.name} in namespace {old.namespace}. "
            "`planner apply` would leave that one in place, and delete none of its objects",
        )
    for ref, earlier in former.items():
        if ref.namespace != earlier.namespace:
            yield Notice(
                Reason.NOT_CHECKED,
                f"{earlier} and {ref} are shown as one object, as they are if that kind is cluster-scoped. If it is "
                "namespaced, an apply deletes the first and creates the second. Its CRD in the input would settle that",
            )


def by_ref(release: RenderedRelease | None, scopes: Scopes | None = None) -> dict[Ref, Manifest]:
    """Returns the objects as an apply would send them. `scopes` are for the kinds whose CRD the release lacks."""
    objects = release.objects if release else ()
    declared, found = {**(scopes or {}), **declared_scopes(objects)}, {}
    for manifest in map(normalised, objects):
        ref = scoped_ref(manifest, declared)
        if not ref.namespace:
            manifest["metadata"].pop("namespace", None)
        found[ref] = manifest
    return found


def _split(release: RenderedRelease | None, scopes: Scopes) -> tuple[Objects, Objects]:
    """Returns the ordinary objects, and the hooks."""
    objects = by_ref(release, scopes)
    hooks = {ref: manifest for ref, manifest in objects.items() if hook_of(manifest)}
    return {ref: manifest for ref, manifest in objects.items() if ref not in hooks}, hooks


@dataclass(frozen=True, slots=True)
class _Comparer:
    """Compares two inputs' objects as the server would compare their stored forms."""

    secret_env: frozenset[str]
    kubernetes: int
    crds: Mapping[tuple[str, str], Manifest]

    def compare(self, desired: Manifest, had: Manifest | None) -> Comparison:
        address = Address.of(desired)
        if had is None:
            change = Change(action=Action.CREATE, address=address, fields=created_fields(desired, self.secret_env))
            return Comparison(desired=desired, live=None, change=change)
        schema = schema_in(self.crds.get(address.ref[:2]), address.api_version)
        before, after = with_shared_defaults(with_implied_selector(had), with_implied_selector(desired))
        fields = changed_fields(before, after, self.secret_env)
        before = with_identity_of(after, before)
        immutable = self._immutable(before, after, schema) if fields else ()
        change = Change(action=Action.REPLACE if immutable else Action.UPDATE, address=address, fields=fields)
        if is_crd(address.ref):
            stored = [version.get("name") for version in entries(before, "spec", "versions") if version.get("storage")]
            before = {**before, "status": {"storedVersions": stored}}
        return Comparison(
            desired=desired, live=before, predicted=after, change=change if fields else None, immutable=immutable
        )

    def hook(self, desired: Manifest, had: Manifest | None) -> Comparison:
        """Compares a hook as if it were new, beside the copy that the base will have left in the cluster."""
        return replace(self.compare(desired, None), live=had if had and outlasts_its_run(had) else None)

    def hook_edits(self, hooks: Objects, had: Objects) -> Iterator[Comparison]:
        """Yields the hooks that are new, edited or removed. Any field may change, as a hook can be created anew."""
        for ref, manifest in {**had, **hooks}.items():
            if ref in hooks:
                found = self.compare(manifest, had.get(ref))
            else:
                removal = Change(action=Action.DELETE, address=Address.of(manifest))
                found = Comparison(desired=manifest, live=manifest, change=removal)
            if found.change and (hook := hook_of(manifest)):
                action = Action.UPDATE if found.immutable else found.change.action
                change = replace(found.change, action=action, hook=",".join(sorted(hook.events)) or "skipped")
                yield replace(found, change=change, immutable=())

    def _immutable(self, before: Manifest, after: Manifest, schema: Any) -> tuple[str, ...]:
        by_rule = (path for path, message in frozen_changes(before, after, schema) if SAYS_IMMUTABLE.search(message))
        return (*immutable_changes(before, after, self.kubernetes), *by_rule)
