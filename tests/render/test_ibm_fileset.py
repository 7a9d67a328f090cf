"""The Job that creates IBM's primary fileset, against a mock of the GUI. tests/operators compares it with IBM's own."""

import socket

import pytest

from planner.sandbox.certificates import Authority
from tests.render.helpers import (
    NAME,
    NAMESPACE,
    config_map,
    ibm,
    ibm_config,
    manifest,
    pick,
    rendered,
    rendered_on,
    request_for,
    storage_cluster,
)
from tests.support.ibm_gui import PASSWORD, USER, Gui, Storage, run_job

WITH_JOB = config_map(f"{NAME}-planner", NAMESPACE, createPrimaryFileset="true")
FILESET = "spectrum-scale-csi-volume-store"


def login(password=PASSWORD, user=USER):
    return manifest("v1", "Secret", "s", NAMESPACE, stringData={"username": user, "password": password})


@pytest.fixture
def authority(tmp_path):
    return Authority(tmp_path, "storage")


@pytest.fixture
def gui(authority):
    with Gui("1", Storage(), authority) as started:
        yield started


@pytest.fixture
def run(gui, tmp_path):
    def run(*given, secret=None, **cluster):
        resource = ibm("2.14.3", clusters=[storage_cluster(**{"restApi": [gui.address]} | cluster)])
        return run_job(rendered(resource, WITH_JOB, secret or login(), *given), tmp_path)

    return run


def test_it_creates_links_and_makes_the_directory_and_a_second_run_changes_nothing(gui, run):
    assert run(secret=login(f"{PASSWORD}\n", f" {USER}\n")).returncode == 0
    assert gui.storage.filesets[FILESET]["path"] == f"/ibm/fs1/{FILESET}"
    assert list(gui.storage.directories) == [f"{FILESET}/.volumes"]
    assert (run().returncode, len(gui.storage.changes)) == (0, 3)


def test_a_refused_login_is_sent_once_even_with_more_hosts(gui, run):
    done = run(secret=login("wrong-word"), restApi=[gui.address] * 3)
    assert (done.returncode, gui.refused_logins) == (1, 1)
    assert "Secret s" in done.stderr
    assert "wrong-word" not in done.stderr + done.stdout
    job = pick(rendered(ibm("2.14.3"), WITH_JOB), "Job")["spec"]
    assert (job["backoffLimit"], job["template"]["spec"]["restartPolicy"]) == (0, "Never")


def test_a_host_that_is_down_gives_way_to_the_next(gui, run):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        down = gui.address | {"guiPort": closed.getsockname()[1]}
        assert "can be reached" in run(restApi=[down]).stderr
        assert run(restApi=[down, gui.address]).returncode == 0


def test_no_login_goes_to_a_gui_that_the_ca_does_not_vouch_for(gui, run, authority, tmp_path):
    (tmp_path / "other").mkdir()
    for issuer, code in ((Authority(tmp_path / "other", "other"), 1), (authority, 0)):
        assert gui.requests == []
        trusted = config_map("ca", NAMESPACE, ca=issuer.certificate.read_text())
        assert run(trusted, secureSslMode=True, cacert="ca").returncode == code


def test_nothing_is_changed_on_another_cluster_or_in_someone_elses_fileset(gui, run):
    assert "belongs to cluster 1" in run(id="2").stderr
    gui.storage.filesets[FILESET] = {"comment": "payroll"}
    assert "left alone" in run().stderr
    assert gui.storage.changes == []


def test_a_failed_job_gives_the_storages_words(gui, run):
    gui.failing_job = "EFSSG0072C no space"
    done = run()
    assert (done.returncode, "EFSSG0072C no space" in done.stderr, "Traceback" in done.stderr) == (1, True, False)


def test_names_stay_text(gui, run):
    name = 'a/b "$(HOME)" $$ ?#'
    assert run(primary={"primaryFs": "fs1", "primaryFset": name}).returncode == 0
    assert list(gui.storage.filesets) == [name]


def test_the_job_takes_the_blockers_place_and_an_upgrade_does_not_run_it_again():
    assert [each.id for each in rendered_on(request_for(ibm("2.9.0"))).blockers] == ["primary-fileset"]
    assert rendered_on(request_for(ibm("2.9.0"), WITH_JOB)).blockers == ()
    assert pick(rendered(ibm("2.9.0"), WITH_JOB), "Job") == pick(rendered(ibm("2.14.3"), WITH_JOB), "Job")
    for inputs in ([ibm("3.0.0")], [ibm("2.14.3"), ibm_config(VAR_DRIVER_PRIMARY_FILESYSTEM="disabled")]):
        assert "Job" not in [each["kind"] for each in rendered(*inputs, WITH_JOB).objects]
