"""What can be checked of the comparison with the operators, where they are not at hand."""

import hashlib
import json
import os
from pathlib import Path
from types import SimpleNamespace

import pytest

from planner.documents.write import to_json
from tests.operators import dell_cases, departures, ibm_cases
from tests.operators.differences import Difference, differences
from tests.render.helpers import daemonset, rendered_on

JUDGED = Path(__file__).with_name("judged.json")
PAGES = Path(__file__).parents[2] / "docs/bundles"


def ibm_cases_of(tag):
    def site(is_remote):
        gui = SimpleNamespace(address={"guiHost": "gui"}, filesystem="far" if is_remote else "fs1")
        return SimpleNamespace(local=gui, remote=gui, storage=SimpleNamespace(name="fs1"), ca="ca")

    return [ibm_cases.random_case(tag, seed, site(ibm_cases.is_remote(seed))) for seed in range(ibm_cases.COUNTS[tag])]


def test_planner_still_renders_what_the_operators_have_judged():
    cases = {f"dell {tag}": dell_cases.random_cases(tag) for tag in dell_cases.COUNTS}
    cases |= {f"ibm {tag}": ibm_cases_of(tag) for tag in ibm_cases.COUNTS}
    digests = {
        judge: hashlib.sha256(to_json([rendered_on(case.request()).objects for case in some]).encode()).hexdigest()
        for judge, some in cases.items()
    }
    if os.environ.get("UPDATE_JUDGED"):
        JUDGED.write_text(json.dumps(digests, indent=2) + "\n")
    assert digests == json.loads(JUDGED.read_text()), "docs/contributing.md says what to do"


@pytest.mark.parametrize(("page", "rules"), [("dell-csm", departures.DELL), ("ibm-spectrum-scale", departures.IBM)])
def test_each_departure_is_on_the_bundles_page(page, rules):
    text = (PAGES / f"{page}.md").read_text()
    assert [name for name in rules if f"\n| {name} |" not in text] == []


def test_a_value_an_order_a_repeat_and_a_missing_object_are_all_differences():
    one, two = {"name": "one", "image": "a"}, {"name": "two", "image": "a"}
    theirs = [daemonset(containers=[one, two, two]), daemonset("other")]
    assert differences(theirs, theirs) == []
    assert [each[:2] for each in differences(theirs, [daemonset(containers=[two, one | {"image": "b"}])])] == [
        ("DaemonSet/agent", "containers[one].image"),
        ("DaemonSet/agent", "containers[two#2]"),
        ("DaemonSet/agent", "containers(order)"),
        ("DaemonSet/other", ""),
    ]


@pytest.mark.parametrize("tag", dell_cases.COUNTS)
def test_no_departure_excuses_another_driver_image_or_a_missing_object(tag):
    case = dell_cases.random_cases(tag)[0]
    image = Difference("DaemonSet/isilon-node", "containers[driver].image", "dell/driver:1", "dell/driver:2")
    for wrong in (image, Difference("ClusterRole/isilon-node", "", {"rules": []}, None)):
        assert departures.explained_by(case, tag, wrong) is None
