"""Zip members as entries. They are read in place, never unpacked."""

import io
import stat
import unicodedata
import zipfile
from collections import defaultdict
from collections.abc import Container, Iterator
from contextlib import ExitStack, suppress
from itertools import chain, count
from pathlib import PurePosixPath
from typing import IO

from palace_core import Entry, PalaceError

MAX_MEMBER_BYTES = 16 * 2**30
MAX_MEMBERS = 1_000_000
MAX_NESTING = 3
MAX_RATIO = 500
RATIO_APPLIES_FROM = 64 * 2**20
_IN_MEMORY_BYTES = 128 * 2**20
_UTF8_NAME, _ENCRYPTED, _DOS_FOLDER = 0x800, 0x1, 0x10


def is_clutter(name: str) -> bool:
    """What version control and file managers leave behind. It is no part of the source."""
    return name in {".git", ".hg", ".svn", "__MACOSX", ".DS_Store", "Thumbs.db"} or name.startswith("._")


class Archive:
    """An open zip. `outer` is the archive that it lies in, if any."""

    def __init__(self, entry: Entry, closer: ExitStack, outer: "Archive | None" = None) -> None:
        self.closer = closer
        self.nesting: int = outer.nesting + 1 if outer else 1
        self.outermost: Archive = outer.outermost if outer else self
        self._packed, self._expanded = entry.size, 0
        if self.nesting > MAX_NESTING:
            raise PalaceError(f"zips are nested more than {MAX_NESTING} deep; unpack the outer ones first")
        # Seeking backwards in a compressed member means inflating it again from the start.
        small_inner = outer is not None and entry.size <= _IN_MEMORY_BYTES
        stream = io.BytesIO(entry.read_bytes(_IN_MEMORY_BYTES)) if small_inner else entry.open()
        try:
            self.zip = zipfile.ZipFile(stream if small_inner else closer.enter_context(stream))
        except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
            raise PalaceError(f"not a readable zip ({error}); download or zip it again") from None
        self._folders = self._index()

    def _index(self) -> dict[str, dict[str, zipfile.ZipInfo | None]]:
        members = [info for info in self.zip.infolist() if not _is_folder(info)]
        if len(members) > MAX_MEMBERS:
            raise PalaceError(f"it holds over {MAX_MEMBERS:,} files; unpack it and mine the folder")
        self.outermost._expanded += sum(info.file_size for info in members)
        if _is_bomb(self.outermost._expanded, self.outermost._packed):
            raise PalaceError(_BOMB)
        folders: dict[str, dict[str, zipfile.ZipInfo | None]] = defaultdict(dict)
        files: list[tuple[list[str], zipfile.ZipInfo]] = []
        for info in members:
            parts = [part for part in _name(info).split("/") if part not in ("", ".", "..")]
            if len(parts) > 100:
                raise PalaceError("its folders are nested more than 100 deep; unpack what you need")
            for depth, part in enumerate(parts[:-1]):
                folders["/".join(parts[:depth])][part] = None
            files += [(parts, info)] if parts else []
        repeats: dict[tuple[str, ...], Iterator[int]] = defaultdict(lambda: count(2))
        for (*folder, name), info in files:
            listing = folders["/".join(folder)]
            numbers = repeats[*folder, name] if name in listing else iter(())
            if name not in listing or info.file_size:  # an empty file of a folder's name is that folder
                listing[_free_name(name, listing, numbers)] = info
        return folders

    def entries(self, parent: Entry, folder: str) -> list[Entry]:
        listing = sorted(self._folders.get(folder, {}).items())
        return [Member(self, parent, folder, name, info) for name, info in listing if not is_clutter(name)]


class Member(Entry):
    def __init__(
        self, archive: Archive, parent: Entry, folder: str, name: str, info: zipfile.ZipInfo | None
    ) -> None:
        is_link = info is not None and stat.S_ISLNK(info.external_attr >> 16)
        super().__init__(
            f"{parent.path}/{name}".lstrip("/"),
            parent=parent,
            is_dir=info is None,
            size=info.file_size if info else 0,
            skip="a symbolic link in a zip" if is_link else None,
        )
        self.is_archive = not self.is_dir and self.suffix == ".zip"
        self._archive, self._info, self._inner_path = archive, info, f"{folder}/{name}".lstrip("/")
        self._children: list[Entry] | None = None

    def open(self) -> IO[bytes]:
        if self._info is None:
            return super().open()
        if self._info.flag_bits & _ENCRYPTED:
            raise PalaceError("it is protected by a password; unpack the zip and mine the folder")
        if self._info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            # zipfile inflates bzip2 and LZMA without bound.
            raise PalaceError("it is compressed in an unusual way; unpack the zip and mine the folder")
        if self.size > MAX_MEMBER_BYTES or _is_bomb(self.size, self._info.compress_size):
            raise PalaceError(_BOMB)
        return self._archive.zip.open(self._info)

    def children(self) -> list[Entry]:
        if self._children is None and self.is_archive:
            self._children = Archive(self, self._archive.closer, self._archive).entries(self, "")
        elif self._children is None:
            self._children = self._archive.entries(self, self._inner_path)
        return self._children


_BOMB = (
    f"it expands past the limits for a zip ({MAX_RATIO} times its size, {MAX_MEMBER_BYTES >> 30} GB a file);"
    " if you trust it, unpack it and mine the folder"
)


def _is_folder(info: zipfile.ZipInfo) -> bool:
    """Windows tools end a folder's entry with a backslash, or give it only a folder's attributes."""
    marked = info.external_attr & _DOS_FOLDER or stat.S_ISDIR(info.external_attr >> 16)
    return not info.file_size and (bool(marked) or _name(info).endswith("/"))


def _free_name(name: str, listing: Container[str], numbers: Iterator[int]) -> str:
    """A zip can hold two things of one name, and neither may hide the other."""
    path = PurePosixPath(name)
    names = (f"{path.stem} ({number}){path.suffix}" for number in numbers)
    return next(free for free in chain([name], names) if free not in listing)


def _is_bomb(expanded: int, packed: int) -> bool:
    return expanded > RATIO_APPLIES_FROM and expanded > MAX_RATIO * packed


def _name(info: zipfile.ZipInfo) -> str:
    name = info.filename
    # Slack writes UTF-8 names without the flag that says so; Chinese Windows writes GBK.
    if not info.flag_bits & _UTF8_NAME:
        for encoding in ("utf-8", "gb18030"):
            with suppress(UnicodeError):
                name = name.encode("cp437").decode(encoding)
                break
    return unicodedata.normalize("NFC", name).replace("\\", "/")
