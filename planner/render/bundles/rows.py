"""Turns the rows of a `versions` list into versions, each with all of its data and features."""

from collections.abc import Iterator, Sequence

from planner.kube.objects import Manifest
from planner.render.bundles.versions import Version
from planner.render.merge import merge


def layered_rows(rows: Sequence[Manifest]) -> Iterator[Version]:
    """Yields the versions of a bundle with no components, where each row's data is laid over that of the one before."""
    data: Manifest = {}
    for row in rows:
        data = merge(data, row.get("data", {}))
        yield _version(row, data, {})


def independent_rows(rows: Sequence[Manifest], bundle: Manifest, component: Manifest) -> Iterator[Version]:
    """Yields the versions of a bundle with components, where no row takes anything from another.

    `bundle` and `component` are the contents of `bundle.yaml` and of the `component.yaml` that has the rows, if any.
    """
    declared = {**bundle.get("features", {}), **component.get("features", {})}
    for row in rows:
        release = bundle.get("releases", {}).get(row.get("release"), {})
        data = {key: value for part in (bundle, component, release, row) for key, value in part.get("data", {}).items()}
        present = {*release.get("features", ()), *row.get("features", ())}
        yield _version(row, data, {name: name in present for name in declared})


def _version(row: Manifest, data: Manifest, features: dict[str, bool]) -> Version:
    return Version(
        name=row["version"],
        data=data,
        features=features,
        aliases=tuple(row.get("aliases", ())),
        release=row.get("release"),
        default_from=row.get("defaultFrom"),
        upgrade_from=row.get("upgradeFrom"),
        downgrade_to=row.get("downgradeTo"),
        one_way=row.get("oneWay", False),
        track=row.get("track", ""),
    )
