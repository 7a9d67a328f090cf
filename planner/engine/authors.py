"""Finds out who starts a run, and from which Git commit."""

import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from planner.cluster.client import Cluster
from planner.cluster.errors import ApiError, NotServed
from planner.kube.objects import dig
from planner.release.record import Author


def author_on(cluster: Cluster, paths: Sequence[str], note: str) -> Author:
    return Author(user=_user_of(cluster), commit=commit_of(paths), note=note)


def _user_of(cluster: Cluster) -> str:
    """Returns the server's own name for these credentials. A kubeconfig's name for them is only a local label."""
    with suppress(ApiError, NotServed):
        review = {"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview", "metadata": {}}
        return str(dig(cluster.create(review), "status", "userInfo", "username", default=""))
    return ""


def commit_of(paths: Sequence[str]) -> str:
    """Returns the commit of the first input's repository, with `-dirty` unless every input is as committed there."""
    given = [Path(path).resolve() for path in paths if path != "-"]
    if not (local := [path for path in given if path.exists()]):
        return ""
    home = local[0] if local[0].is_dir() else local[0].parent
    if not (commit := _git(home, "rev-parse", "--verify", "HEAD")):
        return ""
    changes = _git(home, "status", "--porcelain", "--untracked-files=all", "--", *map(str, local))
    is_tracked = _git(home, "ls-files", "--error-unmatch", "--", *map(str, local)) is not None
    has_no_pipe = len(local) == len(paths)  # Neither `-` nor the shell's `<(...)` resolves to a file.
    return commit if changes == "" and is_tracked and has_no_pipe else f"{commit}-dirty"


def _git(home: Path, *arguments: str) -> str | None:
    command = ["git", "--no-optional-locks", "--literal-pathspecs", "-c", "core.fsmonitor=false", "-C", str(home)]
    try:
        done = subprocess.run([*command, *arguments], capture_output=True, text=True, errors="replace", check=False)
    except FileNotFoundError:
        return None
    return None if done.returncode else done.stdout.strip()
