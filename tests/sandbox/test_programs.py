import sys

import pytest

from planner.cluster.parallel import parallel_map
from planner.errors import PlannerError
from planner.sandbox import programs


@pytest.fixture
def downloads(monkeypatch, tmp_path):
    """Stands in for the network. A download of `flaky` breaks off the first time."""
    asked = []

    def install(packages, prefix, cache):
        asked.append(packages)
        (prefix / "bin").mkdir(parents=True)
        if asked == [("flaky",)]:
            raise PlannerError("the connection broke")

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(programs, "_install", install)
    return asked


def test_concurrent_callers_share_one_download(downloads):
    (folder,) = set(parallel_map(programs.fetch, ["tool=1.2"] * 8))
    assert folder.is_dir()
    assert downloads == [("tool=1.2",)]


def test_a_download_that_broke_off_is_not_used(downloads):
    with pytest.raises(PlannerError):
        programs.fetch("flaky")
    programs.fetch("flaky")
    assert len(downloads) == 2


def test_without_the_extra_the_error_names_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "rattler", None)
    with pytest.raises(PlannerError, match="`sandbox` extra"):
        programs.fetch("etcd")


def test_off_linux_the_error_says_so(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    with pytest.raises(PlannerError, match="Linux only"):
        programs.fetch("etcd")
