"""IBM's rules for a first install, an upgrade and the resource's status, which depend on what is live."""

from functools import cache

import pytest

from planner.documents.write import to_yaml
from planner.errors import InputError
from planner.health.verdict import Health
from planner.kube.objects import Ref
from planner.kube.order import stages
from planner.reasons import Reason
from planner.render.bundles.cr_status import vendor_status
from planner.render.cluster_settings import CLUSTER_VERSION
from planner.render.facts import Facts
from planner.render.render import render
from tests.render.helpers import (
    NAME,
    NAMESPACE,
    OPENSHIFT,
    env_of,
    facts_for,
    ibm,
    ibm_config,
    manifest,
    pick,
    pod_of,
    rendered,
    rendered_on,
    request_for,
    storage_cluster,
)

NODE = Ref("apps", "DaemonSet", NAMESPACE, NAME)
OPENSHIFT_ID = manifest("config.openshift.io/v1", "ClusterVersion", "version", spec={"clusterID": "openshift-id"})


@cache
def install(version):
    return rendered(ibm(version))


def moved(start, version, recorded=None, **changes):
    return rendered_on(request_for(ibm(version, **changes)), *install(start).objects, recorded=recorded)


def prefix_of(release):
    return env_of(pod_of(release)["containers"][0])["CSI_CG_PREFIX"]


def ids(release):
    return [blocker.id for blocker in release.blockers]


def test_the_prefix_comes_from_the_live_driver_else_the_clusters_identity():
    request = request_for(ibm("2.10.0", consistencyGroupPrefix=None))
    assert prefix_of(rendered_on(request, *install("2.9.0").objects)) == "cg"
    assert prefix_of(rendered_on(request)) == "system-uid"
    assert prefix_of(rendered_on(request, OPENSHIFT_ID, api_versions=OPENSHIFT)) == "openshift-id"


def test_no_prefix_is_made_up_from_what_was_not_read():
    request = request_for(ibm("2.10.0", consistencyGroupPrefix=None))
    other = ibm("2.10.0")
    other["metadata"]["name"] = "other"
    for facts in (
        facts_for(request, unreadable=[NODE]),
        facts_for(request, api_versions=OPENSHIFT, unreadable=[CLUSTER_VERSION.ref]),
        facts_for(None),
        facts_for(request_for(other)),
    ):
        with pytest.raises(InputError, match="consistencyGroupPrefix is not set"):
            render(request, facts)


def test_a_changed_prefix_cannot_be_waived():
    (blocker,) = moved("2.10.0", "2.10.0", consistencyGroupPrefix="new").blockers
    assert (blocker.reason, blocker.id) == (Reason.BUNDLE_RULE, None)
    assert "Set it to cg" in blocker.message


def test_an_unreadable_install_is_not_taken_for_a_first_one():
    (blocker,) = rendered_on(request_for(ibm("2.10.0")), unreadable=[NODE]).blockers
    assert (blocker.reason, blocker.id) == (Reason.FORBIDDEN, None)
    assert str(NODE) in blocker.message


def test_a_first_install_says_what_to_create():
    primary = {"primaryFs": "fs9", "primaryFset": "store", "inodeLimit": "5000", "remoteCluster": "2"}
    clusters = [storage_cluster(primary=primary), storage_cluster(id="2", primary=None)]
    (blocker,) = rendered_on(request_for(ibm("2.14.3", clusters=clusters))).blockers
    assert blocker.id == "primary-fileset"
    for words in (
        "storage cluster 2,",
        "fileset store (a new inode space, at most 5000",
        "store/.volumes in fs9",
        "comment",
    ):
        assert words in blocker.message
    assert "fileset spectrum-scale-csi-volume-store (" in rendered_on(request_for(ibm("2.9.0"))).blockers[0].message


def test_no_fileset_is_asked_for_where_none_is_needed():
    assert not rendered_on(request_for(ibm("3.0.0"))).blockers
    assert not rendered_on(request_for(ibm("2.14.3"), ibm_config(VAR_DRIVER_PRIMARY_FILESYSTEM="disabled"))).blockers
    assert not rendered_on(request_for(ibm("2.9.0")), recorded="2.9.0").blockers
    assert not rendered_on(request_for(ibm("2.9.0")), pick(install("2.9.0"), "DaemonSet")).blockers


def test_the_fileset_is_asked_for_when_the_primary_file_system_comes_into_use():
    disabled = (ibm("2.14.3"), ibm_config(VAR_DRIVER_PRIMARY_FILESYSTEM="disabled"))
    running = rendered(*disabled).objects
    assert ids(rendered_on(request_for(*disabled), *running, recorded="2.14.3")) == []
    assert ids(rendered_on(request_for(ibm("2.14.3")), *running, recorded="2.14.3")) == ["primary-fileset"]


def test_images_are_listed_with_no_prefix(planner):
    def listed(**changes):
        return planner("images", "-f", "-", stdin=to_yaml(ibm("3.0.0", **changes)))

    assert listed(consistencyGroupPrefix=None) == listed()
    assert listed().out.count("@sha256:") == 7


def test_editing_the_primary_is_blocked_before_3_0():
    edited = [storage_cluster(primary={"primaryFs": "fs2"})]
    assert ids(moved("2.10.0", "2.10.0", clusters=edited)) == ["primary-changed"]
    assert ids(moved("3.0.0", "3.0.0", clusters=edited)) == []


def test_a_step_to_the_next_line_is_free():
    release = moved("2.9.0", "2.10.0")
    assert (release.blockers, release.warnings, release.one_way) == ((), (), False)


def test_skipping_lines_names_the_steps():
    release = moved("2.9.0", "2.12.1")
    assert not release.blockers
    assert release.warnings[0].endswith("2.9.0 -> 2.10.10 -> 2.11.1 -> 2.12.1")
    assert "spec.imagePullSecrets" in moved("2.12.1", "2.13.2").warnings[0]


def test_3_0_needs_a_migration_and_is_one_way():
    jump, step = moved("2.10.0", "3.0.0"), moved("2.14.3", "3.0.0")
    assert ids(jump) == ids(step) == ["volume-handle-migration"]
    assert jump.one_way
    assert "2.10.0 -> 2.11.1 -> 2.12.1 -> 2.13.2 -> 2.14.3 -> 3.0.0" in jump.blockers[0].message
    assert "->" not in step.blockers[0].message


def test_the_live_version_beats_the_record():
    assert ids(moved("2.11.1", "2.10.0", recorded="2.9.0")) == [None]
    assert moved("2.10.0", "2.9.0").blockers[0].reason is Reason.VERSION_NOT_ALLOWED


def test_a_half_done_upgrade_can_be_finished_and_only_a_safe_one_given_up():
    def resume(old, new, version):
        live = (*install(old).objects, pick(install(new), "DaemonSet"))
        return rendered_on(request_for(ibm(version)), *live, recorded=old)

    finishing = resume("2.14.3", "3.0.0", "3.0.0")
    assert (finishing.blockers, finishing.one_way) == ((), True)
    assert ids(resume("2.14.3", "3.0.0", "2.14.3")) == [None]
    assert ids(resume("2.9.0", "2.10.0", "2.9.0")) == []


def test_the_driver_starts_before_its_sidecars():
    release = install("2.9.0")
    kinds = [{each["kind"] for each in stage.objects} for stage in stages(release.objects, release.rules.waves)]
    assert kinds[-2:] == [{"DaemonSet"}, {"Deployment"}]


@pytest.mark.parametrize(
    ("version", "secure", "expected"),
    [("2.13.2", True, [("ca",)]), ("2.13.2", False, [()]), ("2.14.3", True, [()]), ("2.14.3", False, [])],
)
def test_prerequisites(version, secure, expected):
    secret, *rest = rendered(ibm(version, clusters=[storage_cluster(cacert="ca", secureSslMode=secure)])).prerequisites
    assert (secret.address.ref, secret.keys) == (Ref("", "Secret", NAMESPACE, "s"), ("username", "password"))
    assert [each.keys for each in rest] == expected


def test_status_is_false_only_on_failure_and_keeps_its_time():
    request = request_for(ibm("2.10.0"))

    def status(state, previous, now):
        return vendor_status(
            request,
            install("2.10.0"),
            Facts(),
            state=state,
            message="m",
            applied="2.9.0",
            live={},
            previous=previous,
            now=now,
        )

    rolling = status(Health.PROGRESSING, {}, "t1")
    condition = {
        "type": "Success",
        "status": "True",
        "reason": "CSIConfigured",
        "message": "m",
        "lastTransitionTime": "t1",
    }
    assert rolling == {"versions": [{"name": NAME, "version": "2.9.0"}], "conditions": [condition]}
    assert status(Health.READY, rolling, "t2") == rolling
    failed = status(Health.FAILED, rolling, "t3")
    assert failed["conditions"] == [
        condition | {"status": "False", "reason": "UpdateFailed", "lastTransitionTime": "t3"}
    ]
    assert status(Health.READY, failed, "t4")["conditions"] == [condition | {"lastTransitionTime": "t4"}]
