from planner.diff.tailor import normalised
from tests.support.manifests import config_map, deployment, thing


def test_a_volume_with_no_source_is_sent_as_an_empty_dir():
    sent = normalised(deployment(volumes=[{"name": "a", "emptyDir": None}, {"name": "b"}]))
    assert sent["spec"]["template"]["spec"]["volumes"] == [{"name": name, "emptyDir": {}} for name in "ab"]


def test_data_is_spelt_as_the_server_stores_it():
    assert normalised(config_map(a=None, b="x\n"))["data"] == {"a": "", "b": "x\n"}
    assert normalised(thing("v1", "Secret", "s", data={"a": None, "b": "aHVu\ndGVy\n"}))["data"] == {
        "a": "",
        "b": "aHVudGVy",
    }
