"""Vectors by (embedder, text hash). They are kept as float16, which ranks as float32 does."""

import json
from collections.abc import Iterable, Mapping, Sequence

from palace_core.catalog.database import Db, get_meta, value
from palace_core.model import Vectors

JOIN = "JOIN vectors v ON v.embedder = ? AND v.text_hash = d.text_hash"


def active_embedder(db: Db) -> int:
    return int(get_meta(db, "active_embedder") or 1)


def matrix(blobs: Sequence[bytes]) -> Vectors:
    import numpy as np

    flat = np.frombuffer(b"".join(blobs), dtype="<f2").astype(np.float32)
    return flat.reshape(len(blobs), -1 if blobs else 0)


def packed(vectors: Vectors) -> list[bytes]:
    return [row.tobytes() for row in vectors.astype("<f2")]


def known(db: Db, embedder: int, hashes: Iterable[str]) -> dict[str, bytes]:
    rows = db.execute(
        "SELECT text_hash, vector FROM vectors WHERE embedder = ? AND text_hash IN (SELECT value"
        " FROM json_each(?))",
        (embedder, json.dumps(list(hashes))),
    )
    return {row[0]: row[1] for row in rows}


def keep(db: Db, embedder: int, vectors: Mapping[str, bytes]) -> None:
    db.executemany(
        "INSERT OR IGNORE INTO vectors VALUES (?, ?, ?)", [(embedder, *item) for item in vectors.items()]
    )


def dimensions(db: Db) -> int:
    return int(
        value(db, "SELECT length(vector) / 2 FROM vectors WHERE embedder = ? LIMIT 1", active_embedder(db))
        or 0
    )


def prune(db: Db) -> None:
    """Drop the vectors of texts that no drawer holds any more."""
    db.execute("DELETE FROM vectors WHERE text_hash NOT IN (SELECT text_hash FROM drawers)")


def mostly_unused(db: Db) -> bool:
    """Some are worth keeping: a CI job that moves between branches meets the same texts again."""
    kept = value(db, "SELECT count(*) FROM vectors WHERE embedder = ?", active_embedder(db))
    return bool(kept > 2 * value(db, "SELECT total(drawers) FROM shelves") + 1000)
