"""The members of a zip or tar as entries."""

from collections import defaultdict
from collections.abc import Container, Iterator
from contextlib import ExitStack
from itertools import chain, count
from pathlib import PurePosixPath
from typing import IO

from palace_core import Entry, PalaceError
from palace_plugins.sources.limits import MAX_NESTING, Allowance, check_count, check_member
from palace_plugins.sources.packed import Packed, paths
from palace_plugins.sources.tars import SUFFIX as TAR_SUFFIX
from palace_plugins.sources.tars import is_tar, tar_files
from palace_plugins.sources.zips import zip_files

_Folders = dict[str, dict[str, Packed | None]]


def is_clutter(name: str) -> bool:
    """What version control and file managers leave behind. It is no part of the source."""
    return name in {".git", ".hg", ".svn", "__MACOSX", ".DS_Store", "Thumbs.db"} or name.startswith("._")


def is_named_as_archive(entry: Entry) -> bool:
    return not entry.is_dir and (entry.suffix == ".zip" or bool(TAR_SUFFIX.search(entry.name)))


class Archive:
    """An open archive. `outer` is the one that it lies in, if any."""

    def __init__(self, entry: Entry, closer: ExitStack, outer: "Archive | None" = None) -> None:
        self.closer, self._name = closer, entry.path or entry.name
        self.nesting: int = outer.nesting + 1 if outer else 1
        self.allowance: Allowance = outer.allowance if outer else Allowance(entry.size)
        if self.nesting > MAX_NESTING:
            raise PalaceError(
                f"archives are nested more than {MAX_NESTING} deep; unpack the outer ones first"
            )
        if is_tar(entry):
            self._files = tar_files(entry, closer, outer is not None, self.allowance)
        else:
            self._files = zip_files(entry, closer, outer is not None)
        check_count(len(self._files))
        self.allowance.spend(sum(file.size for file in self._files))
        self._folders: _Folders = {}

    def top(self, parent: Entry, encoding: str | None = None) -> list[Entry]:
        """What lies at its top. Without `encoding`, names are decoded as the files of `parent` are."""
        # The report calls it by this path if the encoding is guessed.
        decoder = Entry(f"the names in {self._name}", parent=parent)
        self._folders = _index(self._files, paths(self._files, decoder, encoding))
        return self.entries(parent, "")

    def entries(self, parent: Entry, folder: str) -> list[Entry]:
        listing = sorted(self._folders.get(folder, {}).items())
        return [Member(self, parent, folder, name, file) for name, file in listing if not is_clutter(name)]


class Member(Entry):
    def __init__(self, archive: Archive, parent: Entry, folder: str, name: str, file: Packed | None) -> None:
        super().__init__(
            f"{parent.path}/{name}".lstrip("/"),
            parent=parent,
            is_dir=file is None,
            size=file.size if file else 0,
            skip=file.skip if file else None,
        )
        self.is_archive = is_named_as_archive(self)
        self._archive, self._file, self._inner_path = archive, file, f"{folder}/{name}".lstrip("/")
        self._children: list[Entry] | None = None

    def open(self) -> IO[bytes]:
        if self._file is None:
            return super().open()
        check_member(self.size)
        return self._file.open()

    def children(self) -> list[Entry]:
        if self._children is None and self.is_archive:
            self._children = Archive(self, self._archive.closer, self._archive).top(self)
        elif self._children is None:
            self._children = self._archive.entries(self, self._inner_path)
        return self._children


def _index(files: list[Packed], names: list[str]) -> _Folders:
    folders: _Folders = defaultdict(dict)
    placed: list[tuple[list[str], Packed]] = []
    for file, path in zip(files, names, strict=True):
        parts = [part for part in path.split("/") if part not in ("", ".", "..")]
        if len(parts) > 100:
            raise PalaceError("its folders are nested more than 100 deep; unpack what you need")
        for depth, part in enumerate(parts[:-1]):
            folders["/".join(parts[:depth])][part] = None
        placed += [(parts or ["unnamed"], file)] if parts or file.size else []
    repeats: dict[tuple[str, ...], Iterator[int]] = defaultdict(lambda: count(2))
    for (*folder, name), file in placed:
        listing = folders["/".join(folder)]
        numbers = repeats[*folder, name] if name in listing else iter(())
        if name not in listing or file.size or file.skip:  # an empty file of a folder's name is that folder
            listing[_free_name(name, listing, numbers)] = file
    return folders


def _free_name(name: str, listing: Container[str], numbers: Iterator[int]) -> str:
    """An archive can hold two things of one name, and neither may hide the other."""
    path = PurePosixPath(name)
    names = (f"{path.stem} ({number}){path.suffix}" for number in numbers)
    return next(free for free in chain([name], names) if free not in listing)
