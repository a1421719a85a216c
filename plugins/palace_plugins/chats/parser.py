"""What the three export parsers share: what they claim, and how they walk what they are given.

None claims a whole export. Each takes its own files one by one, and its side files by their
neighbours, so that whatever else lies in the same folder is still offered to other parsers.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from weakref import WeakKeyDictionary

from palace_core import Entry, Failure, PalaceError, Parsed, Skip

SURE = 0.95
LIKELY = 0.6
LAST_RESORT = 0.05


class ExportParser(ABC):
    kind = "chats"
    service: str

    def __init__(self) -> None:
        self._exports: WeakKeyDictionary[Entry, bool] = WeakKeyDictionary()

    def sniff(self, entry: Entry) -> float:
        try:
            return SURE if self._side_file(entry) else self._confidence(entry)
        except Exception:  # zips and disks fail in many ways; whoever reads the entry reports it
            return LAST_RESORT if not entry.is_dir and self._named_like_export(entry) else 0.0

    def parse(self, entry: Entry) -> Iterator[Parsed]:
        """Read what `sniff` claimed. Given any other folder or zip, read the exports in it."""
        if not (entry.is_dir or entry.is_archive) or self.sniff(entry):
            yield from self._claimed(entry)
            return
        for child in entry.children():
            if child.skip or not (child.is_dir or child.is_archive or self.sniff(child)):
                yield Skip(path=child.path, reason=child.skip or f"no part of a {self.service} export")
                continue
            try:
                yield from self.parse(child)
            except (PalaceError, OSError) as error:
                yield Failure(path=child.path, reason=str(error))

    def _claimed(self, entry: Entry) -> Iterator[Parsed]:
        try:
            if reason := self._side_file(entry):
                yield from self._check_side_file(entry)
                yield Skip(path=entry.path, reason=f"{self.service} export: {reason}")
            else:
                yield from self._read(entry)
        except PalaceError as error:
            yield Failure(path=entry.path, reason=str(error))

    def _lies_in_export(self, entry: Entry) -> bool:
        folder = entry.parent
        if folder is not None and folder not in self._exports:
            self._exports[folder] = any(self._marks_export(c) for c in folder.children() if not c.skip)
        return folder is not None and self._exports[folder]

    def _marks_export(self, entry: Entry) -> bool:
        try:
            return self._is_main_part(entry)
        except Exception:  # as in `sniff`
            return self._named_like_export(entry)

    def _check_side_file(self, entry: Entry) -> Iterator[Failure]:
        """Report what a side file shows to be wrong with the export."""
        yield from ()

    @abstractmethod
    def _named_like_export(self, entry: Entry) -> bool:
        """Whether a file that cannot be read probably held conversations."""

    @abstractmethod
    def _is_main_part(self, entry: Entry) -> bool:
        """Whether the entry shows its folder to be an export."""

    @abstractmethod
    def _side_file(self, entry: Entry) -> str | None:
        """What the entry holds, if it belongs to an export and is not to be stored."""

    @abstractmethod
    def _confidence(self, entry: Entry) -> float: ...

    @abstractmethod
    def _read(self, entry: Entry) -> Iterator[Parsed]: ...
