"""An archive that is mined as a project, just as its folder would be."""

import json
import os
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO

from palace_core import Entry, PalaceError, Tree
from palace_plugins.sources.archive import Archive
from palace_plugins.sources.disk import DiskEntry, Walk
from palace_plugins.sources.tars import SUFFIX as TAR_SUFFIX

_CONFIG = "palace.json"


def packed_project(file: Path, closer: ExitStack) -> Tree:
    try:
        archive = Archive(DiskEntry(file, Walk(file.parent, closer)), closer)
        root = _Root(archive, file)
        # The config cannot be found without a listing, and may say how to read the names in it.
        if encoding := _stated_encoding(root):
            root = _Root(archive, file, encoding)
    except PalaceError as error:
        raise PalaceError(f"{file}: {error}") from None
    stem = TAR_SUFFIX.sub("", file.name) if TAR_SUFFIX.search(file.name) else file.stem
    return Tree(root, root, root.wrapper or stem, str(file))


class _Root(Entry):
    """The top of the project, below the wrapper folder that packing adds."""

    def __init__(self, archive: Archive, file: Path, encoding: str | None = None) -> None:
        super().__init__("", is_dir=True)
        self.wrapper = ""
        self._children = archive.top(self, encoding)
        if len(self._children) == 1 and self._children[0].is_dir:
            self.wrapper = self._children[0].name
            self._children = archive.entries(self, self.wrapper)
        beside = file.with_name(f"{file.name}.{_CONFIG}")
        if not self.child(_CONFIG) and os.path.isfile(beside) and not beside.is_symlink():  # noqa: PTH113
            self._children = sorted([*self._children, _Beside(beside, self)], key=lambda child: child.name)

    def children(self) -> list[Entry]:
        return self._children


class _Beside(Entry):
    """The config that `palace init` writes beside an archive, in the place of one inside it."""

    def __init__(self, file: Path, root: Entry) -> None:
        super().__init__(file.name, parent=root, size=file.stat().st_size)
        self._file = file

    @property
    def name(self) -> str:
        return _CONFIG

    def open(self) -> IO[bytes]:
        return self._file.open("rb")


def _stated_encoding(root: Entry) -> str | None:
    with suppress(Exception):  # the mine reads the config next, and reports what is wrong with it
        if (config := root.child(_CONFIG)) and (stated := json.loads(config.read_text()).get("encoding")):
            return str(stated)
    return None
