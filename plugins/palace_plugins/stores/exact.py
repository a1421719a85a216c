"""The store `exact`: every vector in one memory-mapped file, scanned whole by each query.

Row n of `vectors.f32` and of `labels.u64` belongs to the id that `ids.sqlite3` gives for n. The last
row moves into the place of a deleted one, so the files have no holes and keep no trace of it.
"""

import hashlib
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from palace_core import StorePlace, StoreRecord, Vectors

_LABELS = ("wing", "room", "hall")
# No journal: after a write that was cut short, the core fills the store anew.
_SCHEMA = """
PRAGMA journal_mode = MEMORY;
PRAGMA synchronous = OFF;
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS ids (row INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE);
"""


class ExactStore:
    _db: sqlite3.Connection | None = None

    def open(self, place: StorePlace) -> None:
        self.close()
        self._vectors = _Matrix(place.folder / "vectors.f32", np.float32, place.dimensions)
        self._labels = _Matrix(place.folder / "labels.u64", np.uint64, len(_LABELS))
        self._db = sqlite3.connect(place.folder / "ids.sqlite3", check_same_thread=False)
        self._db.executescript(_SCHEMA)

    def close(self) -> None:
        if self._db:
            self._db.close()
            del self._db, self._vectors, self._labels

    def upsert(self, records: Sequence[StoreRecord]) -> None:
        with self._writing() as (vectors, labels):
            count = self._count()
            for record in records:
                row = self._row(record.id)
                if row is None:
                    row, count = count, count + 1
                    self._sql("INSERT INTO ids VALUES (?, ?)", row, record.id)
                self._vectors.write(vectors, row, record.vector)
                self._labels.write(labels, row, [_code(record.labels.get(key, "")) for key in _LABELS])

    def delete(self, ids: Sequence[str]) -> None:
        with self._writing() as (vectors, labels):
            count = self._count()
            for id in ids:
                if (row := self._row(id)) is not None:
                    count -= 1
                    self._sql("DELETE FROM ids WHERE row = ?", row)
                    self._sql("UPDATE ids SET row = ? WHERE row = ?", row, count)
                    self._vectors.move(vectors, count, row)
                    self._labels.move(labels, count, row)
            vectors.truncate(count * self._vectors.row_bytes)
            labels.truncate(count * self._labels.row_bytes)

    def query(self, vector: Vectors, limit: int, where: Mapping[str, str]) -> list[tuple[str, float]]:
        count = self._count()
        vectors, vector = self._vectors.mapped(count), np.asarray(vector, np.float32)
        if where:
            labels = self._labels.mapped(count)
            matches = [labels[:, _LABELS.index(key)] == _code(value) for key, value in where.items()]
            rows = np.flatnonzero(np.logical_and.reduce(matches))
            # Picking rows copies them, which pays only when they are few.
            scores = vectors[rows] @ vector if len(rows) < count // 8 else (vectors @ vector)[rows]
        else:
            rows, scores = np.arange(count), vectors @ vector
        best = np.argpartition(-scores, limit)[:limit] if limit < len(rows) else np.arange(len(rows))
        return [
            (self._sql("SELECT id FROM ids WHERE row = ?", int(rows[at])).fetchone()[0], float(scores[at]))
            for at in best[np.argsort(-scores[best], kind="stable")]
        ]

    def ids(self) -> Iterable[str]:
        return [id for (id,) in self._sql("SELECT id FROM ids")]

    def clear(self) -> None:
        with self._writing() as files:
            self._sql("DELETE FROM ids")
            for file in files:
                file.truncate(0)

    @contextmanager
    def _writing(self) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
        assert self._db, "the store is not open"
        with self._db, self._vectors.opened() as vectors, self._labels.opened() as labels:
            yield vectors, labels

    def _count(self) -> int:
        return int(self._sql("SELECT coalesce(max(row) + 1, 0) FROM ids").fetchone()[0])

    def _row(self, id: str) -> int | None:
        return next((row for (row,) in self._sql("SELECT row FROM ids WHERE id = ?", id).fetchall()), None)

    def _sql(self, statement: str, *values: object) -> sqlite3.Cursor:
        assert self._db, "the store is not open"
        return self._db.execute(statement, values)


class _Matrix:
    """A file of equal rows. Only reads go through a map, where a full disk would kill the process."""

    def __init__(self, path: Path, dtype: DTypeLike, width: int) -> None:
        self._path, self._dtype, self._width = path, np.dtype(dtype), width
        self._map: NDArray[Any] | None = None
        self.row_bytes = width * self._dtype.itemsize

    def mapped(self, count: int) -> NDArray[Any]:
        size = self._path.stat().st_size if self._path.exists() else 0
        if size != count * self.row_bytes:  # reading past a file's end would kill the process too
            raise ValueError(f"{self._path} has {size} bytes, which is not {count} rows")
        if not count:
            return np.empty((0, self._width), self._dtype)
        if self._map is None:
            self._map = np.asarray(np.memmap(self._path, self._dtype, "r", shape=(count, self._width)))
        return self._map

    def opened(self) -> IO[bytes]:
        self._map = None
        self._path.touch()
        return self._path.open("r+b")

    def write(self, file: IO[bytes], row: int, values: Vectors | list[int]) -> None:
        file.seek(row * self.row_bytes)
        file.write(np.asarray(values, self._dtype).reshape(self._width).tobytes())

    def move(self, file: IO[bytes], source: int, target: int) -> None:
        file.seek(source * self.row_bytes)
        self.write(file, target, np.frombuffer(file.read(self.row_bytes), self._dtype))


def _code(label: str) -> int:
    return int.from_bytes(hashlib.blake2b(label.encode(), digest_size=8).digest())
