"""The released version's inputs, facts files, folders and bundle give what they gave."""

import shutil

import pytest

from planner.cli.main import run
from tests.released.files import FIXTURES, read
from tests.released.rendering import digests

RENDERS, FOLDERS = read("renders"), read("folders")


@pytest.mark.parametrize("case", RENDERS)
def test_an_input_renders_the_same_objects_and_bytes(case, capsysbinary, monkeypatch):
    def render(arguments):
        code, printed = run(arguments), capsysbinary.readouterr()
        assert code == 0, printed.err.decode()
        return printed.out.decode()

    monkeypatch.chdir(FIXTURES)
    assert digests(render, case.split()) == RENDERS[case]


@pytest.mark.parametrize("name", FOLDERS)
def test_a_rendered_folder_is_up_to_date(name, planner, tmp_path):
    for folder in ("examples", "rendered"):
        shutil.copytree(FIXTURES / folder, tmp_path / folder)
    result = planner("render", *FOLDERS[name], "--check", cwd=tmp_path)
    assert result.code == 0, result.out + result.err
    assert planner("render", *FOLDERS[name], "--check", "--version", "2.11.1", cwd=tmp_path).code == 1


def test_a_users_bundle_passes_its_check(planner):
    result = planner("bundles", "check", FIXTURES / "my-driver")
    assert result.code == 0, result.err


@pytest.mark.parametrize("name", FOLDERS)
def test_a_rendered_folder_stands_in_for_the_live_objects(name, planner, tmp_path):
    for folder in ("examples", "rendered"):
        shutil.copytree(FIXTURES / folder, tmp_path / folder)
    versions = ("2.9.0", "2.14.3")
    assert [planner("render", *FOLDERS[name], "--version", each, cwd=tmp_path).code for each in versions] == [2, 0]
