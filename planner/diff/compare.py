"""Compares one desired object with the live one, by a server-side dry run wherever that is possible."""

import copy
import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

from planner.cluster.client import Cluster
from planner.cluster.errors import AlreadyExists, ApiError, Forbidden, Invalid, NotFound, WebhookUnavailable
from planner.diff import defaults, fieldsets, services
from planner.diff.atomic_defaults import with_atomic_defaults
from planner.diff.change import Action, Change, Comparison
from planner.diff.displaced import displaced_by
from planner.diff.empty_maps import with_maps_emptied
from planner.diff.estimate import as_stored
from planner.diff.fields import changed_fields, content, created_fields
from planner.diff.ignored import keep_ignored
from planner.diff.immutable import SAYS_IMMUTABLE, immutable_changes
from planner.diff.normalize import REPLICAS
from planner.diff.ownership import (
    OwnershipPolicy,
    applied_after,
    created_anew,
    editor_of,
    managers,
    plan_migration,
    previous_managers,
)
from planner.diff.reconcilers import applied_by_tool, edits_undone_by, is_left_as_it_is_by
from planner.kube.applyset import is_applier
from planner.kube.objects import FIELD_MANAGER, Address, Manifest, Ref, dig, is_deleting, is_same
from planner.kube.pods import is_workload
from planner.kube.scope import is_built_in
from planner.kube.versions import NEWEST, minor_of
from planner.redact import Redactor
from planner.wording import shortened

_MISSING = re.compile(r"not found|was found|does not exist")
_WEBHOOK = re.compile(r'(?:failed calling|admission) webhook "([^"]+)"')
_LONGEST_REASON = 600


@dataclass(frozen=True, slots=True, kw_only=True)
class PendingDependencies:
    """What earlier steps of the same plan will have created or changed by the time that an object is written.

    A dry run sees none of it, so some of the API server's objections have to be set aside.
    """

    new_namespaces: Collection[str] = ()
    new_names: Collection[str] = ()
    unserved: Collection[tuple[str, str]] = ()  # The apiVersion and kind of what a CRD or APIService will add.
    changed_definitions: Collection[tuple[str, str]] = ()  # The group and kind of CRDs that change.
    secret_env: Collection[str] = ()  # The names of env vars whose values must be hidden.


def is_denied(error: ApiError) -> bool:
    """Whether RBAC refused the request. Admission also answers 403, but that is an objection to the object itself."""
    return isinstance(error, Forbidden) and bool(re.search(r'User ".*" cannot \w+ resource', error.message))


def compare(
    cluster: Cluster, desired: Manifest, live: Manifest | None, ownership: OwnershipPolicy, pending: PendingDependencies
) -> Comparison:
    """Returns what applying `desired` would do. `live` is None if the object does not exist."""
    if live is None:
        return _creation(cluster, desired, pending)
    base = Comparison(desired=desired, live=live, ownership=ownership)
    if is_deleting(live):
        change = Change(action=Action.REPLACE, address=Address.of(desired), unchecked="it is being deleted")
        return replace(base, change=change)

    migration = None if ownership.manager != FIELD_MANAGER else plan_migration(live, desired, ownership)
    keeps_its_owners = migration is None and not edits_undone_by(ownership.manager, live)
    # `share_bookkeeping` has copied the live object's Flux annotations to `desired`, so one check covers both.
    is_skipped = is_left_as_it_is_by(ownership.manager, desired)
    if is_skipped or (keeps_its_owners and _is_no_op(desired, live, ownership.manager)):
        return replace(base, predicted=live)
    by_apply = (
        any(is_applier(entry, ownership.manager) for entry in managers(live)) or ownership.manager == FIELD_MANAGER
    )
    emptied = with_maps_emptied(live, desired, migration.managed_fields if migration else None)

    def merged() -> Manifest:
        if ownership.manager == FIELD_MANAGER:
            return applied_after(emptied or live, desired, migration)
        return applied_by_tool(live, desired, ownership.manager)

    def estimated() -> Comparison:
        return _update(base, as_stored(live, merged(), _schema_defaults(cluster, live)), pending)

    if (desired["apiVersion"], desired["kind"]) in pending.unserved:
        return _unchecked(estimated(), "its version is new in this plan")
    if ownership.manager == FIELD_MANAGER and services.is_headless(live) and services.gets_cluster_ip(merged()):
        # A headless Service can only get a cluster IP by being replaced. A dry run would not say so: it would leave the
        # Service headless, or reject the IP families that the server itself had filled in.
        return _replacement_if_valid(cluster, estimated(), ("spec.clusterIP",), pending)
    try:
        if keeps_its_owners and by_apply and not (emptied and ownership.manager == FIELD_MANAGER):
            return _update(base, cluster.apply(desired, dry_run=True, manager=ownership.manager), pending)
        # A dry-run apply would use the present managedFields, which are about to change, or would drop an emptied map.
        # So merge locally, and send the result as a dry-run patch for the server to default and validate.
        _check_schema(cluster, desired)
        patch = merge_patch(content(live), content(merged()))
        return _update(base, cluster.patch(Address.of(live), patch, dry_run=True), pending)
    except ApiError as error:
        refused = _refused_update(cluster, estimated(), error, pending)
        may_be_drift = refused.rejection and ownership.manager == FIELD_MANAGER and not ownership.displaced
        if may_be_drift and (displaced := displaced_by(desired, live, merged(), error.causes)):
            again = compare(cluster, desired, live, replace(ownership, displaced=displaced), pending)
            return refused if again.rejection else again
        return refused


def compare_anew(cluster: Cluster, desired: Manifest, live: Manifest, pending: PendingDependencies) -> Comparison:
    """Returns the comparison for a hook that exists already, which is shown whole, as if it were new."""
    fields = created_fields(desired, pending.secret_env)
    change = Change(action=Action.REPLACE, address=Address.of(desired), fields=fields)
    comparison = Comparison(desired=desired, live=live, change=change)
    try:
        # Only workloads get a dry run. Other kinds could be refused falsely, because the live object still has their
        # port or IP address, or because their CRD changes in this plan.
        if is_workload(comparison.ref):
            cluster.create(desired, dry_run=True)
    except ApiError as error:
        if _is_malformed(error):
            return replace(comparison, rejection=_reason(error, desired, pending))
    return comparison


def _creation(cluster: Cluster, desired: Manifest, pending: PendingDependencies) -> Comparison:
    address = Address.of(desired)
    change = Change(action=Action.CREATE, address=address, fields=created_fields(desired, pending.secret_env))
    comparison = Comparison(desired=desired, live=None, change=change)
    if (address.api_version, address.kind) in pending.unserved:
        return _unchecked(comparison, "its kind is new in this plan")
    try:
        if address.namespace not in pending.new_namespaces:
            return replace(comparison, predicted=cluster.apply(desired, dry_run=True))
        # The object's namespace does not exist yet, so try `default`. Its quotas and policies differ, so only a schema
        # error counts.
        stand_in = {**desired, "metadata": {**desired["metadata"], "namespace": "default"}}
        cluster.apply(stand_in, dry_run=True)
    except ApiError as error:
        if address.namespace not in pending.new_namespaces:
            return _refused(comparison, error, pending)
        if _is_malformed(error) and address.ref[:2] not in pending.changed_definitions:
            return replace(comparison, rejection=_reason(error, desired, pending))
    return _unchecked(comparison, "its namespace is new in this plan")


def _update(base: Comparison, predicted: Manifest, pending: PendingDependencies) -> Comparison:
    """Returns `base` with the predicted object, and with an update if any field differs from the live one."""
    live, ownership = base.live or {}, base.ownership
    usual = {
        ownership.manager,
        *(previous_managers(live, base.desired, ownership.managers) if ownership.adopting else ()),
    }
    shown = services.with_allocation_placeholders(predicted, live, base.desired)
    fields = changed_fields(live, shown, pending.secret_env, lambda path: editor_of(live, path, usual))
    change = Change(action=Action.UPDATE, address=Address.of(base.desired), fields=fields)
    return replace(base, predicted=predicted, change=change if fields else None)


def _refused_update(
    cluster: Cluster, estimate: Comparison, error: ApiError, pending: PendingDependencies
) -> Comparison:
    """Returns a replacement if the update was refused for changing an immutable field, or else the refusal."""
    immutable = tuple(sorted({cause.field for cause in error.causes if SAYS_IMMUTABLE.search(cause.message)}))
    if is_denied(error) and estimate.change:
        kubernetes = minor_of(cluster.version().get("gitVersion")) or NEWEST
        if changed := immutable_changes(estimate.live or {}, estimate.predicted or {}, kubernetes):
            return replace(_replacement(cluster, estimate, changed, pending), estimated=True)
    if not (isinstance(error, Invalid) and immutable):
        return _refused(estimate, error, pending)
    return _replacement_if_valid(cluster, estimate, immutable, pending)


def _replacement_if_valid(
    cluster: Cluster, estimate: Comparison, immutable: tuple[str, ...], pending: PendingDependencies
) -> Comparison:
    """Returns a replacement if the API server would create the new object, or else its refusal.

    The check keeps a typo from deleting a live object that then cannot be created again.
    """
    try:
        cluster.create(estimate.desired, dry_run=True)
    except AlreadyExists:
        pass
    except ApiError as refusal:
        if not is_denied(refusal):
            return _refused(estimate, refusal, pending)
    return _replacement(cluster, estimate, immutable, pending)


def _replacement(
    cluster: Cluster, estimate: Comparison, immutable: tuple[str, ...], pending: PendingDependencies
) -> Comparison:
    live, desired = estimate.live or {}, estimate.desired
    if REPLICAS in estimate.ownership.released and dig(live, *REPLICAS) is not None:
        # Keep the autoscaler's replica count, or the new object would start again from 1.
        desired = {**desired, "spec": {**desired["spec"], "replicas": dig(live, *REPLICAS)}}
    if estimate.ownership.ignored:
        keep_ignored(desired := copy.deepcopy(desired), live, estimate.ownership.ignored)
    predicted = as_stored(live, created_anew(live, desired), _schema_defaults(cluster, live))
    if services.needs_cluster_ip(desired):
        predicted["spec"] = predicted["spec"] | services.NEW_CLUSTER_IP
    anew = _update(replace(estimate, desired=desired), predicted, pending)
    change = Change(
        action=Action.REPLACE, address=Address.of(desired), fields=anew.change.fields if anew.change else ()
    )
    return replace(anew, change=change, immutable=immutable)


def _refused(comparison: Comparison, error: ApiError, pending: PendingDependencies) -> Comparison:
    """Returns the comparison after a failed dry run: estimated, unchecked or rejected, according to the cause."""
    if is_denied(error):
        return replace(comparison, estimated=True)
    if webhook := _WEBHOOK.search(error.message):
        comparison = replace(comparison, stopped_by=webhook[1])
    if isinstance(error, WebhookUnavailable):
        return _unchecked(comparison, f"a webhook does not answer: {error.message}")
    if comparison.ref[:2] in pending.changed_definitions:
        return _unchecked(comparison, "its CRD changes in this plan")
    words = set(re.findall(r"[\w.:-]*\w", error.message))
    if (isinstance(error, NotFound) or _MISSING.search(error.message)) and any(
        name in words for name in pending.new_names if name != comparison.ref.name or isinstance(error, NotFound)
    ):
        return _unchecked(comparison, "it refers to an object that is new in this plan")
    if error.status >= 500 and not isinstance(error, Invalid):
        Redactor([comparison.desired, comparison.live], pending.secret_env).hide_in(error)
        raise error
    change = comparison.change or Change(action=Action.UPDATE, address=Address.of(comparison.desired))
    return replace(comparison, change=change, rejection=_reason(error, comparison.desired, pending))


def _unchecked(comparison: Comparison, reason: str) -> Comparison:
    return replace(comparison, change=comparison.change and replace(comparison.change, unchecked=reason))


def _is_no_op(desired: Manifest, live: Manifest, manager: str) -> bool:
    """Whether the live values and managedFields prove that an apply would change nothing, which saves a dry run."""
    ours = next((entry for entry in managers(live) if is_applier(entry, manager)), None)
    if ours is None or ours["apiVersion"] != desired["apiVersion"]:
        return False
    desired = with_atomic_defaults(desired)
    metadata = {key: value for key, value in desired["metadata"].items() if key not in ("name", "namespace")}
    body = {key: value for key, value in desired.items() if key not in ("apiVersion", "kind", "metadata")}
    return fieldsets.is_settled(body | ({"metadata": metadata} if metadata else {}), live, ours.get("fieldsV1") or {})


def _check_schema(cluster: Cluster, desired: Manifest) -> None:
    """Raises if the object has unknown fields, which a dry-run apply detects and a patch does not.

    Validation errors (422) are ignored, because they may be about fields that the managedFields migration removes.
    """
    try:
        cluster.apply(desired, dry_run=True)
    except Invalid as error:
        if error.status != 422:
            raise


def _is_malformed(error: ApiError) -> bool:
    """Whether the object is invalid in itself, and was not refused by a policy or for an immutable field."""
    return isinstance(error, Invalid) and not re.search(
        f"denied (the )?request|{SAYS_IMMUTABLE.pattern}", error.message
    )


def _reason(error: ApiError, desired: Manifest, pending: PendingDependencies) -> str:
    """Returns the API server's message, shortened if it is very long. The object's credentials are hidden first."""
    text = Redactor([desired], pending.secret_env).text(error.message)
    return text if len(text) <= _LONGEST_REASON else shortened(text, _LONGEST_REASON)


def merge_patch(before: Any, after: Any) -> Any:
    """Returns the JSON merge patch (RFC 7386) that turns `before` into `after`."""
    if not (isinstance(before, dict) and isinstance(after, dict)):
        return after
    changed = {
        key: merge_patch(before.get(key), new) for key, new in after.items() if not is_same(before.get(key), new)
    }
    return changed | dict.fromkeys(before.keys() - after.keys())


def _schema_defaults(cluster: Cluster, live: Manifest) -> defaults.Defaults | None:
    """Returns the defaults in a custom resource's CRD, or None for a built-in kind or a CRD that cannot be read."""
    ref = Ref.of(live)
    resource = None if is_built_in(ref.group) else cluster.preferred(ref.group, ref.kind)
    try:
        crd = resource and cluster.get(resource.definition)
    except Forbidden:
        return None
    return defaults.from_schema(crd["spec"]) if crd else None
