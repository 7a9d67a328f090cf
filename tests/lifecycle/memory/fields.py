"""Server-side apply and managedFields, for the few kinds that the sequences use.

It shares no code with `planner.diff`, which it judges. A field is a path of `fieldsV1` keys, such as
`("f:data", "f:level")`. A path that ends in "." stands for the map or list item itself.
"""

import json
from functools import lru_cache

_KEYED_LISTS = {"containers": "name", "env": "name", "volumes": "name", "ownerReferences": "uid"}
_ATOMIC_MAPS = {"selector", "nodeSelector", "secretKeyRef", "configMapKeyRef"}
# These are Go structs, which the server sees as present before a write. Nobody owns them as a whole.
_STRUCTS = {"metadata", "spec", "template", "updateStrategy", "strategy"}
_OWNED_METADATA = ("labels", "annotations", "ownerReferences")


def values_by_path(manifest, *, with_maps=False):
    """Returns every field that a manager can own, with its value. Only an Update owns the maps that it makes."""
    found = {}

    def walk(mapping, path):
        for name, value in mapping.items():
            here = (*path, f"f:{name}")
            is_keyed = type(value) is list and name in _KEYED_LISTS
            if not (value and (is_keyed or (type(value) is dict and name not in _ATOMIC_MAPS))):
                found[here] = value
                continue
            if with_maps and name not in _STRUCTS and name != "containers":
                found[(*here, ".")] = True
            if not is_keyed:
                walk(value, here)
                continue
            for item in value:
                place = (*here, _item_key(name, item))
                found[(*place, ".")] = True
                walk(item, place)

    metadata = manifest["metadata"]
    walk({name: metadata[name] for name in _OWNED_METADATA if metadata.get(name)}, ("f:metadata",))
    walk({k: v for k, v in manifest.items() if k not in ("apiVersion", "kind", "metadata", "status")}, ())
    return found


def applied(live, manifest, manager, time):
    """Returns the object after a forced apply. It shares what is unchanged with its arguments."""
    wanted = values_by_path(manifest)
    if live is None:
        return _with_owners(manifest, {(manager, "Apply"): (frozenset(wanted), time)})
    had = values_by_path(live)
    owners = _owners(live) or {
        ("before-first-apply", "Update"): (frozenset(values_by_path(live, with_maps=True)), time)
    }
    earlier, earlier_time = owners.pop((manager, "Apply"), (frozenset(), time))
    changed = {path for path, value in wanted.items() if had.get(path) != value}
    owners = {owner: (paths - changed, at) for owner, (paths, at) in owners.items()}
    result = live
    for path in sorted(earlier.difference(wanted, *(paths for paths, _ in owners.values()))):
        result = _without(result, path)
    is_idle = not changed and result is live
    owners[manager, "Apply"] = frozenset(wanted), earlier_time if is_idle else time
    return _with_owners(_merged(result, manifest), owners)


def updated(live, manifest, manager, time):
    """Returns `manifest` with what a create, replace or patch has changed recorded under its manager."""
    given = manifest["metadata"].get("managedFields")
    owners = _owners(manifest if given or live is None else live)
    if live is not None and not owners:  # The server tracks an object again only from its next apply.
        return _with_owners(manifest, {})
    had, has = values_by_path(live, with_maps=True) if live else {}, values_by_path(manifest, with_maps=True)
    changed = {path for path, value in has.items() if had.get(path) != value}
    lost = changed | (had.keys() - has.keys())
    owners = {owner: (paths - lost, at) for owner, (paths, at) in owners.items()}
    if changed:
        owners[manager, "Update"] = owners.get((manager, "Update"), (frozenset(),))[0] | changed, time
    return _with_owners(manifest, owners)


def merge_patched(value, patch):
    if type(patch) is not dict:
        return patch
    result = dict(value) if type(value) is dict else {}
    for name, change in patch.items():
        if change is None:
            result.pop(name, None)
        else:
            result[name] = merge_patched(result.get(name), change)
    return result


def _item_key(list_name, item):
    key = _KEYED_LISTS[list_name]
    return f'k:{{"{key}":"{item[key]}"}}'


def _merged(live, given):
    result = dict(live)
    for name, value in given.items():
        old = result.get(name)
        if type(value) is dict and type(old) is dict and name not in _ATOMIC_MAPS:
            result[name] = _merged(old, value)
        elif name in _KEYED_LISTS and old and value:
            key = _KEYED_LISTS[name]
            others = {item[key]: item for item in old}
            result[name] = [*[_merged(others.pop(item[key], {}), item) for item in value], *others.values()]
        elif value is None:
            result.pop(name, None)
        else:
            result[name] = value
    return result


def _without(mapping, path):
    """Returns the mapping less one field, and less any map or list that this leaves empty."""
    name, rest = path[0][2:], path[1:]
    if name not in mapping or (rest == (".",) and type(mapping[name]) in (dict, list)):
        return mapping
    value = mapping[name]
    if not rest:
        value = None
    elif type(value) is dict:
        value = _without(value, rest)
    else:
        others = rest[1:] != (".",)
        value = [
            _without(item, rest[1:]) if _item_key(name, item) == rest[0] else item
            for item in value
            if others or _item_key(name, item) != rest[0]
        ]
    return {**mapping, name: value} if value else {key: item for key, item in mapping.items() if key != name}


def _owners(manifest):
    return {
        (entry["manager"], entry["operation"]): (_paths(json.dumps(entry["fieldsV1"])), entry.get("time"))
        for entry in manifest["metadata"].get("managedFields") or ()
        if entry and not entry.get("subresource")
    }


def _with_owners(manifest, owners):
    entries = [
        {
            "manager": manager,
            "operation": operation,
            "apiVersion": manifest["apiVersion"],
            **({"time": time} if time else {}),
            "fieldsType": "FieldsV1",
            "fieldsV1": _tree(paths),
        }
        for (manager, operation), (paths, time) in sorted(owners.items(), key=lambda pair: pair[0][::-1])
        if paths
    ]
    metadata = {key: value for key, value in manifest["metadata"].items() if key != "managedFields"}
    return {**manifest, "metadata": metadata | ({"managedFields": entries} if entries else {})}


@lru_cache(maxsize=4096)
def _paths(fields_json):
    def walk(fields, path):
        for key, below in fields.items():
            if below:
                yield from walk(below, (*path, key))
            else:
                yield (*path, key, ".") if key.startswith("k:") else (*path, key)

    return frozenset(walk(json.loads(fields_json), ()))


@lru_cache(maxsize=4096)
def _tree(paths):
    tree = {}
    for path in sorted(paths):
        place = tree
        for key in path:
            place = place.setdefault(key, {})
    return tree
