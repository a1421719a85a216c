"""Keeps a project's documents a mirror of its folder, and stops a mine that would empty a wing."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress

from palace_core.catalog import documents
from palace_core.catalog.database import Db, value
from palace_core.catalog.documents import Record
from palace_core.entry import Entry
from palace_core.errors import PalaceError

# Below this many documents, losing most of a wing is what ordinary editing does.
_FEW = 5


def file_digest(entry: Entry) -> str:
    found = hashlib.sha256()
    with entry.open() as stream:
        while block := stream.read(2**20):
            found.update(block)
    return found.hexdigest()[:32]


def within(path: str, folder: str) -> bool:
    return folder in ("", ".", path) or path.startswith(f"{folder}/")


class Mirror:
    """The file documents that one mine answers for: one project's, in the subtree mined."""

    def __init__(self, db: Db, project: str, subtree: str) -> None:
        self.by_path: dict[str, list[Record]] = defaultdict(list)
        for record in documents.records(db, "kind = 'file' AND project = ?", project):
            if within(record.path, subtree):
                self.by_path[record.path].append(record)
        self.kept: set[str] = set()

    def unseen(self, spared: Iterable[str]) -> list[Record]:
        """What the mine did not keep, less all that lies in the spared paths."""
        paths = set(spared)
        return [
            record
            for path, records in self.by_path.items()
            if not any(folder in paths for folder in _folders(path))
            for record in records
            if record.id not in self.kept
        ]

    def check_loss(
        self, db: Db, entries: Sequence[Entry], spared: Iterable[str], location: str, moved: bool
    ) -> None:
        """Raise, before anything is written, if most of a wing is about to go."""
        gone = self.unseen([*spared, *(entry.path for entry in entries)])
        few = 2 if moved else _FEW if entries else 3
        if len(gone) < few:
            return
        wing = gone[0].wing
        total = value(db, "SELECT count(*) FROM documents WHERE wing = ? AND kind = 'file'", wing)
        if 2 * len(gone) > total:
            renamed = set()
            for entry in entries:
                with suppress(OSError, PalaceError):
                    renamed |= set() if entry.is_dir else {file_digest(entry)}
            gone = [record for record in gone if record.digest not in renamed]
        if len(gone) >= few and 2 * len(gone) > total:
            cause = (
                "It was last mined from another folder: if this is another project with the same name, give it its own --wing."
                if moved
                else "Is the checkout empty, or the disk not mounted?"
            )
            raise PalaceError(
                f'mining {location} would remove {len(gone)} of the {total} files in the wing "{wing}", so nothing'
                f" was changed. {cause} If they really are gone, add --force."
            )


def _folders(path: str) -> list[str]:
    parts = path.split("/")
    return [".", "", *("/".join(parts[: depth + 1]) for depth in range(len(parts)))]
