"""`planner bundles check`, mostly on the starter bundle with one slip made in it."""

import shutil

import pytest

from planner.documents.package_data import package_folder
from planner.documents.write import to_yaml
from planner.engine.bundle_check.check import check_bundle
from planner.errors import InputError
from planner.render.bundles.starter import start_bundle
from tests.render.helpers import giving, thing, write_bundle

NODE, BUNDLE, TESTS = "driver/node.yaml.j2", "bundle.yaml", "tests/driver.yaml"
SELECTOR = '{"app": name ~ "-node"}'
# Each has the file, a text in it, what takes its place, the text of the line to report, and words of the report.
SLIPS = {
    "an unknown field": (NODE, "serviceAccountName", "serviceAcountName", "apps/v1", "did you mean serviceAccountName"),
    "a wrong type": (NODE, "{privileged: true}", '{privileged: "yes"}', "apps/v1", "privileged must be true or false"),
    "a missing field": (NODE, "- name: driver", "- tty: true", "apps/v1", "containers[0].name is missing"),
    "a mount with no volume": (NODE, 'mount("data-dir"', 'mount("data"', "apps/v1", "not among the volumes"),
    "a selector of no pod": (NODE, "      labels: {{ labels }}", "      labels: {a: b}", "apps/v1", "selector"),
    "undefined only in an upgrade": (
        NODE, "{privileged: true}", "{privileged: {{ data.nope if move.from else true }} }", "data.nope", "nope",
    ),
    "a selector that follows the version": (NODE, SELECTOR, '{"v": version}', "apps/v1", "spec.selector"),
    "a misspelt key of data": (BUNDLE, "probeTag: v2.16.0", "probeTag: v1, regsitry: x", "regsitry", "registry?"),
    "a misspelt feature": (BUNDLE, "[livenessProbe]", "[livenesProbe]", "livenesProbe", "livenessProbe?"),
    "a test that fails": (TESTS, "probe:v2.16.0", "probe:v0", "DaemonSet/", "livenessprobe:v2.16.0"),
    "a test of an object that is there": (TESTS, "enabled: false", "enabled: true", "StorageClass/", "is rendered"),
    "a test of a blocker": (TESTS, "blockers: []", "blockers: [x]", "blockers:", "none"),
    "a test of a misspelt object": (TESTS, "StorageClass/", "Storageclass/", "Storageclass/", "cannot fail"),
    "a test with a misspelt kind": (TESTS, "Test\nexample: examples/driver.yaml\nfrom",
                                    "test\nexample: examples/driver.yaml\nfrom", "Bundletest", "BundleTest"),
    "a test from no version": (TESTS, "from: 1.0.0", "from: 0.9.0", "from:", "1.0.0"),
    "another group": (NODE, "apiVersion: apps/v1", "apiVersion: v1", "apiVersion: v1", "the group apps"),
    "another version": (NODE, "apiVersion: apps/v1", "apiVersion: apps/v2", "apps/v2", "no DaemonSet in apps/v2"),
    "a tag that is a number": (BUNDLE, "driverTag: v1.17.0", "driverTag: 1.10", "1.10", "quotes"),
    "an upgrade from the future": (BUNDLE, 'upgradeFrom: "1.0"', 'upgradeFrom: "3.0"', "3.0", "older"),
    "a test of no example": (TESTS, "driver.yaml\nfrom", "nope.yaml\nfrom", "nope.yaml", "examples/driver.yaml"),
}  # fmt: skip


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.fixture
def starter(tmp_path):
    start_bundle(tmp_path / "mine")
    return tmp_path / "mine"


def test_the_starter_passes(starter):
    checked = check_bundle(starter)
    assert (list(checked.objects), checked.untried, checked.upgrades, checked.tests) == (["1.0.0", "1.1.0"], {}, 1, 2)


@pytest.mark.parametrize("slip", SLIPS)
def test_a_slip_is_reported_at_its_line(starter, slip):
    file, old, new, line, words = SLIPS[slip]
    edit(starter / file, old, new)
    with pytest.raises(InputError) as caught:
        check_bundle(starter)
    (problem,) = caught.value.problems
    assert problem.location.file == str(starter / file)
    assert line in (starter / file).read_text().splitlines()[problem.location.line - 1]
    assert words in f"{problem.message} {problem.remedy}"


def test_a_row_that_lacks_data_is_named(starter):
    edit(starter / BUNDLE, "  - version: 1.0.0\n", "  - version: 0.9.0\n  - version: 1.0.0\n")
    with pytest.raises(InputError, match=r"at 0\.9\.0"):
        check_bundle(starter)


def test_a_replacement_that_is_meant_passes(starter):
    edit(starter / NODE, SELECTOR, '{"v": version}')
    edit(starter / NODE, "kind: DaemonSet", "kind: DaemonSet\nplanner: {mayBeReplaced: true}")
    assert check_bundle(starter).upgrades == 1


def test_a_misspelt_key_is_found_where_rows_are_laid_over_each_other(tmp_path):
    versions = [
        {"version": "1.0.0", "data": {"tags": {"driver": "1"}}},
        {"version": "2.0.0", "data": {"tags": {"drivr": "2"}}},
    ]
    write_bundle(
        tmp_path, giving("{a: {{ data.tags.driver }} }"), {"examples/a.yaml": to_yaml(thing())}, versions=versions
    )
    with pytest.raises(InputError, match=r"bundle.yaml:\d+: no template reads drivr"):
        check_bundle(tmp_path)


@pytest.mark.parametrize("name", ["dell-csm", "digitalocean", "ibm-spectrum-scale"])
def test_a_built_in_bundle_passes_with_every_version_and_component(name, tmp_path):
    shutil.copytree(package_folder("templates") / name, tmp_path / name)
    if name.startswith("ibm"):  # Its example says what 3.0.0 needs in a comment, since older versions warn of that.
        edit(tmp_path / name / "examples/driver.yaml", "# localScaleCluster", "localScaleCluster")
    checked = check_bundle(tmp_path / name)
    assert (checked.untried, checked.upgrades > 100) == ({}, True)


def test_check_finds_what_only_another_version_or_cluster_reaches(tmp_path):
    files = {"examples/a.yaml": to_yaml(thing())}
    versions = [{"version": "1.0.0"}, {"version": "2.0.0"}]
    for condition in ('version is since("2")', "facts.openshift"):
        write_bundle(tmp_path, giving(f"{{{{ nothing if {condition} }}}}"), files, versions=versions)
        with pytest.raises(InputError, match=r"main.yaml.j2:4: 'nothing'"):
            check_bundle(tmp_path)
    write_bundle(tmp_path, giving("{}"), {"unused.yaml.j2": "\n{% if %}"})
    with pytest.raises(InputError, match=r"unused.yaml.j2:2"):
        check_bundle(tmp_path)


def test_check_says_which_versions_no_example_suits(tmp_path):
    template = giving('{{ refuse("too new", "wait") if version == "2.0.0" }}')
    write_bundle(
        tmp_path, template, {"examples/a.yaml": to_yaml(thing())}, versions=[{"version": "1.0.0"}, {"version": "2.0.0"}]
    )
    checked = check_bundle(tmp_path)
    assert (checked.objects, checked.untried) == ({"1.0.0": 1}, {"2.0.0": "too new"})
