"""What the vector store has yet to hear, and the tokens that say which stores are in step."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from palace_core.catalog import vectors
from palace_core.catalog.sql import IN_LIST, Db, generation, get_meta, set_meta, value

_UNPURGED = "unpurged"
_BATCH = 5000


class Queued(NamedTuple):
    place: int
    """In the queue, or in the catalog."""
    id: str
    wing: str | None
    """None if the drawer is gone."""
    room: str
    hall: str
    vector: bytes | None


def is_longer(db: Db, than: int) -> bool:
    """Drawers that have no vector yet do not count: there is nothing to tell of them."""
    ready = (
        f"SELECT 1 FROM store_queue q LEFT JOIN drawers d ON d.id = q.drawer LEFT {vectors.JOIN}"
        " WHERE d.id IS NULL OR v.rowid IS NOT NULL LIMIT 1 OFFSET ?"
    )
    return bool(value(db, ready, vectors.active_embedder(db), than))


def end(db: Db) -> int:
    return int(value(db, "SELECT max(turn) FROM store_queue") or 0)


def waiting(db: Db, embedder: int, after: int, last: int) -> list[Queued]:
    """The next batch of the queue."""
    rows = db.execute(
        "SELECT q.turn, q.drawer, d.wing, d.room, d.hall, v.vector FROM store_queue q"
        f" LEFT JOIN drawers d ON d.id = q.drawer LEFT {vectors.JOIN}"
        " WHERE q.turn > ? AND q.turn <= ? ORDER BY q.turn LIMIT ?",
        (embedder, after, last, _BATCH),
    )
    return list(map(Queued._make, rows))


def everything(db: Db, embedder: int, after: int) -> list[Queued]:
    """The next batch of all drawers."""
    rows = db.execute(
        f"SELECT d.n, d.id, d.wing, d.room, d.hall, v.vector FROM drawers d LEFT {vectors.JOIN}"
        " WHERE d.n > ? ORDER BY d.n LIMIT ?",
        (embedder, after, _BATCH),
    )
    return list(map(Queued._make, rows))


def clear(db: Db, last: int, but: Sequence[str]) -> None:
    db.execute(f"DELETE FROM store_queue WHERE turn <= ? AND drawer NOT {IN_LIST}", (last, json.dumps(but)))


def out_of_step(db: Db, held: set[str]) -> int:
    """How many drawers a store with these ids lacks or has left over, the queued ones apart."""
    wrong = held ^ {row[0] for row in db.execute("SELECT id FROM drawers")}
    return len(wrong - {row[0] for row in db.execute("SELECT drawer FROM store_queue")})


def token(db: Db, store: str) -> str:
    return get_meta(db, f"store_token:{store}") or ""


def set_token(db: Db, store: str, new: str) -> None:
    set_meta(db, f"store_token:{store}", new)


def drop_store_tokens(db: Db) -> None:
    """Each store is filled anew before it is next used."""
    db.execute("DELETE FROM meta WHERE key LIKE 'store_token:%'")


def owe_purge(db: Db, rebuild: bool) -> None:
    """Something was forgotten, so the store hears of it at once, and keeps no trace of it if it can."""
    if get_meta(db, "store"):
        rebuild = rebuild or (owes_purge(db) or "").startswith("rebuild")
        set_meta(db, _UNPURGED, f"{'rebuild' if rebuild else 'purge'} {generation(db)}")


def owes_purge(db: Db) -> str | None:
    return get_meta(db, _UNPURGED)


def mark_purged(db: Db, owed: str | None) -> None:
    db.execute("DELETE FROM meta WHERE (key, value) = (?, ?)", (_UNPURGED, owed))
