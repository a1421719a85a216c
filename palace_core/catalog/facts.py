"""Reading and writing facts."""

import json
import secrets
import sqlite3
from collections.abc import Iterable, Mapping

from palace_core.api.model import now
from palace_core.api.results import Fact, FactStats
from palace_core.catalog.entities import key_of
from palace_core.catalog.sql import Db, value

FACTS = (
    "SELECT f.*, s.name AS subject_name, o.name AS object_name FROM facts f"
    " JOIN entities s ON s.key = f.subject JOIN entities o ON o.key = f.object"
)
ORDER = "f.valid_from IS NULL, f.valid_from, f.recorded_at, f.rowid"
SIDES = {"outgoing": "f.subject = :e", "incoming": "f.object = :e", "both": ":e IN (f.subject, f.object)"}
_HOLDS_AT = "coalesce(f.valid_from, '') <= :at AND :at < coalesce(f.valid_to, '~')"
Triple = tuple[str, str, str]


def select(db: Db, where: str, **parameters: str | None) -> list[Fact]:
    return [as_fact(row) for row in db.execute(f"{FACTS} WHERE {where} ORDER BY {ORDER}", parameters)]


def everything(db: Db) -> list[Fact]:
    return select(db, "1")


def latest_told(db: Db, wing: str | None, limit: int) -> list[Fact]:
    """The newest that were recorded or quote a drawer, and those about the wing. None is another wing's."""
    told = "SELECT rowid FROM facts INDEXED BY told_facts WHERE NOT mined OR drawer IS NOT NULL"
    newest = f"{told} ORDER BY coalesce(valid_from, recorded_at) DESC LIMIT :most"
    named = "SELECT rowid FROM facts WHERE subject = :key AND NOT mined AND valid_to IS NULL LIMIT :limit"
    home = "coalesce(f.wing, (SELECT wing FROM drawers WHERE id = f.drawer), :wing)"
    rows = db.execute(
        f"{FACTS} WHERE f.rowid IN (SELECT * FROM ({newest}) UNION SELECT * FROM ({named}))"
        f" AND (:wing IS NULL OR {home} = :wing)"
        " ORDER BY f.mined, f.subject != :key, coalesce(f.valid_from, f.recorded_at) DESC,"
        " f.rowid DESC LIMIT :limit",
        {"wing": wing, "key": key_of(wing) if wing else "", "most": 2 * limit, "limit": limit},
    )
    return list(map(as_fact, rows))


def latest_ended(db: Db, limit: int) -> list[Fact]:
    ended = (
        "SELECT rowid FROM facts WHERE NOT mined AND valid_to IS NOT NULL AND valid_to <= ?"
        " ORDER BY valid_to DESC LIMIT ?"
    )
    return list(map(as_fact, db.execute(f"{FACTS} WHERE f.rowid IN ({ended})", (now(), limit))))


def of_entity(db: Db, key: str, side: str, at: str | None = None) -> list[Fact]:
    return select(db, SIDES[side] + (f" AND {_HOLDS_AT}" if at else ""), e=key, at=at)


def stating(db: Db, triple: Triple) -> list[Fact]:
    return select(
        db, "(f.subject, f.predicate, f.object) = (:s, :p, :o)", **dict(zip("spo", triple, strict=True))
    )


def rivals(db: Db, triple: Triple) -> list[Fact]:
    """Those that give its subject and predicate another object."""
    where = "(f.subject, f.predicate) = (:s, :p) AND f.object != :o"
    return select(db, where, **dict(zip("spo", triple, strict=True)))


def insert(db: Db, triple: Triple, start: str | None, end: str | None, more: Mapping[str, object]) -> Fact:
    """`more` has its `source`, its `confidence`, and when it was `recorded`."""
    fact = secrets.token_hex(10)
    db.execute(
        "INSERT INTO facts (id, subject, predicate, object, valid_from, valid_to, recorded_at, confidence,"
        " source) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (fact, *triple, start, end, more["recorded"], more["confidence"], more["source"]),
    )
    return select(db, "f.id = :id", id=fact)[0]


def close(db: Db, fact: Fact, at: str) -> Fact:
    db.execute("UPDATE facts SET valid_to = ?, ended_at = ? WHERE id = ?", (at, now(), fact.id))
    return select(db, "f.id = :id", id=fact.id)[0]


def stats(db: Db) -> FactStats:
    sql = f"SELECT count(*), total({_HOLDS_AT}), total(f.valid_to <= :at) FROM facts f"
    facts, current, expired = db.execute(sql, {"at": now()}).fetchone()
    return FactStats(
        entities=value(db, "SELECT count(*) FROM entities WHERE alias_of IS NULL"),
        facts=facts,
        current=int(current),
        expired=int(expired),
        predicates=[row[0] for row in db.execute("SELECT DISTINCT predicate FROM facts ORDER BY 1")],
    )


def homes(db: Db) -> tuple[dict[str, str | None], set[str]]:
    """The wing that each fact belongs to, if any; and which facts were mined."""
    rows = db.execute(
        "SELECT f.id, coalesce(f.wing, d.wing), f.mined FROM facts f LEFT JOIN drawers d ON d.id = f.drawer"
    ).fetchall()
    return {row[0]: row[1] for row in rows}, {row[0] for row in rows if row[2]}


def citing(db: Db, drawer: str | None, documents: Iterable[str]) -> list[Fact]:
    """The user's facts that cite a drawer, or any passage that these documents have or had."""
    of_documents = "SELECT fact FROM anchors WHERE document IN (SELECT value FROM json_each(:documents))"
    where = f"(f.drawer = :drawer AND NOT f.mined) OR f.id IN ({of_documents})"
    return select(db, where, drawer=drawer, documents=json.dumps(list(documents)))


def as_fact(row: sqlite3.Row) -> Fact:
    derived = {
        "subject": row["subject_name"],
        "object": row["object_name"],
        "current": (row["valid_from"] or "") <= now() < (row["valid_to"] or "~"),
    }
    return Fact(**{name: derived[name] if name in derived else row[name] for name in Fact.model_fields})
