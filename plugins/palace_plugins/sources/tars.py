"""The files of a tar.

A compressed one can only be read in order, so it is decompressed once, into a temporary file without a name.
"""

import bz2
import gzip
import io
import lzma
import re
import tarfile
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import IO, cast

from palace_core import Entry, PalaceError
from palace_plugins.sources.limits import Allowance, check_count
from palace_plugins.sources.packed import Packed, unicode_or_bytes

SUFFIX = re.compile(r"(?<=.)\.(?:tar(?:\.(?:gz|bz2|xz))?|tgz|tbz2?|txz)\Z", re.IGNORECASE)
_BLOCK = 2**20
_MAX_HEADER_BYTES = 16 * 2**20
_DAMAGE = (tarfile.TarError, EOFError, zlib.error, lzma.LZMAError, ValueError, OverflowError, RecursionError)


def is_tar(entry: Entry) -> bool:
    """By content, or else by name: the oldest tars have no signature, and a damaged one needs its message."""
    with suppress(OSError, *_DAMAGE), entry.open() as stream:
        head = stream.read(tarfile.BLOCKSIZE)
        if head.startswith(b"PK\3\4"):
            return False
        stream.seek(0)
        if _is_header(_decompressed(stream, head).read(tarfile.BLOCKSIZE)):
            return True
    return bool(SUFFIX.search(entry.name))


def tar_files(entry: Entry, closer: ExitStack, is_inner: bool, allowance: Allowance) -> list[Packed]:
    """All of them or none: what lies past a cut would otherwise seem to have been deleted."""
    with ExitStack() as held, _reading():
        own = held.enter_context(entry.open())
        head = own.read(tarfile.BLOCKSIZE)
        own.seek(0)
        plain = _decompressed(own, head)
        if is_inner or plain is not own:
            with own, plain:
                plain = _copy(plain, held, allowance)
        files = _listed(plain)
        closer.enter_context(held.pop_all())
    return files


def _is_header(head: bytes) -> bool:
    return head.startswith((b"ustar\0", b"ustar  \0"), 257)


def _decompressed(stream: IO[bytes], head: bytes) -> IO[bytes]:
    for signature, module in ((b"\x1f\x8b", gzip), (b"BZh", bz2), (b"\xfd7zXZ\0", lzma)):
        if head.startswith(signature) and not _is_header(head):
            return cast(IO[bytes], module.open(stream))
    return stream


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except (OSError, *_DAMAGE) as error:
        if getattr(error, "errno", None):  # gzip and bz2 raise OSError too, without one
            raise
        cause = "it is cut off" if isinstance(error, EOFError) else error
        raise PalaceError(f"not a readable tar archive ({cause}); download or pack it again") from None


def _copy(stream: IO[bytes], held: ExitStack, allowance: Allowance) -> IO[bytes]:
    copy = held.enter_context(tempfile.TemporaryFile(buffering=0))  # noqa: SIM115
    while block := stream.read(_BLOCK):
        allowance.check(copy.tell() + len(block))
        try:
            while block:
                block = block[copy.write(block) :]
        except OSError as error:
            raise PalaceError(
                f"it cannot be decompressed in {tempfile.gettempdir()} ({error.strerror});"
                " set TMPDIR to a folder with room, or unpack it and mine the folder"
            ) from None
    copy.seek(0)
    return cast(IO[bytes], io.BufferedReader(copy))


class _Headers:
    """tarfile reads a long name or a list of attributes whole, whatever size it claims."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream, self.seek, self.tell = stream, stream.seek, stream.tell

    def read(self, size: int) -> bytes:
        if not 0 <= size <= _MAX_HEADER_BYTES:
            raise tarfile.ReadError("a header is too long")
        return self._stream.read(size)


def _listed(stream: IO[bytes]) -> list[Packed]:
    archive = tarfile.TarFile(fileobj=cast(IO[bytes], _Headers(stream)), encoding="utf-8")
    files = []
    for number, info in enumerate(archive, 1):
        check_count(number)
        if info.size < 0 or archive.offset <= info.offset:
            raise tarfile.ReadError("a file has a negative size")
        if not info.isdir():
            name = unicode_or_bytes(info.name.encode("utf-8", "surrogateescape"))
            files.append(Packed(name, info.size, partial(_open, archive, info), _skip(info)))
    _check_end(stream, archive.offset)
    archive.fileobj = stream
    return files


def _check_end(stream: IO[bytes], offset: int) -> None:
    """tarfile takes a damaged or missing header for the end, which is a run of zeros."""
    stream.seek(offset)
    if any(block.strip(b"\0") for block in iter(partial(stream.read, _BLOCK), b"")):
        raise tarfile.ReadError(f"it is damaged from byte {offset:,} on, or is several archives joined")
    if stream.tell() < offset + tarfile.BLOCKSIZE:
        raise EOFError


def _open(archive: tarfile.TarFile, info: tarfile.TarInfo) -> IO[bytes]:
    return (info.isreg() and archive.extractfile(info)) or io.BytesIO()


def _skip(info: tarfile.TarInfo) -> str | None:
    if info.issym():
        return "a symbolic link in a tar archive"
    if info.islnk():
        return "a hard link in a tar archive; its text is under the file's first name"
    return None if info.isreg() else "a pipe, device or other special file in a tar archive"
