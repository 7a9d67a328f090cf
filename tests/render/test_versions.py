from itertools import pairwise

import pytest

from planner.render.bundles.versions import Version, rank, upgrade_path, why_refused

VERSIONS = {
    version.name: version
    for version in (
        Version(name="v0.5.0", track="module"),
        Version(name="v1.0.0"),
        Version(name="v1.1.0", upgrade_from="1.0", downgrade_to="1.0"),
        Version(name="v1.2.0", upgrade_from="1.0", downgrade_to="1.1"),
        Version(name="v1.3.0", upgrade_from="1.2", downgrade_to="1.2"),
        Version(name="v2.0.0", upgrade_from="1.3", downgrade_to="1.3", one_way=True),
        Version(name="v5.0.0", upgrade_from="4.0"),
    )
}


def test_versions_sort_by_number():
    names = ["2.9", "v2.9.1", "2.10.0-beta.3", "2.10.0-rc", "2.10.0-rc.2", "2.10.0-rc.10", "2.10.0"]
    assert all(rank(older) < rank(newer) for older, newer in pairwise(names))


@pytest.mark.parametrize(
    ("running", "recorded", "target", "words"),
    [
        ([], None, "v5.0.0", None),
        (["v1.0.0"], None, "v1.2.0", None),
        (["1.2.7"], None, "v1.3.0", None),
        (["v1.0.0"], None, "v2.0.0", "go v1.0.0 -> v1.2.0 -> v1.3.0 -> v2.0.0"),
        ([], "v1.0.0", "v1.3.0", "go v1.0.0 -> v1.2.0 -> v1.3.0"),
        (["v2.0.0"], None, "v5.0.0", "needs 4.0 or later"),
        (["v1.3.0"], None, "v1.2.0", None),
        (["v1.3.0"], None, "v1.0.0", "go v1.3.0 -> v1.2.0 -> v1.1.0 -> v1.0.0"),
        (["v1.3.4"], None, "v1.2.0", None),
        (["v1.7.0"], None, "v1.2.0", "cannot be downgraded"),
        (["v2.0.0"], "v1.3.0", "v1.3.0", "cannot be downgraded"),
        (["v1.3.0"], "v1.0.0", "v1.0.0", None),
        (["v2.0.0", "v1.0.0"], "v1.0.0", "v2.0.0", None),
        (["v1.2.0", "v1.0.0"], None, "v1.3.0", "go v1.0.0 -> v1.2.0"),
        ([], "v0.5.0", "v5.0.0", None),
        ([], "nightly", "v5.0.0", None),
    ],
)
def test_upgrade_paths(running, recorded, target, words):
    path = upgrade_path(list(VERSIONS.values()), VERSIONS[target], running, recorded)
    problem = why_refused(path, VERSIONS[target], may_skip=False)
    assert problem is None if words is None else words in problem
