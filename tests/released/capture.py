"""Writes the fixtures with the released planner. README.md says how to run it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from planner.sandbox.sandbox import Sandbox
from tests.released import files, namespaces
from tests.released.api import Api, thing
from tests.released.app import IBM, QUICK, App, ended, release
from tests.released.files import EXAMPLES, FIXTURES
from tests.released.json_keys import pose_as_openshift, printed_keys
from tests.released.rendering import digests
from tests.released.states import STATES
from tests.support.command import Running


class Released:
    """The released program, called as the `planner` fixture is. It runs in the fixtures' folder."""

    def __init__(self, program):
        self.program = Path(program).absolute()
        self.checkout = self.program.parents[2]

    def __call__(self, *arguments, stdin=None, **options):
        return self.start(*arguments, **options).finish(stdin)

    def start(self, *arguments, kubeconfig=os.devnull, program=None):
        # PYTHONPATH is left out, since it could put another planner in the released one's place.
        env = {"PATH": os.environ["PATH"], "KUBECONFIG": str(kubeconfig)}
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return Running([program or self.program, *map(str, arguments)], env=env, cwd=FIXTURES, **pipes)


def examples(planner):
    """Copies the inputs, so that a later change to an example does not look like a change in rendering."""
    for folder in planner.checkout.glob("templates/*/examples"):
        shutil.copytree(folder, EXAMPLES / folder.parent.name, dirs_exist_ok=True)
    for folder in planner.checkout.glob("plans/*/input"):
        shutil.copytree(folder, EXAMPLES / "plans" / folder.parent.name, dirs_exist_ok=True)
    # IBM's example suits 3.0.0 only with the line that it has as a comment.
    text = (EXAMPLES / "ibm-spectrum-scale/driver.yaml").read_text()
    (EXAMPLES / "ibm-3.yaml").write_text(text.replace("# localScaleCluster", "localScaleCluster"))


def folders(planner):
    for name in ("my-driver", "rendered"):
        shutil.rmtree(FIXTURES / name, ignore_errors=True)
    ended(planner("bundles", "init", "my-driver"))
    given = ("-f", "examples/ibm-spectrum-scale/driver.yaml")
    commands = {
        "plain": (*given, "--out-dir", "rendered/plain"),
        "flux": (*given, "--out-dir", "rendered/flux", "--for", "flux", "--flux-path", "clusters/storage"),
    }
    for arguments in commands.values():
        ended(planner("render", *arguments))
    files.write("folders", commands, depth=1)


def flags(planner):
    script, python = Path(__file__).with_name("flags.py"), planner.program.with_name("python")
    files.write("flags", ended(planner("-P", script, program=python)).json(), depth=2)


def json_keys(planner):
    with Sandbox(3) as source, Sandbox(1) as target:
        files.write("json-keys", printed_keys(planner, source, target), depth=2)


def states(planner):
    with Sandbox(3) as sandbox:
        for name, story in STATES.items():
            app = App(planner, sandbox, f"released-{name}")
            app.api.create(thing("v1", "Namespace", app.namespace))
            story(app)
            _save(name, app)
            if name == "ready":
                _save_plan(app)


def ibm(planner):
    with Sandbox(3) as sandbox:
        for version in ("2.9.0", "2.10.0"):
            arguments = (*IBM, "--version", version, "--accept", "primary-fileset", *QUICK)
            ended(planner("apply", *arguments, kubeconfig=sandbox.kubeconfig))
        _save("ibm", App(planner, sandbox, "ibm-spectrum-scale-csi-driver", "ibm-spectrum-scale-csi"))
        (FIXTURES / "facts.yaml").write_text(ended(planner("facts", *IBM, kubeconfig=sandbox.kubeconfig)).out)
        pose_as_openshift(Api(sandbox))
        (FIXTURES / "facts-openshift.yaml").write_text(ended(planner("facts", kubeconfig=sandbox.kubeconfig)).out)


def renders(planner):
    listed = ended(planner("bundles", "--bundle", "my-driver", "-o", "json")).json()["bundles"]
    versions = {bundle["name"]: bundle["versions"] for bundle in listed}
    dell = [f"-f examples/dell-csm/{folder.name}" for folder in sorted((EXAMPLES / "dell-csm").iterdir())]
    inputs = {
        "dell-csm": [*dell, "-f examples/dell-csm/replication --for-cluster east"],
        "digitalocean": ["-f examples/digitalocean"],
        "ibm-spectrum-scale": [
            "-f examples/ibm-spectrum-scale",
            "-f examples/plans/ibm-install",
            "-f examples/plans/ibm-upgrade",
            "-f examples/ibm-3.yaml --facts facts-openshift.yaml",
        ],
        "my-driver": ["--bundle my-driver -f my-driver/examples"],
    }
    cases = [
        "-f examples/plans/daemonset --release agent -n default",
        "-f examples/ibm-3.yaml --version 3.0.0",
        "-f examples/ibm-spectrum-scale --facts facts.yaml",
        *(given for name in ("dell-csm", "digitalocean", "my-driver") for given in inputs[name]),
    ]
    for bundle, names in versions.items():
        for version in names:
            tried = [f"{given} --version {version}" for given in inputs[bundle]]
            suited = [case for case in tried if planner("render", *case.split()).code == 0]
            assert suited, f"no example suits {bundle} {version}"
            cases += suited
    pinned = {case: digests(lambda arguments: ended(planner(*arguments)).out, case.split()) for case in sorted(cases)}
    files.write("renders", pinned, depth=2)


def _save(name, app):
    fixture = namespaces.dump(app.sandbox, app.namespace)
    seen = {"release": app.name, "status": app.status(), "history": app.history()}
    files.write(f"namespaces/{name}", seen | fixture, depth=4)


def _save_plan(app):
    (FIXTURES / "plan").mkdir(exist_ok=True)
    (FIXTURES / "plan/input.yaml").write_text(files.stream(release("v5")))
    arguments = ("-f", "plan/input.yaml", "--release", app.name, "-n", app.namespace, "--soak", "0s")
    ended(app.planner("plan", *arguments, "--save", "plan/plan.yaml", kubeconfig=app.sandbox.kubeconfig))


PARTS = {part.__name__: part for part in (examples, folders, flags, json_keys, states, ibm, renders)}

if __name__ == "__main__":
    program, *chosen = sys.argv[1:]
    FIXTURES.mkdir(exist_ok=True)
    for part in chosen or PARTS:
        print(part, flush=True)
        PARTS[part](Released(program))
