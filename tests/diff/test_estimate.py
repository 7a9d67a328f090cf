from planner.diff.estimate import as_stored
from tests.support.manifests import thing


def test_an_empty_cluster_ip_keeps_the_address():
    live, merged = (thing("v1", "Service", "s", spec={"clusterIP": address}) for address in ("10.0.0.1", ""))
    assert as_stored(live, merged) == live
