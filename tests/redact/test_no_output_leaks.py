"""Markers are planted in a release, the cluster repeats them wherever it can, and no command may show one.

The commands run in this process, on the cluster in memory. A seed chooses the values and how they are repeated.
"""

import functools
import json
import random
import stat
import string
from dataclasses import dataclass
from urllib.parse import quote

import pytest

from planner import api
from planner.cli.main import run
from planner.cluster.errors import ClusterError, Invalid
from planner.documents.write import to_yaml_stream
from planner.engine.connection import Connection
from planner.engine.plan_file import read_plan, write_plan
from planner.engine.run import Runtime
from planner.kube.objects import Address
from tests.lifecycle.memory.client import MemoryCache, MemoryCluster, MemoryLock
from tests.lifecycle.memory.kubelets import Kubelets
from tests.lifecycle.memory.world import MemoryWorld
from tests.redact.encodings import ENCODINGS, b64, traces
from tests.support import manifests
from tests.support.manifests import config_map, thing

NAMED = ("app", "-n", "storage")
BRISK = ("--yes", "--soak", "0s", "--grace", "2s", "--timeout", "30s")
REPEATED = "the array refuses"
daemonset = functools.partial(manifests.daemonset, nodeSelector={"kubernetes.io/os": "linux"})


@dataclass
class Markers:
    """One generation of a release's credentials."""

    chance: random.Random

    def __post_init__(self):
        self.cores = ["".join(self.chance.choices(string.ascii_letters + string.digits, k=16)) for _ in range(5)]
        self.secret, self.line, self.env, self.url, self.argument = (
            f"x{''.join(self.chance.choices(string.punctuation + ' é', k=3))}{core}" for core in self.cores
        )

    def objects(self, image):
        url = f"postgres://app:{quote(self.url, safe='')}@db/shop"
        container = {
            "env": [{"name": "DB_PASSWORD", "value": self.env}, {"name": "DATABASE", "value": url}],
            "args": ["--token", self.argument],
            "envFrom": [{"secretRef": {"name": "credentials"}}],
        }
        data = {"login": b64(self.secret), "file": b64(f"first line\n{self.line}\nlast line\n")}
        return [
            thing("v1", "Secret", "credentials", data=data),
            config_map(url=url, copied=f"a copy of {self.secret}"),
            daemonset(image, container=container),
        ]

    def repeated(self):
        values = (self.secret, self.line, self.env, self.url, self.argument)
        return " and ".join([REPEATED, *(self.chance.choice([*ENCODINGS.values()])(value) for value in values)])


class Story:
    def __init__(self, folder, monkeypatch, capsys):
        self.world, self.file, self._capsys, self._patch = MemoryWorld(), folder / "app.yaml", capsys, monkeypatch
        self.plan, self.given = folder / "plan.yaml", ("-f", self.file, "--release", *NAMED)
        self.outputs = []
        runtime = functools.partial(Runtime, cache=MemoryCache, lock=MemoryLock)
        monkeypatch.setattr("planner.engine.run.Runtime", runtime)
        monkeypatch.setattr(api, "Runtime", runtime)
        monkeypatch.setattr(Connection, "open", lambda _: self.world.connect())
        monkeypatch.setattr(Kubelets, "_state", lambda _, pod: "CrashLoopBackOff" if "crash" in str(pod) else "Running")
        monkeypatch.setenv("PLANNER_TRACEBACK", "1")

    def write(self, objects):
        self.file.write_text(to_yaml_stream(objects))

    def run(self, expected, *arguments):
        code = run([*map(str, arguments)])
        output = "".join(self._capsys.readouterr())
        assert code == expected, output
        self.outputs.append(f"planner {' '.join(map(str, arguments))}\n{output}")
        return output

    def each_format(self, expected, *arguments, formats=("text", "json")):
        return [self.run(expected, *arguments, "-o", output) for output in formats]

    def review(self, *options):
        formats = ("text", "markdown", "json")
        return [
            *self.each_format(1, "diff", *self.given, *options, formats=formats),
            *self.each_format(1, "diff", *self.given, "--full", *options, formats=formats),
        ]

    def repeat_in_pods(self, said):
        """Has each bad pod's log, Events and status repeat what `said` returns."""
        status_of, listed = Kubelets._pod_status, MemoryCluster.list

        def status(kubelets, pod, state):
            found = status_of(kubelets, pod, state)
            if state != "Running":
                found["containerStatuses"][0]["state"] = {"waiting": {"reason": "RunContainerError", "message": said()}}
            return found

        def listing(cluster, version, kind, *arguments, **options):
            if kind == "Event" and "involvedObject.name" in options.get("fields", ""):
                return [{"type": "Warning", "reason": "Failed", "message": said()}]
            return listed(cluster, version, kind, *arguments, **options)

        self._patch.setattr(Kubelets, "_pod_status", status)
        self._patch.setattr(MemoryCluster, "list", listing)
        self._patch.setattr(MemoryCluster, "logs", lambda *_, **__: f"{'.' * 450} {said()}\n{said()}")

    def fail_writes(self, patch, error, *, dry_runs):
        applied = MemoryCluster.apply

        def apply(cluster, manifest, *, dry_run=False, **options):
            if manifest["kind"] == "DaemonSet" and dry_run == dry_runs:
                raise error()
            return applied(cluster, manifest, dry_run=dry_run, **options)

        patch.setattr(MemoryCluster, "apply", apply)

    def note_what_is_stored(self):
        """Notes all that planner keeps outside a Secret's data."""
        cluster = self.world.cluster
        self.outputs.append(str(cluster.get(Address("v1", "ConfigMap", "storage", "planner.release.app"))))
        self.outputs += [str(each["metadata"]) for each in cluster.list("v1", "Secret", "storage")]

    def edit(self, name, **data):
        self.world.cluster.patch(Address("v1", "ConfigMap", "storage", name), {"data": data}, manager="someone")


@pytest.fixture
def story(tmp_path, monkeypatch, capsys):
    return Story(tmp_path, monkeypatch, capsys)


@pytest.mark.parametrize("seed", range(6))
def test_no_marker_is_in_any_output(story, monkeypatch, tmp_path, seed):
    chance = random.Random(seed)
    old, new = Markers(chance), Markers(chance)
    given, release = story.given, api.Release(story.file, "app", "storage")

    story.write(old.objects("app:1"))
    base = story.file.rename(tmp_path / "base.yaml")
    story.write(old.objects("app:1"))
    story.review()
    story.run(0, "apply", *given, *BRISK)

    story.write(new.objects("app:crash"))
    story.repeat_in_pods(new.repeated)
    assert all("hidden, changed" in output for output in story.review() + story.review("--base", base))
    story.each_format(0, "plan", *given, "--full", "--save", story.plan, formats=("text", "markdown", "json"))
    story.outputs += [story.plan.read_text(), *map(_all_of, (api.diff(release), api.plan(release)))]
    story.run(0, "images", *given)
    story.each_format(0, "facts", *given, formats=("yaml", "json"))

    def both():
        return f"{'word ' * chance.randrange(60)}{new.repeated()}; it had {old.repeated()}"

    with monkeypatch.context() as patch:
        story.fail_writes(patch, lambda: Invalid(422, "Invalid", both()), dry_runs=True)
        patch.setattr(MemoryCluster, "server_warnings", lambda _: {both(): []})
        assert all(REPEATED in output for output in story.review() + story.each_format(2, "apply", *given, *BRISK))
    for error in (ClusterError, RuntimeError):
        with monkeypatch.context() as patch:
            story.fail_writes(patch, lambda error=error: error(new.repeated()), dry_runs=True)
            assert REPEATED in story.run(2, "diff", *given)
            with pytest.raises(error) as caught:
                api.plan(release)
            story.outputs.append(f"{caught.value} {vars(caught.value)}")

    for output in story.each_format(3, "apply", *given, *BRISK, "--show-logs"):
        assert f"log of main: {REPEATED}" in output
        story.note_what_is_stored()
    events = []
    result = api.apply(release, settings=api.Settings(grace=2, restore=False), on_event=events.append, show_logs=True)
    assert result.reason is api.Reason.HALTED_ON_REQUEST
    story.outputs += [repr(result), repr(events), repr(api.status("app", "storage"))]
    story.note_what_is_stored()
    assert all(REPEATED in output for output in story.each_format(1, "status", *NAMED))
    assert all(REPEATED in output for output in story.each_format(0, "history", *NAMED))
    story.each_format(0, "doctor")

    story.write(new.objects("app:2"))
    for error in (lambda: Invalid(422, "Invalid", both()), lambda: ClusterError(both()), lambda: RuntimeError(both())):
        with monkeypatch.context() as patch:
            story.fail_writes(patch, error, dry_runs=False)
            assert all(REPEATED in output for output in story.each_format(3, "apply", *given, *BRISK))
            story.note_what_is_stored()
    story.run(2, "apply", "--plan", story.plan, *BRISK)
    story.run(0, "apply", *given, *BRISK)
    story.run(0, "restart", *NAMED, *BRISK)
    story.run(0, "rollback", *NAMED, *BRISK, "--to", "1", "--accept", "revert:*")
    story.run(0, "uninstall", *NAMED, *BRISK)

    whole = to_yaml_stream(new.objects("app:2"))
    for fault in (
        whole.replace("name:", "name"),
        whole.replace("kind: Secret", "kind: secret"),
        f"{whole}---\n{whole}",
    ):
        story.file.write_text(fault)
        story.run(2, "diff", *given)

    wanted = [trace for core in old.cores + new.cores for trace in traces(core)]
    assert [output for output in story.outputs if any(trace in output for trace in wanted)] == []


def _all_of(diff):
    return f"{diff!r} {diff.document} {getattr(diff, 'approval', '')}"


def test_the_markers_would_be_noticed(story):
    markers = Markers(random.Random(0))
    story.write(markers.objects("app:1"))
    rendered = story.run(0, "render", *story.given)
    assert all(any(trace in rendered for trace in traces(core)) for core in markers.cores)
    for encode in ENCODINGS.values():
        assert any(trace in encode(markers.secret) for trace in traces(markers.cores[0]))


def failing(story, said):
    story.write([daemonset("app:1")])
    story.run(0, "apply", *story.given, *BRISK)
    story.repeat_in_pods(lambda: said)
    story.write([daemonset("app:crash")])
    return "apply", *story.given, *BRISK


WHERE = {
    "a pipe": (False, "", (), False),
    "a terminal": (True, "", (), True),
    "JSON on a terminal": (True, "", ("-o", "json"), False),
    "a terminal in CI": (True, "true", (), False),
    "asked for": (False, "true", ("--show-logs", "-o", "json"), True),
}


@pytest.mark.parametrize(("is_terminal", "ci", "flags", "is_shown"), WHERE.values(), ids=WHERE)
def test_a_log_goes_to_a_terminal_only(story, monkeypatch, is_terminal, ci, flags, is_shown):
    command = failing(story, "no route")
    monkeypatch.setenv("CI", ci)
    monkeypatch.setattr("sys.stdout.isatty", lambda: is_terminal)
    output = story.run(3, *command, *flags)
    assert ("log of main: no route" in output, "kubectl logs -n storage agent-" in output) == (is_shown, not is_shown)


def test_the_api_reads_no_log_unless_asked(story, monkeypatch):
    failing(story, "no route")
    monkeypatch.setattr(MemoryCluster, "logs", pytest.fail)
    result = api.apply(api.Release(story.file, "app", "storage"), settings=api.Settings(grace=2))
    assert result.reason is api.Reason.RESTORED
    assert result.details[-1].endswith(" -c main --previous")


def test_a_secret_outside_the_release_is_hidden_once_its_reader_fails(story):
    value = "Zq7Xv2Lm9Kd4Wt8B"
    story.world.cluster.create(thing("v1", "Secret", "outside", namespace="storage", data={"key": b64(value)}))
    command = failing(story, f"bad {value}")
    story.write([daemonset("app:crash", container={"envFrom": [{"secretRef": {"name": "outside"}}]})])
    output = story.run(3, *command, "--show-logs")
    story.note_what_is_stored()
    assert "log of main: bad (hidden)" in output
    assert value not in output + "".join(story.outputs)


@pytest.mark.parametrize("command", ["\n::add-mask::x", "\r\n  ::stop-commands::x", " ##[error]x", " ##vso[task.a]x"])
def test_a_workflow_command_stays_text(story, command):
    arguments = failing(story, f"no{command}")
    story.each_format(3, *arguments, "--show-logs", "--on-failure", "halt")
    story.each_format(1, "status", *NAMED)
    story.each_format(0, "history", *NAMED)
    role = thing("rbac.authorization.k8s.io/v1", "Role", f"a{command}")
    story.write([role, config_map(script=f"a{command}\nb\n")])
    for output in story.review()[2::3]:
        assert f"a{command}" in [change["name"] for change in json.JSONDecoder().raw_decode(output)[0]["changes"]]
    story.write([role, role])
    story.run(2, "diff", *story.given)
    lines = [line for output in story.outputs for line in output.splitlines()]
    assert [line for line in lines if line.lstrip().startswith("::") or "##[" in line or "##vso[" in line] == []


def test_names_in_suggested_commands_are_quoted(story):
    helm = {"meta.helm.sh/release-name": "a; touch b", "meta.helm.sh/release-namespace": "$(c)"}
    story.world.cluster.create(thing("v1", "ConfigMap", "settings", namespace="storage", annotations=helm))
    story.write([config_map(a="1")])
    assert "-n '$(c)' -l 'owner=helm,name=a; touch b'" in story.run(1, "diff", *story.given)


def test_a_name_in_a_suggested_waiver_is_quoted(story, tmp_path):
    base = tmp_path / "base.yaml"
    base.write_text(to_yaml_stream([config_map(), thing("v1", "PersistentVolumeClaim", "a;b")]))
    story.write([config_map(a="1")])
    assert "--accept 'delete:PersistentVolumeClaim/a;b'" in story.run(1, "diff", *story.given, "--base", base)


@pytest.fixture
def saved(story):
    """A saved plan that changes a password outside a Secret."""
    story.write([config_map(password="old-value")])
    story.run(0, "apply", *story.given, *BRISK)
    story.write([config_map(password="new-value")])
    story.plan.touch(0o644)
    story.run(0, "plan", *story.given, "--save", story.plan)
    return story


def as_the_released_version_saved_it(path):
    content = {key: value for key, value in read_plan(path).items() if key not in ("apiVersion", "kind", "checksum")}
    (entry,) = content["clusters"]
    entry["changes"][0]["fields"][0] |= {"before": "old-value", "after": "new-value"}
    entry["secrets"]["pinned"] = {}
    write_plan(path, content)


def test_a_plan_file_is_its_owners_alone(saved):
    assert stat.S_IMODE(saved.plan.stat().st_mode) == 0o600
    assert "-value" not in saved.plan.read_text()


def test_a_plan_file_is_whole_or_as_it_was(saved, monkeypatch):
    def fail(_):
        raise OSError(28, "No space left on device")

    before = {path: path.read_bytes() for path in saved.plan.parent.iterdir()}
    monkeypatch.setattr("os.fsync", fail)
    saved.run(2, "plan", *saved.given, "--save", saved.plan, "--soak", "1s")
    assert {path: path.read_bytes() for path in saved.plan.parent.iterdir()} == before


@pytest.mark.parametrize("is_released", [False, True])
@pytest.mark.parametrize("differs", [None, "the input", "the cluster"])
def test_a_saved_plan_is_held_to_the_values_that_it_hides(saved, differs, is_released):
    if is_released:
        as_the_released_version_saved_it(saved.plan)
    if differs == "the input":
        saved.write([config_map(password="other-value")])
    if differs == "the cluster":
        saved.edit("settings", password="other-value")
    assert "-value" not in saved.run(2 if differs else 0, "apply", "--plan", saved.plan, *BRISK)
