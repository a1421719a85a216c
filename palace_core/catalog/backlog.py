"""The documents that are filed by their words, and wait for vectors and for the filing that needs those."""

import json
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from palace_core.catalog.documents import DrawerRow, Record
from palace_core.catalog.sql import IN_LIST, Db

BY_WORDS = "words:"
"""Leads the filing fingerprint of such a document."""
IS_BY_WORDS = f"filing_print GLOB '{BY_WORDS}*'"


class Waiting(NamedTuple):
    id: str
    wing: str
    path: str
    filing_print: str
    revision: int
    date: str | None
    """Of its newest drawer."""
    drawers: int


def sources(db: Db) -> list[tuple[str, str]]:
    rows = db.execute(f"SELECT DISTINCT location, mode FROM documents WHERE {IS_BY_WORDS}")
    return [(row[0], row[1]) for row in rows]


def of_source(db: Db, key: tuple[str, str]) -> list[Waiting]:
    rows = db.execute(
        "SELECT o.id, o.wing, path, filing_print, revision, max(date), count(n)"
        " FROM documents o INDEXED BY filed_by_words LEFT JOIN drawers ON document = o.id"
        f" WHERE {IS_BY_WORDS} AND (location, mode) = (?, ?) GROUP BY o.id",
        key,
    )
    return [Waiting(*row) for row in rows]


def complete(db: Db, record: Record, rows: Iterable[DrawerRow], stop: int | None) -> None:
    """Only its filing changes, so it keeps its revision, and a mine that is reading its file goes on."""
    db.executemany(
        "UPDATE drawers SET (room, hall, room_by, hall_by, successor, points) = (?, ?, ?, ?, ?, ?)"
        " WHERE id = ?",
        [(r.room, r.hall, r.room_by, r.hall_by, r.successor, r.points, r.id) for r in rows],
    )
    if stop and record.filing_print:
        db.execute("UPDATE documents SET filed_to = ? WHERE id = ?", (stop, record.id))
    else:
        sql = "UPDATE documents SET filing_print = ?, filed_to = 0 WHERE id = ?"
        db.execute(sql, (record.filing_print, record.id))


def give_up(db: Db, failed: Iterable[Waiting]) -> None:
    """Those that still wait are left to the next mine of their own source."""
    sql = "UPDATE documents SET filing_print = '', filed_to = 0 WHERE (id, revision) = (?, ?)"
    db.executemany(f"{sql} AND {IS_BY_WORDS}", [(each.id, each.revision) for each in failed])


def rooms(db: Db, documents: Sequence[str]) -> list[tuple[str, str, int]]:
    """How many drawers these have in each room."""
    sql = f"SELECT wing, room, count(*) FROM drawers WHERE document {IN_LIST} GROUP BY wing, room"
    return [(row[0], row[1], row[2]) for row in db.execute(sql, (json.dumps(documents),))]
