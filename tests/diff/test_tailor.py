from planner.diff.tailor import normalised
from tests.support.manifests import deployment


def test_a_volume_with_no_source_is_sent_as_an_empty_dir():
    sent = normalised(deployment(volumes=[{"name": "a", "emptyDir": None}, {"name": "b"}]))
    assert sent["spec"]["template"]["spec"]["volumes"] == [{"name": name, "emptyDir": {}} for name in "ab"]
