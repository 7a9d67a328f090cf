import pytest

from planner.errors import InputError
from planner.kube.objects import Ref
from planner.reasons import Reason
from planner.render.sources.files import read_paths
from tests.render.helpers import manifest, pick, pod_of, rendered, rendered_on, request_for


def resource(version="v4.16.0", **spec):
    return manifest("planner.dev/v1", "DigitalOceanCSI", "do", spec={"version": version, **spec})


@pytest.mark.parametrize("version", ["v4.14.0", "v4.15.0", "v4.16.0"])
def test_the_defaults_equal_the_vendors_files(version, shared):
    folder = shared / "vendors" / "digitalocean-csi" / "upstream" / version
    theirs = read_paths([str(folder / "driver.yaml"), str(folder / "snapshot-controller.yaml")])
    release = rendered(resource(version), default_namespace="default")
    assert {Ref.of(each): each for each in release.objects} == {Ref.of(each.content): each.content for each in theirs}
    assert release.namespace == "kube-system"
    definitions = {Ref.of(each.content) for each in read_paths([str(folder / "crds.yaml")])}
    assert {each.address.ref for each in release.prerequisites} == {
        Ref("", "Secret", "kube-system", "digitalocean"),
        *definitions,
    }


def test_settings():
    release = rendered(resource(tokenSecret="mine", defaultStorageClass=False, snapshotController=False))
    token = pod_of(release, "StatefulSet")["containers"][-1]["env"][-1]["valueFrom"]["secretKeyRef"]
    assert token["name"] == release.prerequisites[0].address.name == "mine"
    assert "annotations" not in pick(release, "StorageClass", "do-block-storage")["metadata"]


def test_the_v_of_a_version_is_optional_and_the_option_wins():
    assert rendered(resource("4.15.0")).version == "v4.15.0"
    assert rendered(resource("v4.15.0"), version="4.14.0").version == "v4.14.0"
    with pytest.raises(InputError, match=r"no version 4\.2\n"):
        rendered(resource(4.2))


def test_the_installed_version_is_read_from_the_images():
    live = rendered(resource("v4.15.0")).objects
    assert not rendered_on(request_for(resource("v4.16.0")), *live).blockers
    (blocker,) = rendered_on(request_for(resource("v4.14.0")), *live).blockers
    assert blocker.reason is Reason.VERSION_NOT_ALLOWED
    assert "v4.15.0" in blocker.message


def test_a_driver_too_old_for_the_cluster_is_a_warning():
    assert "up to 1.33" in rendered_on(request_for(resource("v4.14.0")), server="v1.34.3").warnings[0]
    assert not rendered_on(request_for(resource("v4.15.0")), server="v1.34.3").warnings
