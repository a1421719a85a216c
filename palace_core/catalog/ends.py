"""Parts of a long document, read without the rest of it.

A document's `filed_to` is the position before which its drawers are wholly filed, though it waits.
"""

import json
from collections.abc import Iterable, Iterator, Sequence

from palace_core.api.model import Turn
from palace_core.catalog.documents import DrawerRow
from palace_core.catalog.sql import IN_LIST, Db, value

_PIECES = f"SELECT {', '.join(DrawerRow._fields)} FROM drawers INDEXED BY drawers_in_order WHERE document = ?"


def filed_to(db: Db, document: str) -> int:
    return int(value(db, "SELECT filed_to FROM documents WHERE id = ?", document) or 0)


def forwards(db: Db, document: str, first: int = 0) -> Iterator[DrawerRow]:
    rows = db.execute(f"{_PIECES} AND position >= ? ORDER BY position", (document, first))
    return (DrawerRow(*row) for row in rows)


def backwards(db: Db, document: str) -> Iterator[DrawerRow]:
    return (DrawerRow(*row) for row in db.execute(f"{_PIECES} ORDER BY position DESC", (document,)))


def turns_in(db: Db, document: str, rows: Iterable[DrawerRow]) -> list[Turn]:
    ids = list(dict.fromkeys(turn for row in rows for turn in json.loads(row.turns)))
    sql = f"SELECT id, body FROM turns WHERE document = ? AND id {IN_LIST}"
    bodies = dict(db.execute(sql, (document, json.dumps(ids))))
    return [Turn.model_validate_json(bodies[turn]) for turn in ids]


def is_plain(db: Db, document: str) -> bool:
    """Nothing of the user's hangs on it, and it shows the turns that it should."""
    sql = (
        "SELECT stale OR EXISTS (SELECT 1 FROM tracks WHERE document = ?1)"
        " OR EXISTS (SELECT 1 FROM anchors WHERE document = ?1) FROM documents WHERE id = ?1"
    )
    return not value(db, sql, document)


def count_turns(db: Db, document: str) -> int:
    return int(value(db, "SELECT count(*) FROM turns WHERE document = ?", document))


def knows_any(db: Db, document: str, turns: Sequence[str]) -> bool:
    sql = (
        f"SELECT 1 FROM turns WHERE document = ? AND id {IN_LIST}"
        f" UNION ALL SELECT 1 FROM turns WHERE shared AND id {IN_LIST}"
    )
    return bool(value(db, sql, document, *[json.dumps(turns)] * 2))


def repeats_before(db: Db, document: str, position: int, hashes: Iterable[str]) -> dict[str, int]:
    sql = (
        f"SELECT text_hash, count(*) FROM drawers WHERE document = ? AND position < ? AND text_hash {IN_LIST}"
    )
    return dict(db.execute(f"{sql} GROUP BY text_hash", (document, position, json.dumps(list(hashes)))))


def last_with_point(db: Db, document: str, kind: str, before: int) -> int | None:
    sql = (
        "SELECT position FROM drawers INDEXED BY drawers_in_order"
        " WHERE document = ? AND position < ? AND instr(points, ?) ORDER BY position DESC"
    )
    found: int | None = value(db, sql, document, before, json.dumps(kind))
    return found
