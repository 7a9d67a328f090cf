import itertools
import shutil
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from planner.errors import PlannerError
from planner.kube.objects import Ref
from planner.render.gitops.flux_layout import FluxSettings
from planner.render.gitops.folder import OutputFolder
from planner.render.gitops.layout import file_name
from planner.render.gitops.out_dir import describe, draft_for
from tests.render.gitops.samples import deployment, files_in, load, output_of, release, thing

SETTINGS = FluxSettings(namespace="flux-system", source_kind="GitRepository", source_name="flux-system", path=".")
CONFIG = thing("ConfigMap", "config")


def render(root, given, tool="flux", write=True, settings=SETTINGS):
    folder = OutputFolder(root, given.name, given.namespace)
    draft = draft_for(folder, given, tool, settings)
    if write:
        folder.write(draft.changes)
    return describe(draft.changes, folder, done=write), draft.warnings


@pytest.mark.parametrize("tool", [None, "flux"])
def test_stale_files_go_and_other_peoples_stay(tmp_path, tool):
    used, fresh = tmp_path / "used", tmp_path / "fresh"
    render(used, release(CONFIG, thing("ServiceAccount", "who"), deployment("app")), tool)
    [rendered] = used.rglob("configmap_config.yaml")
    theirs = [shutil.copy(rendered, rendered.with_name("my-copy.yaml")), shutil.copy(rendered, used / "README.md")]
    render(used, release(deployment("app")), tool)
    render(fresh, release(deployment("app")), tool)
    for file in theirs:
        file.unlink()
    assert files_in(used) == files_in(fresh)
    assert not (used / "identity").exists()


@pytest.mark.parametrize("obstacle", ["kustomization.yaml", "configuration", "link", "another release"])
def test_nothing_is_written_if_something_is_in_the_way(tmp_path, obstacle):
    if obstacle == "link":
        (tmp_path / "elsewhere").mkdir()
        (tmp_path / "configuration").symlink_to("elsewhere")
    elif obstacle == "another release":
        render(tmp_path, replace(release(CONFIG), name="other"))
    else:
        (tmp_path / obstacle).write_text("mine")
    before = files_in(tmp_path)
    with pytest.raises(PlannerError, match="will not replace"):
        render(tmp_path, release(CONFIG, deployment("app")))
    assert files_in(tmp_path) == before


def test_a_full_disk_leaves_the_old_output_whole(tmp_path, monkeypatch):
    render(tmp_path, release(CONFIG))
    before = files_in(tmp_path)
    room = iter([True, True, False])

    def write_bytes(_path, _data):
        if not next(room):
            raise OSError(28, "No space left on device")

    monkeypatch.setattr("pathlib.Path.write_bytes", write_bytes)
    with pytest.raises(PlannerError, match="No space left"):
        render(tmp_path, release(deployment("app")))
    assert files_in(tmp_path) == before


def test_a_checkout_with_crlf_is_up_to_date(tmp_path):
    render(tmp_path, release(CONFIG))
    for path, data in files_in(tmp_path).items():
        (tmp_path / path).write_bytes(data.replace(b"\n", b"\r\n"))
    assert render(tmp_path, release(CONFIG), write=False) == ([], [])


def test_only_the_owner_may_read_a_file_with_a_secrets_value(tmp_path):
    pod = deployment("app", containers=[{"env": [{"name": "TOKEN", "value": "x"}]}])
    given = release(thing("Secret", "login", data={"a": "Yg=="}), pod, CONFIG, secret_env=frozenset({"TOKEN"}))
    render(tmp_path, given, None)
    assert [(tmp_path / name).stat().st_mode & 0o077 for name in ("secret_login.yaml", "deployment_app.yaml")] == [0, 0]


NAMES = st.text("aA._-:/é", min_size=1, max_size=4) | st.just("a" * 253)
REFS = st.builds(Ref, st.sampled_from(["", "example.com"]), st.just("Role"), st.sampled_from(["store", "a"]), NAMES)


@given(st.sets(REFS, min_size=2, max_size=30))
def test_file_names_are_distinct_and_harmless(refs):
    names = {file_name(ref, release()) for ref in refs}
    assert len(names) == len(refs)
    assert all(name.isascii() and name.islower() and len(name) < 130 and not {*"/:"} & {*name} for name in names)


def phases_in(folder):
    """For each Flux Kustomization: its path, whether it prunes, and the names of its objects."""
    phases = {}
    for listed in load((folder / "kustomization.yaml").read_text())[0]["resources"]:
        [resource] = load((folder / listed).read_text())
        path = resource["spec"]["path"]
        phases[resource["metadata"]["name"]] = (path, resource["spec"]["prune"], objects_at(folder / path))
    return phases


def objects_at(folder):
    return {load(file.read_text())[0]["metadata"]["name"] for file in folder.glob("deployment_*.yaml")}


def deletable(before, folder):
    """Returns what Flux could prune, whether a Kustomization sees the new commit with its old spec or its new one."""
    after, doomed = phases_in(folder), set()
    for name, (path, prunes, objects) in before.items():
        if prunes and (name not in after or (folder / path).exists()):
            doomed |= objects - objects_at(folder / path)
        if name in after and after[name][1]:
            doomed |= objects - after[name][2]
    return doomed


def test_flux_never_deletes_an_object_that_is_still_wanted(tmp_path):
    placings = [*itertools.product([0, 1, None], repeat=2)][:-1]
    for index, (old, new) in enumerate(itertools.product(placings, repeat=2)):
        folder = tmp_path / str(index)
        first, second = (
            {name: wave for name, wave in zip("ab", waves, strict=True) if wave is not None} for waves in (old, new)
        )
        render(folder, release(*itertools.starmap(deployment, first.items())))
        before = phases_in(folder)
        _, warnings = render(folder, release(*itertools.starmap(deployment, second.items())))
        left_to_the_user = {name for name in first if any(f"deployment_{name}.yaml" in line for line in warnings)}
        assert deletable(before, folder) == first.keys() - second.keys() - left_to_the_user, (old, new)


def test_a_phase_prunes_again_once_the_user_lets_it(tmp_path, tools):
    folder, moved = tmp_path / "used", release(deployment("a", 1))
    render(folder, release(deployment("a")))
    render(folder, moved)
    assert output_of(tools.kustomize, "build", folder / "workloads-unpruned") == ""
    changes, [reminder] = render(folder, moved, write=False)
    assert changes == []
    assert f"delete {folder / 'workloads-unpruned'} and render again" in reminder

    shutil.rmtree(folder / "workloads-unpruned")
    assert render(folder, moved)[1] == []
    render(tmp_path / "fresh", moved)
    assert files_in(folder) == files_in(tmp_path / "fresh")


def test_a_move_is_refused_while_the_old_folder_cannot_go(tmp_path):
    render(tmp_path, release(deployment("a")))
    (tmp_path / "workloads" / ".gitkeep").touch()
    with pytest.raises(PlannerError, match=r"\.gitkeep"):
        render(tmp_path, release(deployment("a", 1)))


@pytest.mark.parametrize(
    ("was", "tool", "namespace", "words"),
    [
        ("flux", None, "flux-system", "with --for flux"),
        (None, "flux", "flux-system", "without --for flux"),
        ("flux", "flux", "other", "with --flux-namespace flux-system"),
    ],
)
def test_objects_are_not_handed_to_other_kustomizations(tmp_path, was, tool, namespace, words):
    render(tmp_path, release(CONFIG), was)
    before = files_in(tmp_path)
    with pytest.raises(PlannerError, match=f"was rendered {words}"):
        render(tmp_path, release(CONFIG), tool, settings=replace(SETTINGS, namespace=namespace))
    assert files_in(tmp_path) == before
