"""A file as its archive lists it, and the name that it has there."""

import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import IO

from palace_core import Entry

# A name is part of its document's identity, so what an archive's names are taken for must not change.
_USUAL = ("gb18030", "cp437")


@dataclass(frozen=True, slots=True)
class Packed:
    name: str | bytes
    """Bytes if it is in a local code page."""
    size: int
    open: Callable[[], IO[bytes]]
    skip: str | None = None


def unicode_or_bytes(name: bytes) -> str | bytes:
    """Slack and macOS write UTF-8 names without saying so."""
    try:
        return name.decode()
    except UnicodeDecodeError:
        return name


def paths(files: Sequence[Packed], decoder: Entry, encoding: str | None) -> list[str]:
    """Names in a code page are decoded as one text, since an archive has only one."""
    decode = partial(decoder.decode, declared=encoding, usual=_USUAL)
    local = [b" ".join(file.name.splitlines()) for file in files if isinstance(file.name, bytes)]
    lines = decode(b"\n".join(local)).split("\n") if local else []
    if len(lines) != len(local):  # in the wrong encoding, a line end can pass for part of a letter
        lines = [decode(name) for name in local]
    decoded = iter(lines)
    names = (next(decoded) if isinstance(file.name, bytes) else file.name for file in files)
    # Only now: in GBK and Shift JIS, a backslash's byte also ends some characters.
    return [unicodedata.normalize("NFC", name).replace("\\", "/") for name in names]
