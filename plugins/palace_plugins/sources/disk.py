"""Files and folders on this machine as entries."""

import os
import stat
import unicodedata
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from palace_core import Entry
from palace_plugins.sources.archive import Archive, is_clutter, is_named_as_archive
from palace_plugins.sources.ignore import IgnoreRules


@dataclass(frozen=True)
class Walk:
    """What the entries of one tree share."""

    root: Path
    closer: ExitStack
    palace: Path | None = None
    honours_ignores: bool = False
    around: IgnoreRules | None = None
    """The rules of the folders above the root."""


class DiskEntry(Entry):
    def __init__(self, file: Path, walk: Walk, parent: "DiskEntry | None" = None) -> None:
        name = unicodedata.normalize("NFC", os.fsencode(file.name).decode("utf-8", "backslashreplace"))
        super().__init__(f"{parent.path}/{name}".lstrip("/") if parent else "", parent=parent)
        self.file, self._walk, self._name = file, walk, name
        self._above: Entry | None = parent
        self._rules: IgnoreRules | None = None
        self._children: list[Entry] | None = None
        self.skip = self._inspect()
        self.is_archive = is_named_as_archive(self)
        if parent and not self.skip:
            self.skip = parent.ignore_rules().reason(self.path, self.is_dir)

    @property
    def name(self) -> str:
        return self._name

    @property
    def above(self) -> Entry | None:
        if self._above is None and self.file.parent != self.file:
            self._above = DiskEntry(self.file.parent, Walk(self.file.parent, self._walk.closer))
        return self._above

    def _inspect(self) -> str | None:
        try:
            status = self.file.lstat()
        except OSError:
            return None  # opening it will fail with the reason, and its old drawers will stay
        self.is_dir, self.size = stat.S_ISDIR(status.st_mode), status.st_size
        if stat.S_ISLNK(status.st_mode):
            if not self.file.exists():
                return "a broken or looping symbolic link"
            if self.file.resolve().is_relative_to(self._walk.root):
                return "a symbolic link; what it points to is mined under its own name"
            return "a symbolic link that leads out of the source"
        if self.file == self._walk.palace:
            return "the palace's own folder"
        if self.is_dir and self.parent and os.path.lexists(self.file / ".palace-export.json"):
            return "an export of a palace"
        return None if self.is_dir or stat.S_ISREG(status.st_mode) else "a pipe, socket or device"

    def ignore_rules(self) -> IgnoreRules:
        """The rules for this folder's children."""
        if self._rules is None:
            inherited = self.parent.ignore_rules() if isinstance(self.parent, DiskEntry) else None
            self._rules = inherited or self._walk.around or IgnoreRules()
            for name in (".git/info/exclude", ".gitignore") if self._walk.honours_ignores else ():
                patterns = DiskEntry(self.file / name, self._walk)
                if patterns.file.is_file() and not patterns.skip:
                    self._rules = self._rules.extended(self.path, patterns.read_text())
        return self._rules

    def open(self) -> IO[bytes]:
        return self.file.open("rb")

    def children(self) -> list[Entry]:
        if self._children is None and self.is_archive:
            self._children = Archive(self, self._walk.closer).top(self)
        elif self._children is None:
            files = sorted(self.file.iterdir(), key=lambda file: file.name) if self.is_dir else []
            self._children = [DiskEntry(f, self._walk, self) for f in files if not is_clutter(f.name)]
        return self._children
