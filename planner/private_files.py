"""Writes the files that may hold something sensitive."""

import os
import tempfile
from pathlib import Path


def write_private(path: Path, content: bytes) -> None:
    """Writes the whole file or nothing, with mode 0600 from its first byte, whatever mode an earlier file had."""
    descriptor, name = tempfile.mkstemp(prefix=".planner-", dir=path.parent)
    draft = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as stream:
            stream.write(content)
            stream.flush()
            os.fsync(descriptor)  # Some file systems report a full disk only now.
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
