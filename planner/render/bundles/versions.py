"""A bundle's versions, and which upgrades and downgrades between them are allowed."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from planner.kube.objects import Manifest

_VERSION = re.compile(r"v?([0-9]{1,9}(?:\.[0-9]{1,9}){0,3})(-[0-9A-Za-z.]+)?")


def is_version(text: str) -> bool:
    return _VERSION.fullmatch(text) is not None


def rank(version: str) -> tuple[int, int, int, int, bool, tuple[str, ...]]:
    """Returns a key by which versions sort.

    `2.9`, `2.9.0` and `v2.9.0` are equal. Pre-releases come just before them, in order of their parts: `-beta.1`,
    `-rc.2`, `-rc.10`.
    """
    match = _VERSION.fullmatch(version)
    if not match:
        raise ValueError(f"{version!r} is not a version")
    major, minor, patch, build, *_ = (*map(int, match[1].split(".")), 0, 0, 0)
    pre_release = re.sub("[0-9]+", lambda number: number[0].zfill(20), match[2] or "")
    return major, minor, patch, build, not pre_release, tuple(pre_release.split("."))


@dataclass(frozen=True, slots=True, kw_only=True)
class Version:
    """One entry of `versions`, with all of its data."""

    name: str
    data: Manifest = field(default_factory=dict)
    features: Mapping[str, bool] = field(default_factory=dict)  # Each that is declared, and whether this has it.
    aliases: tuple[str, ...] = ()
    release: str | None = None  # Its row in the table `releases`.
    default_from: str | None = None  # For a module: the driver's version from which this one is the default.
    upgrade_from: str | None = None
    downgrade_to: str | None = None
    one_way: bool = False
    track: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class UpgradePath:
    """The way from the installed version to the one that is being rendered."""

    start: str | None = None  # None if no rule applies: nothing is installed, or the change has already begun.
    hops: tuple[str, ...] = ()  # The versions to go through, ending at the target. Empty if there is no allowed way.
    down: bool = False
    one_way: bool = False


def upgrade_path(
    versions: Sequence[Version], target: Version, running: Sequence[str], recorded: str | None
) -> UpgradePath:
    """Returns the path to `target` from the `running` versions or, if none is known, from the `recorded` one.

    `running` has each live workload's version. They differ while an upgrade is half done.
    """
    track = [version for version in versions if version.track == target.track]
    known = [
        name for name in (*running, recorded) if name and is_version(name) and _shares_track(versions, name, target)
    ]
    current = [name for name in running if name in known] or ([recorded] if recorded in known else [])
    if not current:
        return UpgradePath()
    oldest, newest = min(current, key=rank), max(current, key=rank)
    goal = rank(target.name)
    one_way = _crosses_one_way(track, min(known, key=rank), target.name)
    if goal == rank(newest):
        return UpgradePath(one_way=one_way)
    if goal > rank(newest):
        return UpgradePath(start=oldest, hops=_hops_up(track, oldest, target), one_way=one_way)
    if _crosses_one_way(track, target.name, newest):
        return UpgradePath(start=newest, down=True)
    if goal == rank(min(known, key=rank)):
        return UpgradePath()  # This gives up an upgrade that never finished, or was never recorded.
    return UpgradePath(start=newest, hops=_hops_down(track, newest, target), down=True)


def features_of(versions: Sequence[Version], name: str | None) -> Mapping[str, bool] | None:
    """Returns the features of an installed version. One that is older than all rows has those of the first."""
    return (_nearest(versions, name) or versions[0]).features if name else None


def _nearest(versions: Sequence[Version], name: str) -> Version | None:
    """Returns the newest listed version up to `name`, whose rules then apply to an unlisted patch release."""
    older = [version for version in versions if rank(version.name) <= rank(name)]
    return max(older, key=lambda version: rank(version.name), default=None)


def _shares_track(versions: Sequence[Version], name: str, target: Version) -> bool:
    return (_nearest(versions, name) or target).track == target.track


def _crosses_one_way(track: Sequence[Version], old: str, new: str) -> bool:
    return any(version.one_way and rank(old) < rank(version.name) <= rank(new) for version in track)


def _hops_up(track: Sequence[Version], start: str, target: Version) -> tuple[str, ...]:
    reachable = [
        version.name
        for version in track
        if rank(start) < rank(version.name) <= rank(target.name) and rank(start) >= rank(version.upgrade_from or start)
    ]
    if not reachable:
        return ()
    step = max(reachable, key=rank)
    if step == target.name:
        return (step,)
    rest = _hops_up(track, step, target)
    return (step, *rest) if rest else ()


def _hops_down(track: Sequence[Version], start: str, target: Version) -> tuple[str, ...]:
    version = _nearest(track, start)
    # A patch release has the rule of its minor version. An unlisted minor version has none, so it cannot go back.
    if not version or not version.downgrade_to or rank(version.name)[:2] != rank(start)[:2]:
        return ()
    floor = max(rank(version.downgrade_to), rank(target.name))
    step = min((other.name for other in track if floor <= rank(other.name) < rank(start)), key=rank, default=None)
    if step is None or step == target.name:
        return (step,) if step else ()
    rest = _hops_down(track, step, target)
    return (step, *rest) if rest else ()


def why_refused(path: UpgradePath, target: Version, *, may_skip: bool) -> str | None:
    """Returns why the target cannot be reached in one step, or None if it can."""
    if path.start is None or len(path.hops) == 1 or (may_skip and not path.down):
        return None
    problem = f"{path.start} is installed, and cannot be {'downgraded' if path.down else 'upgraded'}"
    if path.hops:
        how = "" if path.down else ", as `planner apply --step-through` does"
        return f"{problem} straight to {target.name}: go {' -> '.join((path.start, *path.hops))}{how}"
    if path.down:
        return f"{problem} to {target.name}: `planner rollback` returns to a revision that has run before"
    return (
        f"{problem} to {target.name}, which needs {target.upgrade_from} or later: "
        "the bundle lacks the releases in between, so take those steps with the vendor's own tools"
    )
