"""The files of a zip. They are read in place, never unpacked."""

import io
import stat
import zipfile
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import IO

from palace_core import Entry, PalaceError
from palace_plugins.sources.limits import check_ratio
from palace_plugins.sources.packed import Packed, unicode_or_bytes

_IN_MEMORY_BYTES = 128 * 2**20
_UTF8_NAME, _ENCRYPTED, _DOS_FOLDER = 0x800, 0x1, 0x10


def is_zip(file: Path) -> bool:
    """By content. Office documents are zips too, and have parsers of their own."""
    with suppress(zipfile.BadZipFile, OSError, NotImplementedError), zipfile.ZipFile(file) as archive:
        return not {"[Content_Types].xml", "mimetype"} & set(archive.namelist())
    return False


def zip_files(entry: Entry, closer: ExitStack, is_inner: bool) -> list[Packed]:
    # Seeking backwards in a compressed member means inflating it again from the start.
    small_inner = is_inner and entry.size <= _IN_MEMORY_BYTES
    stream = io.BytesIO(entry.read_bytes(_IN_MEMORY_BYTES)) if small_inner else entry.open()
    try:
        archive = zipfile.ZipFile(stream if small_inner else closer.enter_context(stream))
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise PalaceError(f"not a readable zip ({error}); download or zip it again") from None
    return [
        Packed(_name(info), info.file_size, partial(_open, archive, info), _skip(info))
        for info in archive.infolist()
        if not _is_folder(info)
    ]


def _open(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> IO[bytes]:
    if info.flag_bits & _ENCRYPTED:
        raise PalaceError("it is protected by a password; unpack the zip and mine the folder")
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        # zipfile inflates bzip2 and LZMA without bound.
        raise PalaceError("it is compressed in an unusual way; unpack the zip and mine the folder")
    check_ratio(info.file_size, info.compress_size)
    return archive.open(info)


def _name(info: zipfile.ZipInfo) -> str | bytes:
    # From Python 3.12, `filename` may come from a second, Unicode name.
    if info.flag_bits & _UTF8_NAME or info.filename != info.orig_filename:
        return info.filename
    return unicode_or_bytes(info.filename.encode("cp437"))


def _skip(info: zipfile.ZipInfo) -> str | None:
    return "a symbolic link in a zip" if stat.S_ISLNK(info.external_attr >> 16) else None


def _is_folder(info: zipfile.ZipInfo) -> bool:
    """Windows tools end a folder's entry with a backslash, or give it only a folder's attributes."""
    marked = info.external_attr & _DOS_FOLDER or stat.S_ISDIR(info.external_attr >> 16)
    return not info.file_size and (bool(marked) or info.filename.endswith(("/", "\\")))
