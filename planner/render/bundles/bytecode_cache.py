"""Where Jinja keeps compiled templates. Compiling a bundle takes far longer than rendering it."""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path

import jinja2
from jinja2.bccache import Bucket, BytecodeCache, FileSystemBytecodeCache


def bytecode_cache(*, built_in: bool) -> BytecodeCache:
    """Returns the cache for a bundle: in the user's cache folder if the bundle is built in, and otherwise in memory.

    A user's own bundle may come from a pull request, so nothing of it is stored on disk. Memory also serves a user who
    has no home or cannot write to it, as in many containers.
    """
    if built_in:
        with suppress(OSError, RuntimeError):
            folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "planner", "templates")
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            return _FolderCache(str(folder))
    return _IN_MEMORY


class _FolderCache(FileSystemBytecodeCache):
    """Jinja's cache in a folder, except that a file that cannot be read or written is only a cache miss."""

    def get_source_checksum(self, source: str) -> str:
        return super().get_source_checksum(_compiler_source() + source)

    def load_bytecode(self, bucket: Bucket) -> None:
        with suppress(Exception):  # Unpickling a damaged file can raise anything.
            super().load_bytecode(bucket)

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            super().dump_bytecode(bucket)


class _MemoryCache(BytecodeCache):
    """Keeps compiled templates for as long as the process runs."""

    def __init__(self) -> None:
        self._stored: dict[str, bytes] = {}

    def load_bytecode(self, bucket: Bucket) -> None:
        bucket.bytecode_from_string(self._stored.get(bucket.key, b""))

    def dump_bytecode(self, bucket: Bucket) -> None:
        self._stored[bucket.key] = bucket.bytecode_to_string()


_IN_MEMORY = _MemoryCache()


@cache
def _compiler_source() -> str:
    """Returns all that decides a template's code besides its text, so that an upgrade never runs stale code."""
    modules = (Path(__file__).with_name(f"{name}.py") for name in ("compiler", "placeholders", "templates"))
    return jinja2.__version__ + "".join(module.read_text("utf-8") for module in modules)
