"""Writing a file so that a failure leaves the earlier one as it was."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO


@contextmanager
def replacing(file: Path) -> Iterator[TextIO]:
    if file.exists() and not file.is_file():  # a pipe or a device holds nothing to lose
        with file.open("w", encoding="utf-8", newline="\n") as stream:
            yield stream
        return
    target = file.resolve()
    draft = target.with_name(f".palace-{secrets.token_hex(4)}.partial")
    try:
        with draft.open("x", encoding="utf-8", newline="\n") as stream:
            if target.exists():
                shutil.copymode(target, draft)
            yield stream
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(file)) from None
    finally:
        draft.unlink(missing_ok=True)
