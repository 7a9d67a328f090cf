from planner.diff.normalize import keep_baseline, normalised
from planner.render.release import CONFIG_HASH
from tests.support.manifests import config_map, daemonset, deployment, thing


def test_a_volume_with_no_source_is_sent_as_an_empty_dir():
    sent = normalised(deployment(volumes=[{"name": "a", "emptyDir": None}, {"name": "b"}]))
    assert sent["spec"]["template"]["spec"]["volumes"] == [{"name": name, "emptyDir": {}} for name in "ab"]


def test_data_is_written_as_the_server_stores_it():
    assert normalised(config_map(a=None, b="x\n"))["data"] == {"a": "", "b": "x\n"}
    assert normalised(thing("v1", "Secret", "s", data={"a": None, "b": "aHVu\ndGVy\n"}))["data"] == {
        "a": "",
        "b": "aHVudGVy",
    }


def fitted(configuration, live, *, is_reconfigured):
    desired = daemonset()
    desired["spec"]["template"]["metadata"]["annotations"] = {CONFIG_HASH: configuration}
    keep_baseline(desired, live, is_reconfigured=is_reconfigured)
    return desired


def test_the_adopted_configuration_always_gives_the_adopted_template():
    original = daemonset()
    adopted = fitted("a", original, is_reconfigured=False)
    changed = fitted("b", adopted, is_reconfigured=True)
    back = fitted("a", changed, is_reconfigured=True)
    assert [each["spec"] == original["spec"] for each in (adopted, changed, back)] == [True, False, True]
    assert fitted("b", changed, is_reconfigured=False) == changed
