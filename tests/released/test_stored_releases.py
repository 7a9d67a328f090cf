"""A release that the released version left, in any state, opens whole and can be taken forward or back."""

from contextlib import contextmanager

import pytest

from planner.sandbox.behaviour import Behaviour
from tests.released import namespaces
from tests.released.app import BAD, IBM, IMPATIENT, QUICK, App, ended, release, running, stranger
from tests.released.files import read
from tests.support.waiting import eventually

# For each fixture: the input of the apply that did not finish, and that apply's own flags.
UNFINISHED_APPLIES = {
    "paused": ("v2", [], ()),
    "halted": (BAD, [], ()),
    "halted-install": (BAD, [], ()),
    "halted-adoption": (BAD, [stranger("planner")], ("--accept", "adopt:*")),
    "restored-first-adoption": (BAD, [], ("--accept", "adopt:*")),
    "killed-in-rollout": ("v2", [], ()),
    "killed-in-restore": (BAD, [], ()),
}
# As CHANGELOG.md says: no revision is current before the first commit, and an adoption that failed is not Ready.
CHANGED_STATUS = {"halted-install": {"revision": 0}, "restored-first-adoption": {"state": "Progressing", "code": 1}}


def assert_opens_whole(app, name):
    fixture = read(f"namespaces/{name}")
    assert app.history() == fixture["history"]
    # A bad sign makes a halted release Failed only once it has lasted for that run's grace of 1 s.
    status = app.status()
    if fixture["status"]["state"] == "Failed" and status["state"] == "Progressing":
        status = eventually(lambda: (now := app.status())["state"] != "Progressing" and now)
    assert status == fixture["status"] | CHANGED_STATUS.get(name, {})


def assert_settled_on(app, tag):
    assert app.observed() == running(tag)
    assert app.status()["state"] == "Ready"


def cure(app):
    """Makes every image in the namespace a good one, and waits until the pods have recovered."""
    app.sandbox.behave(Behaviour(), namespace=app.namespace)
    eventually(lambda: all(map(namespaces.is_ready, namespaces.pods(app.api, app.namespace))))


def uids_running(app, image):
    pods = namespaces.pods(app.api, app.namespace)
    return {pod["metadata"]["uid"] for pod in pods if pod["spec"]["containers"][0]["image"] == f"example.test/{image}"}


@contextmanager
def untouched(app):
    """Checks that no pod restarts, and that nothing is written but planner's own record, revisions and lock."""
    pods, earlier = app.pod_uids(), len(app.sandbox.writes())
    yield
    assert [each for each in app.sandbox.writes()[earlier:] if not each.name.startswith("planner.release.")] == []
    assert app.pod_uids() == pods


def test_a_ready_release_opens_whole_and_an_idle_apply_leaves_it_alone(revive):
    app = revive("ready")
    assert_opens_whole(app, "ready")
    with untouched(app):
        ended(app.apply(release("v4")))
    assert app.history() == read("namespaces/ready")["history"]


def test_a_ready_release_rolls_back_to_an_install_and_to_a_restart(revive):
    app = revive("ready")
    for revision, tag in ((1, "v1"), (3, "v2")):
        ended(app.run("rollback", "--to", revision))
        assert app.observed() == running(tag)
    assert [(each["revision"], each["operation"]) for each in app.history()[-2:]] == [(7, "rollback"), (8, "rollback")]


def test_a_built_in_bundles_release_opens_whole_stays_as_it_is_and_rolls_back(planner, new_sandbox):
    sandbox, fixture = new_sandbox(3), read("namespaces/ibm")  # Its cluster-scoped objects have fixed names.
    namespaces.load(sandbox, fixture)
    app = App(planner, sandbox, fixture["namespace"], fixture["release"])
    assert_opens_whole(app, "ibm")
    with untouched(app):
        ended(planner("apply", *IBM, *QUICK, kubeconfig=sandbox.kubeconfig))
    ended(app.run("rollback", "--to", "1"))
    ended(planner("diff", *IBM, "--version", "2.9.0", kubeconfig=sandbox.kubeconfig))


@pytest.mark.parametrize("name", UNFINISHED_APPLIES)
def test_an_unfinished_apply_opens_whole_and_the_same_command_finishes_it(revive, name):
    app, (tag, others, flags) = revive(name), UNFINISHED_APPLIES[name]
    assert_opens_whole(app, name)
    cure(app)
    # The restore was about to replace its canary, so that pod need not last.
    updated = set() if name == "killed-in-restore" else uids_running(app, f"agent:{tag}")
    ended(app.apply([*release(tag), *others], *flags))
    assert_settled_on(app, tag)
    assert updated <= app.pod_uids(), "a pod was restarted twice"


@pytest.mark.parametrize("name", ["paused", "halted", "killed-in-rollout", "killed-in-restore"])
def test_an_unfinished_upgrade_rolls_back(revive, name):
    app = revive(name)
    spared = uids_running(app, "agent:v1")
    ended(app.run("rollback"))
    assert_settled_on(app, "v1")
    assert spared <= app.pod_uids()


def test_a_rollback_spares_what_a_halted_upgrade_adopted(revive):
    app = revive("halted-adoption")
    adopted = app.get("v1", "ConfigMap", "stranger")["metadata"]["uid"]
    ended(app.run("rollback"))
    assert_settled_on(app, "v1")
    assert app.get("v1", "ConfigMap", "stranger")["metadata"]["uid"] == adopted


def test_a_halted_install_has_no_revision_to_return_to_and_uninstalls(revive):
    app = revive("halted-install")
    with untouched(app):
        ended(app.run("rollback"), 2)
    ended(app.run("uninstall"))
    assert_gone(app)


def test_a_restored_first_adoption_has_no_revision_to_return_to_and_keeps_running(revive):
    app = revive("restored-first-adoption")
    with untouched(app):
        ended(app.run("rollback"), 2)
    assert app.observed() == running("v1")


def test_a_killed_restore_ends_on_the_earlier_state_when_the_bad_input_comes_again(revive):
    app = revive("killed-in-restore")
    spared = uids_running(app, "agent:v1")
    ended(app.apply(release(BAD), *IMPATIENT), 3)
    assert_settled_on(app, "v1")
    assert spared <= app.pod_uids()


def test_a_halted_restart_opens_whole_and_the_same_command_finishes_it(revive):
    app = revive("halted-restart")
    assert_opens_whole(app, "halted-restart")
    (name,) = read("namespaces/halted-restart")["unpullable"]
    canary, earlier = app.get("v1", "Pod", name)["metadata"]["uid"], uids_running(app, "agent:v1")
    cure(app)
    ended(app.run("restart"))
    assert_settled_on(app, "v1")
    assert earlier & app.pod_uids() == {canary}


def test_a_halted_restart_rolls_back(revive):
    app = revive("halted-restart")
    cure(app)  # The earlier revision has the same image.
    ended(app.run("rollback"))
    assert_settled_on(app, "v1")


def test_a_halted_uninstall_opens_whole_and_the_same_command_finishes_it(revive):
    app = revive("halted-uninstall")
    assert_opens_whole(app, "halted-uninstall")
    cure(app)
    ended(app.run("uninstall"))
    assert_gone(app)


def test_a_halted_uninstall_rolls_back(revive):
    app = revive("halted-uninstall")
    pods = app.pod_uids()
    ended(app.run("rollback"))
    assert_settled_on(app, "v1")
    assert app.pod_uids() == pods


def assert_gone(app):
    for kind in (("apps/v1", "DaemonSet"), ("apps/v1", "Deployment"), ("v1", "Secret")):
        assert app.api.list(*kind, app.namespace) == []
    assert {each["metadata"]["name"] for each in app.api.list("v1", "ConfigMap", app.namespace)} <= {"kube-root-ca.crt"}
