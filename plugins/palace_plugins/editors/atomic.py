"""Writing a file so that no reader, and no crash, ever sees half of it."""

import os
import shutil
import tempfile
from pathlib import Path


def replace(file: Path, data: bytes) -> None:
    """A symbolic link stays one, and the file keeps its mode. A new file is for its owner alone."""
    file = file.resolve()
    file.parent.mkdir(parents=True, exist_ok=True)
    handle, name = tempfile.mkstemp(".new", f".{file.name}.", file.parent)
    draft = Path(name)
    try:
        with os.fdopen(handle, "wb") as stream:
            stream.write(data)
            stream.flush()
            os.fsync(handle)
        if file.exists():
            shutil.copymode(file, draft)
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)
