"""Keeps a project's documents a mirror of its folder, and stops a mine that would empty a wing."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from palace_core.catalog import documents
from palace_core.catalog.database import Db, value
from palace_core.catalog.documents import Record
from palace_core.entry import Entry
from palace_core.errors import PalaceError
from palace_core.text import digest

# Below this many documents, losing most of a wing is what ordinary editing does.
_FEW = 5


def file_digest(entry: Entry) -> str:
    found = hashlib.sha256()
    with entry.open() as stream:
        while block := stream.read(2**20):
            found.update(block)
    return found.hexdigest()[:32]


def file_id(project: str, path: str, index: int) -> str:
    return digest("file", project, path, str(index))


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
        self._kept_digests: set[str] = set()
        self._spared: set[str] = set()

    def keep(self, document: str, content: str) -> None:
        self.kept.add(document)
        self._kept_digests.add(content)

    def spare(self, paths: Iterable[str]) -> None:
        """What could not be read keeps its old drawers, and so does all that lies below it."""
        self._spared.update(paths)

    def unseen(self, also_spared: Iterable[str] = ()) -> list[Record]:
        spared = self._spared.union(also_spared)
        return [
            record
            for path, records in self.by_path.items()
            for record in records
            if record.id not in self.kept and spared.isdisjoint(_folders(path))
        ]

    def renamed_or_emptied(self, entries: Sequence[Entry], mode: str) -> list[Record]:
        """All that a source which is no mirror may lose: a deleted transcript may have been the last copy."""
        listed = {entry.path for entry in entries}
        return [
            r
            for r in self.unseen()
            if r.mode == mode and (r.path in listed or (r.digest and r.digest in self._kept_digests))
        ]

    def absorbed(self, db: Db, project: str, wing: str, root: Path | None) -> list[Record]:
        """Files mined earlier through a subfolder, as a project of its own, that this one now holds."""
        others = db.execute(
            "SELECT id, folder FROM projects WHERE id != ? AND wing IN (?, name)", (project, wing)
        )
        return [
            record
            for other, folder in others.fetchall()
            if root and folder and root in Path(folder).parents
            for record in documents.records(db, "kind = 'file' AND project = ?", other)
            if file_id(project, Path(folder, record.path).relative_to(root).as_posix(), 0) in self.kept
        ]

    def check_loss(self, db: Db, entries: Sequence[Entry], location: str, moved: bool) -> None:
        """Raise, before anything is written, if most of a wing is about to go."""
        gone = self.unseen(entry.path for entry in entries)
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
                "It was last mined from another folder: if this is another project with the same"
                " name, give it its own --wing."
                if moved
                else "Is the checkout empty, or the disk not mounted?"
            )
            raise PalaceError(
                f"mining {location} would remove {len(gone)} of the {total} files in the wing"
                f' "{wing}", so nothing'
                f" was changed. {cause} If they really are gone, add --force."
            )


def _folders(path: str) -> list[str]:
    parts = path.split("/")
    return [".", "", *("/".join(parts[: depth + 1]) for depth in range(len(parts)))]
