"""Programs from conda-forge, fetched on first use and kept in the user's cache folder."""

import importlib.util
import os
import re
import shutil
import sys
from pathlib import Path

from planner.errors import PlannerError

DEFAULT_KUBERNETES = "1.34"


def require_support() -> None:
    if sys.platform != "linux":
        raise PlannerError(
            "the sandbox runs on Linux only, since Kubernetes' servers are built for nothing else",
            remedy="run it in a Linux virtual machine, a container or WSL",
        )
    if not all(map(importlib.util.find_spec, ("rattler", "cryptography"))):
        raise PlannerError(
            "the sandbox needs planner's `sandbox` extra",
            remedy="install planner again with it; in a checkout: pip install '.[sandbox]'",
        )


def control_plane_programs(kubernetes: str) -> Path:
    """Returns the folder with etcd and the kube-* servers of a version such as 1.34 or 1.34.3."""
    if not re.fullmatch(r"1\.\d+(\.\d+)?", kubernetes, re.ASCII):
        raise PlannerError(f"{kubernetes!r} is not a Kubernetes version", remedy=f"give one like {DEFAULT_KUBERNETES}")
    return fetch(f"kubernetes-server={kubernetes}", "etcd")


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "planner"


def fetch(*packages: str) -> Path:
    """Returns the `bin` folder of these packages, each `name` or `name=version`. Only the first call downloads."""
    require_support()
    import fcntl  # Imported late, so that Windows, which lacks it, gets require_support's message.

    cache = cache_folder()
    prefix = cache / "programs" / "+".join(packages).replace("=", "-")
    complete = prefix / ".complete"
    if complete.exists():
        return prefix / "bin"
    try:
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with (cache / "programs.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not complete.exists():
                shutil.rmtree(prefix, ignore_errors=True)  # An interrupted download may have left files.
                _install(packages, prefix, cache)
                complete.touch()
    except OSError as error:
        raise PlannerError(
            f"cannot keep programs in {cache}: {error.strerror}", remedy="set XDG_CACHE_HOME to a writable folder"
        ) from error
    return prefix / "bin"


def _install(packages: tuple[str, ...], prefix: Path, cache: Path) -> None:
    import asyncio

    import rattler

    async def download() -> None:
        records = await rattler.solve(
            ["conda-forge"],
            packages,
            gateway=rattler.Gateway(cache_dir=cache / "repodata"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        megabytes = sum(record.size or 0 for record in records) / 1e6
        print(f"Downloading {megabytes:.0f} MB into {prefix}", file=sys.stderr)
        await rattler.install(records, prefix, cache_dir=cache / "packages", show_progress=sys.stderr.isatty())

    names = " and ".join(packages)
    print(f"Fetching {names} from conda-forge (first use only)", file=sys.stderr)
    try:
        asyncio.run(download())
    except Exception as error:  # rattler's errors share no base class.
        raise PlannerError(
            f"cannot fetch {names} from conda-forge: {str(error).strip()}",
            remedy="check the network, and that conda-forge has this version for this machine",
        ) from error
