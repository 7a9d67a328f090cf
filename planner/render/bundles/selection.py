"""Finds the components that a custom resource asks for, and the version of each.

This runs before the resource is validated, since its schema depends on the answer. So any value may be misshapen.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from planner.documents.document import Document, KeyPath, dotted_path
from planner.documents.limits import input_error
from planner.errors import InputError, Location, Problem
from planner.render.bundles.bundle import Bundle
from planner.render.bundles.components import Component, Slot
from planner.render.bundles.versions import Version, rank
from planner.wording import shortened

VERSION_ANNOTATION = "planner.dev/version"


@dataclass(frozen=True, slots=True, kw_only=True)
class Chosen:
    """A component that is to be rendered."""

    component: Component
    at: KeyPath | None = None  # Its entry in the resource. None if only another component has asked for it.
    version_at: KeyPath | None = None
    version: Version | None = None


@dataclass(frozen=True, slots=True)
class Requested:
    """The version that the user has named, if any, and where."""

    name: str | None
    location: Location


@dataclass(frozen=True, slots=True)
class _Entry:
    slot: Slot
    at: KeyPath
    name: str
    is_on: bool

    def path(self, dotted: str) -> KeyPath:
        return (*self.at, *dotted_path(dotted))


def choose_components(bundle: Bundle, document: Document) -> list[Chosen]:
    """Returns the components in the order that the resource lists them, each followed by those that it requires."""
    entries = [entry for slot in bundle.slots for entry in _entries(slot, document)]
    wanted = [entry for entry in entries if entry.is_on]
    if unknown := [problem for entry in wanted if (problem := _unknown(bundle, document, entry))]:
        raise InputError(unknown)
    chosen: dict[str, Chosen] = {}
    for entry in wanted:
        component = bundle.component(entry.name)
        chosen.setdefault(entry.name, _chosen(component, entry))
        for name in component.requires:
            listed = next((other for other in entries if other.name == name), None)
            chosen.setdefault(name, _chosen(bundle.component(name), listed))
    for entry in wanted:
        if (hosts := chosen[entry.name].component.extends) and not chosen.keys() & set(hosts):
            where = document.locate(entry.path(entry.slot.name))
            raise input_error(where, f"{entry.name} works only beside {_either(hosts)}", "switch it off")
    return list(chosen.values())


def requested_version(bundle: Bundle, document: Document, option: str | None, lead: Chosen | None) -> Requested:
    if option:
        return Requested(option, Location("--version"))
    paths: list[KeyPath] = [*map(dotted_path, bundle.version_fields), ("metadata", "annotations", VERSION_ANNOTATION)]
    paths += [lead.version_at] if lead and lead.version_at else []
    path = next((path for path in paths if document.at(path) not in (None, "")), None)
    return Requested(document.written(path) if path else None, document.locate(path or ("metadata",)))


def leading(bundle: Bundle, document: Document, chosen: Sequence[Chosen]) -> Chosen | None:
    """Returns the component whose version is the release's, or None if `bundle.yaml` has the versions."""
    if bundle.versions:
        return None
    if lead := next((each for each in chosen if each.component.versions), None):
        return lead
    slot = bundle.slots[0]
    remedy = f"set {slot.name} to {_either(bundle.names_in(slot))}" if slot.name else f"set {slot.when}"
    where = document.locate(dotted_path(slot.each or slot.name or slot.when))
    raise input_error(where, f"the resource names no {slot.noun}", remedy)


def release_version(bundle: Bundle, lead: Chosen | None, requested: Requested) -> Version:
    versions = lead.component.versions if lead else bundle.versions
    names = ", ".join(version.name for version in versions)
    if not requested.name:
        field = bundle.version_fields[0] if bundle.version_fields else f"the annotation {VERSION_ANNOTATION}"
        field = ".".join(map(str, lead.version_at)) if lead and lead.version_at else field
        remedy = f"set {field}, or pass --version: one of {names}"
        raise input_error(requested.location, f"{bundle.kind} names no version", remedy)
    if found := _named(versions, requested.name):
        return found
    aliases = ", ".join(alias for version in versions for alias in version.aliases)
    what = lead.component.title if lead else "version"
    remedy = f"choose one of {names}" + (f", or one of the releases {aliases}" if aliases else "")
    raise input_error(requested.location, f"the bundle {bundle.name} has no {what} {requested.name}", remedy)


def with_versions(
    document: Document, chosen: Sequence[Chosen], lead: Chosen | None, version: Version, goals: Mapping[str, str]
) -> list[Chosen]:
    """Returns the components, each with its own version: the one that its entry names, or the default.

    In a hop, `goals` has the version on which each component will end.
    """
    return [
        replace(each, version=version if each is lead else _own_version(document, each, version, goals))
        for each in chosen
    ]


def _own_version(document: Document, chosen: Chosen, beside: Version, goals: Mapping[str, str]) -> Version | None:
    component = chosen.component
    if not component.versions:
        return None
    suited = [each for each in component.versions if each.release == beside.release]
    defaults = [each for each in suited if each.default_from and rank(each.default_from) <= rank(beside.name)]
    if goal := goals.get(component.name):  # A hop must not go past the goal, and so force a way back.
        defaults = [each for each in defaults if rank(each.name) <= rank(goal)] or defaults[:1]
    written = document.written(chosen.version_at) if chosen.version_at and document.at(chosen.version_at) else None
    if found := _named(suited, written) if written else next(reversed(defaults), None):
        return found
    where = document.locate((chosen.version_at if written else chosen.at) or ())
    if not suited:
        problem = f"the bundle has no {component.title} beside {beside.name}"
        raise input_error(where, problem, "switch it off, or choose another version of the driver")
    problem = f"the bundle has no {component.title} {written}" if written else f"{component.title} names no version"
    remedy = f"write {_either([each.name for each in suited])}" + ", or leave the version out" * bool(defaults)
    raise input_error(where, f"{problem} beside {beside.name}", remedy)


def _named(versions: Sequence[Version], name: str) -> Version | None:
    spellings = {name.removeprefix("v"), f"v{name.removeprefix('v')}"}
    return next((each for each in versions if spellings & {each.name, *each.aliases}), None)


def _entries(slot: Slot, document: Document) -> Iterator[_Entry]:
    places: list[KeyPath] = [()]
    if slot.each:
        items = document.at(dotted_path(slot.each))
        places = [(*dotted_path(slot.each), index) for index in range(len(items) if isinstance(items, list) else 0)]
    for at in places:
        name = document.at((*at, *dotted_path(slot.name))) if slot.name else slot.folder.rpartition("/")[2]
        is_on = document.at((*at, *dotted_path(slot.when))) is True if slot.when else bool(name)
        yield _Entry(slot, at, str(name) if isinstance(name, str | int | float) else "", is_on)


def _unknown(bundle: Bundle, document: Document, entry: _Entry) -> Problem | None:
    known = bundle.names_in(entry.slot)
    if entry.name in known:
        return None
    subject = f"the {entry.slot.noun} {shortened(entry.name, 80) or 'with no name'}"
    where = document.locate(entry.path(entry.slot.name))
    return Problem(where, f"{subject} is not supported", f"the bundle {bundle.name} has {', '.join(known)}")


def _chosen(component: Component, entry: _Entry | None) -> Chosen:
    if entry is None:
        return Chosen(component=component)
    version_at = entry.path(entry.slot.version) if entry.slot.version else None
    return Chosen(component=component, at=entry.at, version_at=version_at)


def _either(names: Sequence[str]) -> str:
    return " or ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))
