from planner.desired import CONFIG_HASH
from planner.diff.tailor import keep_baseline
from tests.support.manifests import daemonset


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
