"""A plan file that the released version saved still applies."""

import hashlib
import json
import re
import shutil

from tests.released.api import thing
from tests.released.app import ended, release, running
from tests.released.files import FIXTURES, documents


def checksum(text):
    """Returns the checksum of a plan file, worked out here so that a change in planner's formula is noticed."""
    (plan,) = documents(text)
    covered = {key: value for key, value in plan.items() if key not in ("apiVersion", "kind", "inputs", "checksum")}
    plain = json.loads(json.dumps(covered), parse_float=lambda word: int(n) if (n := float(word)).is_integer() else n)
    return hashlib.sha256(json.dumps(plain, sort_keys=True).encode()).hexdigest()[:32]


def with_value(text, key, value):
    changed, count = re.subn(rf"(?m)^( *{key}): .*$", rf"\1: {json.dumps(value)}", text)
    assert count == 1
    return changed


def test_a_saved_plan_applies_to_its_cluster_and_to_no_other(revive, planner, tmp_path):
    app = revive("ready")
    path = shutil.copytree(FIXTURES / "plan", tmp_path / "plan") / "plan.yaml"
    text = path.read_text()
    assert checksum(text) == documents(text)[0]["checksum"]

    def apply():
        return planner("apply", "--plan", path, "--yes", kubeconfig=app.sandbox.kubeconfig)

    ended(apply(), 2)
    assert app.observed() == running("v4")

    # The plan pins two values that the server has assigned anew.
    text = with_value(text, "uid", app.api.get(thing("v1", "Namespace", "kube-system"))["metadata"]["uid"])
    text = with_value(text, "liveVersion", app.get("v1", "Secret", "login")["metadata"]["resourceVersion"])
    path.write_text(with_value(text, "checksum", checksum(text)))
    ended(apply())
    assert app.observed() == running("v5")


def test_a_plan_with_no_flags_has_the_released_time_limits(revive, tmp_path):
    """These defaults are not among the options' own, and a plan file is where they show."""
    app, path = revive("ready"), tmp_path / "plan.yaml"
    ended(app.given("plan", release("v5"), "--save", path))
    (plan,) = documents(path.read_text())
    (daemonset,) = (change for change in plan["clusters"][0]["changes"] if change["kind"] == "DaemonSet")
    settings = plan["settings"]
    assert (settings["timeoutSeconds"], settings["graceSeconds"], daemonset["rollout"]["soakSeconds"]) == (600, 120, 10)
