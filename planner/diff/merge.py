"""A local imitation of server-side apply, for the cases that a dry run cannot show.

The live object's managedFields say which lists are keyed and which values are atomic, so no schema is needed. The
result lacks the server's defaults. `ours` is the applying manager's set of fields, and `theirs` that of all other
managers. None means that the value has no such owner.
"""

from typing import Any

from planner.diff.fieldsets import FieldSet, by_item, is_whole, item_identity, key_fields
from planner.kube.objects import Manifest

_GONE: Any = object()
# The server merges these maps key by key, even when managedFields record them as if they were atomic.
_ALWAYS_MERGED = ("metadata", "labels", "annotations", "strategy", "updateStrategy")


def merge(live: Manifest, desired: Manifest, *, ours: FieldSet, theirs: FieldSet) -> Manifest:
    """Returns the live object with the desired fields set, and without those that only we owned and `desired` omits."""
    return _merge_map(live, desired, ours, theirs)


def _merge(live: Any, desired: Any, ours: FieldSet | None, theirs: FieldSet | None) -> Any:
    is_atomic = (ours == {} or theirs == {}) and not ours and not theirs
    if isinstance(live, dict) and isinstance(desired, dict) and not (is_atomic and desired):
        return _merge_map(live, desired, ours or {}, theirs or {})
    if isinstance(live, list) and isinstance(desired, list) and not is_whole((ours or {}) | (theirs or {})):
        return _merge_list(live, desired, ours or {}, theirs or {})
    return desired


def _merge_map(live: Manifest, desired: Manifest, ours: FieldSet, theirs: FieldSet) -> Manifest:
    merged = {}
    for name, value in live.items():
        mine, others = ours.get(f"f:{name}"), theirs.get(f"f:{name}")
        if name not in desired:
            merged[name] = _leave_out(value, mine, others)
        elif name in _ALWAYS_MERGED and isinstance(value, dict) and isinstance(desired[name], dict):
            merged[name] = _merge_map(value, desired[name], mine or {}, others or {})
        elif desired[name] == {} and value:
            merged[name] = _emptied(name, value, mine, others)
        else:
            merged[name] = _merge(value, desired[name], mine, others)
    merged |= {name: value for name, value in desired.items() if name not in live}
    return {name: value for name, value in merged.items() if value is not _GONE}


def _emptied(name: str, live: Any, ours: FieldSet | None, theirs: FieldSet | None) -> Any:
    """Returns what becomes of a live map for which `{}` is applied."""
    # managedFields cannot tell an atomic map from one that was applied empty and then defaulted. So this goes by the
    # name: selectors are atomic.
    if name.lower().endswith("selector") and is_whole((ours or {}) | (theirs or {})):
        return {}
    return _merge(live, {}, ours, theirs) or _GONE  # The server removes a map along with its last key.


def _merge_list(live: list[Any], desired: list[Any], ours: FieldSet, theirs: FieldSet) -> list[Any]:
    names = key_fields(ours | theirs)
    mine, others = by_item(ours, names), by_item(theirs, names)
    present = {item_identity(item, names): item for item in live}
    merged = {}
    for item in desired:
        identity = item_identity(item, names)
        below = ours.get(mine.get(identity, "")), theirs.get(others.get(identity, ""))
        merged[identity] = _merge(present[identity], item, *below) if identity in present else item

    # An item that only other managers own stays, after the item that precedes it in the live list.
    order, position = list(merged), 0
    for identity, item in present.items():
        if identity in merged:
            position = order.index(identity) + 1
            continue
        their_fields = theirs[others[identity]] if identity in others else None
        if identity not in mine or (their_fields is not None and (not their_fields or "." in their_fields)):
            merged[identity] = _leave_out(item, ours.get(mine.get(identity, "")), their_fields)
            order.insert(position, identity)
            position += 1
    return [merged[identity] for identity in order]


def _leave_out(value: Any, ours: FieldSet | None, theirs: FieldSet | None) -> Any:
    """Returns what remains of a live value that the desired object omits: the parts that we do not own alone."""
    if ours is None:
        return value
    if theirs is None:
        return _GONE
    if isinstance(value, dict):
        return _merge_map(value, {}, ours, theirs)
    return _merge_list(value, [], ours, theirs) if isinstance(value, list) and not is_whole(ours) else value
