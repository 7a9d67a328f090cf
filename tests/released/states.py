"""How the released planner is brought into each state that a fixture holds."""

import signal

from planner.sandbox.behaviour import Behaviour
from tests.released.api import thing
from tests.released.app import BAD, GUARD_IMAGE, IMPATIENT, QUICK, ended, hook, release, running, stranger
from tests.released.files import stream
from tests.support.proxy import DropConnection, FaultProxy, is_write
from tests.support.waiting import eventually

HALT = (*IMPATIENT, "--on-failure", "halt")
ADOPT = ("--accept", "adopt:*")


def ready(app):
    ended(app.apply(release("v1")))
    ended(app.apply(release("v2")))
    ended(app.run("restart"))
    ended(app.apply(release("v3-unpullable"), *IMPATIENT), 3)
    ended(app.run("rollback", "--to", "1"))
    ended(app.apply(release("v4")))


def paused(app):
    ended(app.apply(release("v1")))
    ended(app.apply(release("v2"), "--pause-after-canary"))


def halted(app):
    ended(app.apply(release("v1")))
    ended(app.apply(release(BAD), *HALT), 3)


def halted_install(app):
    ended(app.apply(release(BAD), *IMPATIENT), 3)


def halted_adoption(app):
    ended(app.apply(release("v1")))
    _create_by_hand(app, [stranger("hand")])
    ended(app.apply([*release(BAD), stranger("planner")], *HALT, *ADOPT), 3)


def restored_first_adoption(app):
    _create_by_hand(app, release("v1"))
    eventually(lambda: app.observed() == running("v1"))
    ended(app.apply(release(BAD), *IMPATIENT, *ADOPT), 3)


def halted_restart(app):
    ended(app.apply(release("v1")))
    app.sandbox.behave(Behaviour(pullable=False), "agent", namespace=app.namespace)  # Running pods need no pull.
    ended(app.run("restart", *HALT), 3)


def halted_uninstall(app):
    ended(app.apply([*release("v1"), hook("guard", "pre-delete", GUARD_IMAGE)]))
    ended(app.run("uninstall"), 3)


def killed_in_rollout(app):
    ended(app.apply(release("v1")))
    _kill_after(app, release("v2"), "/pods/", 2)


def killed_in_restore(app):
    """The DaemonSet's second write is that of its earlier template. The canary's bad pod is still there."""
    ended(app.apply(release("v1")))
    _kill_after(app, release(BAD), "/daemonsets/agent", 2, *IMPATIENT)


STATES = {
    story.__name__.replace("_", "-"): story
    for story in (
        ready,
        paused,
        halted,
        halted_install,
        halted_adoption,
        restored_first_adoption,
        halted_restart,
        halted_uninstall,
        killed_in_rollout,
        killed_in_restore,
    )
}


def _create_by_hand(app, objects):
    for each in objects:
        app.api.create({**each, "metadata": {**each["metadata"], "namespace": app.namespace}})


def _kill_after(app, objects, marker, count, *flags):
    """Runs an apply, and kills it once this many writes with the marker in their path have taken effect."""
    seen = []

    def kill(method, path):
        if is_write(method, path) and marker in path:
            seen.append(path)
            if len(seen) == count:
                process.kill()
                raise DropConnection

    with FaultProxy(app.sandbox.kubeconfig, after=kill) as proxy:
        arguments = ("apply", "-f", "-", "--release", app.name, "-n", app.namespace, *QUICK, *flags)
        process = app.planner.start(*arguments, kubeconfig=proxy.kubeconfig)
        ended(process.finish(stream(objects)), -signal.SIGKILL)
    # The lock must name no real user or host, and must have lapsed whatever the clock of a later test says.
    lapsed = {"holderIdentity": "someone@somewhere (pid 1, 000000)", "renewTime": "2020-01-01T00:00:00.000000Z"}
    lock = thing("coordination.k8s.io/v1", "Lease", f"planner.release.{app.name}", app.namespace)
    app.api.patch(lock, {"spec": lapsed}, manager="planner")
