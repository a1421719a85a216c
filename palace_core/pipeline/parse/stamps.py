"""What each file of a source gave when it was last read. While its stamp holds, it is not read again."""

import math
from collections.abc import Sequence
from typing import Any

from palace_core.api.entry import Entry
from palace_core.api.stamps import modified
from palace_core.api.text import digest
from palace_core.catalog import receipts
from palace_core.catalog.sql import Db
from palace_core.pipeline.project.paths import file_digest


class FileStamps:
    """Files are known by a hash of their paths, since the user may forget one, name and all."""

    def __init__(self, db: Db, source: tuple[str, str], trusted: bool = True) -> None:
        self._source, self._trusted = source, trusted
        self._before = receipts.file_stamps(db, source)
        self._now: dict[str, list[Any]] = {}

    def digest(self, entry: Entry) -> str:
        """Of its bytes."""
        key = digest(entry.path)
        content: str = held[1] if (held := self._held(key, entry)) else file_digest(entry)
        if isinstance(entry.stamp, str):
            self._now[key] = held or [entry.stamp, content]
        return content

    def gave(self, entry: Entry) -> tuple[str, str, list[str]] | None:
        """Of a file whose documents have ids of their own: its parser, the terms, and those ids."""
        held = self._held(digest(entry.path), entry)
        return (held[2], held[3], held[4]) if held and held[2:] else None

    def note_gave(self, entry: Entry, parser: str, terms: str, documents: Sequence[str]) -> None:
        self.digest(entry)
        if noted := self._now.get(digest(entry.path)):
            self._now[digest(entry.path)] = [*noted[:2], parser, terms, list(documents)]

    def modified(self, path: str) -> float:
        """One with no stamp was changed in the instant in which it was mined."""
        held = self._before.get(digest(path))
        return modified(held[0]) if held else math.inf

    def save(self, db: Db) -> None:
        if self._now != self._before:
            receipts.save_file_stamps(db, self._source, self._now)

    def _held(self, key: str, entry: Entry) -> list[Any] | None:
        held = self._now.get(key) or (self._before.get(key) if self._trusted else None)
        return held if held and held[0] == entry.stamp else None
